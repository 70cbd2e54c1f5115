"""Reading entities as they are now, with every decision applied."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.api.describing import (
    describe_links,
    describe_records,
    golden_of,
    records_at,
    rows_named,
    successors_of,
    version_of,
)
from er_ml.api.opening import Handle
from er_ml.api.views import Entity, Link, Origin, check_page
from er_ml.arrays import Ints, numbers, positions, take
from er_ml.errors import NotFound
from er_ml.identity.backlog import backlog, task_text
from er_ml.identity.binding import decided_pairs, decided_rows
from er_ml.identity.history import having
from er_ml.identity.ids import id_number
from er_ml.identity.live import Live
from er_ml.jobs.quality import judge
from er_ml.jobs.search import search, search_index
from er_ml.matching.routing import STEWARD
from er_ml.sql import query


@dataclass(frozen=True)
class Entities:
    _handle: Handle

    def get(self, name: str) -> Entity:
        """An entity by its id, which may have retired, or by one of its records: `crm/17`."""
        with self._handle.viewing() as live:
            number = _number(live, name)
            if not len(rows := live.members([number])):
                return Entity(f"E{number}", "retired", successors_of(live, name))
            return self._active(live, number, rows)

    def resolve(self, entity_id: str) -> list[str]:
        """The id itself if it is active, and otherwise its current successors."""
        with self._handle.viewing() as live:
            number = _number(live, entity_id)
            is_active = live.active(np.array([number]))[0]
            return [f"E{number}"] if is_active else successors_of(live, entity_id)

    def preview(self, *names: str) -> dict[str, Any]:
        """The golden record that these entities and records would have as one entity."""
        with self._handle.viewing() as live:
            rows = np.unique(rows_named(live, names))
            golden = golden_of(live, rows, np.zeros(len(rows), np.int64))
            values: dict[str, Any] = self._handle.shown(golden.values, live.snapshot).to_pylist()[0]
            return values

    def search(self, text: str, *, limit: int = 20) -> list[dict[str, Any]]:
        """Entities by id, record id, or words of their golden record, with a typo allowed in each.

        Each has `entity_id`, `records` (a count) and `values`.
        """
        check_page(0, limit)
        with self._handle.viewing() as live:
            snapshot, by_id = live.snapshot, _with_id(live, text.strip())
            lines = search(snapshot.folder["search"], text, limit, tolerant=not by_id)
            indexed = snapshot.entity_ids[lines]
            # What a steward has changed since the run is found under its old ids or pinned values.
            current = live.entities(snapshot.members(indexed))
            ids = np.array(
                [*dict.fromkeys([*by_id, *current, *_pinned_like(live, text)])], np.int64
            )
            values = self._handle.shown(golden_values(live, ids), snapshot)
            fits = np.isin(ids, by_id)
            fits[search(search_index(values), text, len(ids), tolerant=not by_id)] = True
            holder = live.entities(live.members(ids))
            return [
                {"entity_id": f"E{number}", "records": int((holder == number).sum()), "values": own}
                for number, own in zip(ids[fits], values.filter(fits).to_pylist(), strict=True)
            ][:limit]

    def _active(self, live: Live, number: int, rows: Ints) -> Entity:
        snapshot, ids, tasks = live.snapshot, np.array([number]), backlog(live)
        records = describe_records(self._handle, live, rows)
        labels = dict(zip(rows.tolist(), (record.label for record in records), strict=True))
        place = positions(ids, snapshot.entity_ids)
        facts = snapshot.folder["entities"].take(place[place >= 0]).to_pylist()
        if _is_changed(live, ids)[0]:
            golden = golden_of(live, rows, np.full(len(rows), number))
            values, lineage = golden.values, golden.lineage
            labels = dict(enumerate(labels.values()))
            normalised = take(snapshot.matches.folder["normalised"], rows)
            own = records_at(live, rows)
            verdict = judge(golden, own, normalised, np.zeros(1, bool), snapshot.workflow)
            facts = [{"confidence": _least_confidence(live, rows)} | verdict.to_pylist()[0]]
        else:
            values = take(snapshot.folder["golden"], place)
            parameters = {"file": str(snapshot.folder.file("lineage")), "entity": number}
            lineage = query("from read_parquet($file) where entity = $entity", parameters)
        status = facts[0]["status"]
        if status in ("published", "pending"):
            status = "pending" if tasks.pending(ids)[0] else "published"
        shown = self._handle.shown(values, snapshot).to_pylist()[0]
        own_tasks = numbers(tasks.pairs["task"])[tasks.open & (tasks.entity == number).any(axis=0)]
        return Entity(
            id=f"E{number}",
            status=status,
            reason=facts[0]["reason"],
            confidence=facts[0]["confidence"],
            values=shown,
            lineage={
                row["column"]: Origin(labels.get(row["row"]), row["strategy"], row["conflict"])
                for row in lineage.to_pylist()
                if row["column"] in shown
            },
            records=records,
            links=_links_within(live, rows),
            tasks=task_text(np.unique(own_tasks)).to_pylist(),
            version=version_of(live, number, rows),
        )


def golden_values(live: Live, ids: Ints) -> pa.Table:
    """The present golden records of some active entities, in the order given, and unmasked."""
    snapshot, changed = live.snapshot, _is_changed(live, ids)
    parts = [take(snapshot.folder["golden"], positions(ids[~changed], snapshot.entity_ids))]
    if changed.any():
        rows = live.members(ids[changed])
        rebuilt = golden_of(live, rows, live.entities(rows))
        parts.append(rebuilt.values.take(rebuilt.entity.searchsorted(ids[changed])))
    return pa.concat_tables(parts).take(np.argsort(np.argsort(changed, kind="stable")))


def _number(live: Live, name: str) -> int:
    return int(live.entities(rows_named(live, [name]))[0]) if "/" in name else id_number(name)


def _is_changed(live: Live, ids: Ints) -> np.ndarray:
    """Whether the stored golden record is out of date."""
    pins = live.ledger.where("action = 'pin' and step > ?", live.snapshot.step)
    pinned = live.entities(decided_rows(pins, live.snapshot.matches))
    return live.moved(ids) | np.isin(ids, pinned)


def _least_confidence(live: Live, rows: Ints) -> float:
    return float(numbers(live.snapshot.folder["state"]["confidence"])[rows].min())


def _links_within(live: Live, rows: Ints) -> list[Link]:
    """The automatic links, and one for each record that a steward joined to another."""
    matches = live.snapshot.matches
    auto = having(live.snapshot.folder["auto"], rows, "left")
    inside = np.isin(numbers(auto["right"]), rows)
    by_steward = numbers(pc.equal(auto["rule"], STEWARD).fill_null(False))
    links = describe_links(live, auto.filter(inside & ~by_steward))
    linked = {frozenset((link.left, link.right)) for link in links}
    same, _ = decided_pairs(live.ledger.touching(matches.keys[rows], "approved"), matches)
    for pair in same[np.isin(same, rows).all(axis=1)]:
        if frozenset(ends := matches.labels(matches.keys[pair])) not in linked:
            links.append(Link(ends[0], ends[1], 1.0, STEWARD))
    return links


def _with_id(live: Live, text: str) -> list[int]:
    matches = live.snapshot.matches
    rows = np.array([matches.row_of(source, text) for source in matches.workflow.sources])
    found: list[int] = live.entities(rows[rows >= 0]).tolist()
    with suppress(NotFound):
        number = _number(live, text)
        is_active = live.active(np.array([number]))[0]
        found += [number] if is_active else map(id_number, successors_of(live, text))
    return found


def _pinned_like(live: Live, text: str) -> list[int]:
    pins = live.ledger.where(
        "action = 'pin' and status = 'approved' and step > ?", live.snapshot.step
    )
    index = search_index(pa.table({"value": pa.array([pin.value for pin in pins], pa.string())}))
    alike = [pins[n] for word in text.split() for n in search(index, word, len(pins))]
    found: list[int] = live.entities(decided_rows(alike, live.snapshot.matches)).tolist()
    return found
