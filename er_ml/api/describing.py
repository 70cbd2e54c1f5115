"""From a few rows of the live state to records, links and golden records."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from er_ml.api.opening import Handle
from er_ml.api.views import Link, Record
from er_ml.arrays import Ints, numbers, take
from er_ml.errors import Conflict, NotFound
from er_ml.identity.binding import by_row, decided_rows, pins
from er_ml.identity.ids import id_number, id_text
from er_ml.identity.ledger import fingerprints
from er_ml.identity.live import Live
from er_ml.sources import Records
from er_ml.survivorship import Golden, survive


def records_at(live: Live, rows: Ints) -> Records:
    records = live.snapshot.matches.records
    return Records(
        records.source.take(rows), records.record_id.take(rows), take(records.values, rows)
    )


def describe_records(handle: Handle, live: Live, rows: Ints) -> list[Record]:
    records = records_at(live, rows)
    names = zip(records.source.to_pylist(), records.record_id.to_pylist(), strict=True)
    values = handle.shown(records.values, live.snapshot).to_pylist()
    return [
        Record(f"{source}/{record_id}", source, record_id, own)
        for (source, record_id), own in zip(names, values, strict=True)
    ]


def describe_links(live: Live, pairs: pa.Table) -> list[Link]:
    matches = live.snapshot.matches
    ends = [matches.labels(matches.keys[numbers(pairs[side])]) for side in ("left", "right")]
    rest = [pairs[name].to_pylist() for name in ("probability", "rule")]
    return [Link(*link) for link in zip(*ends, *rest, strict=True)]


def golden_of(live: Live, rows: Ints, entity: Ints) -> Golden:
    """Survivorship on these rows alone. Rows in its lineage are places in `rows`."""
    matches = live.snapshot.matches
    pinning = live.ledger.touching(matches.keys[rows], "approved")
    pinned = decided_rows(pinning, matches)
    holder = by_row(pinned, live.entities(pinned)) | by_row(rows, entity)
    return survive(
        replace(records_at(live, rows), votes=live.snapshot.votes),
        take(matches.folder["normalised"], rows),
        entity,
        live.snapshot.workflow,
        pins(pinning, matches, holder),
    )


def version_of(live: Live, entity: int, rows: Ints) -> str:
    """Changes with the entity's records, their values, and any decision on them."""
    keys = live.snapshot.matches.keys[rows].tolist()
    decided = [(decision.id, decision.status) for decision in live.ledger.touching(keys)]
    state = repr((fingerprints(live.store, live.snapshot.matches, keys), decided))
    return f"E{entity}.{hashlib.sha256(state.encode()).hexdigest()[:12]}"


def check_seen(live: Live, seen: Iterable[str]) -> None:
    for version in seen:
        entity = id_number(version.partition(".")[0])
        if version_of(live, entity, live.members([entity])) != version:
            raise Conflict(f"entity E{entity} has changed since you looked at it; look again")


def rows_named(live: Live, names: Iterable[str]) -> Ints:
    """The rows of records, written `crm/17`, and of whole entities, written `E5`."""
    names, matches = list(names), live.snapshot.matches
    found = [matches.rows(matches.find(name for name in names if "/" in name))]
    found += [members_of(live, name) for name in names if "/" not in name]
    return np.concatenate(found)


def members_of(live: Live, entity_id: str) -> Ints:
    if len(rows := live.members([id_number(entity_id)])):
        return rows
    heirs = ", ".join(successors_of(live, entity_id)) or "none"
    raise Conflict(f"entity {entity_id} has retired; its successors are {heirs}")


def successors_of(live: Live, entity_id: str) -> list[str]:
    number = id_number(entity_id)
    if not any((numbers(events["entity"]) == number).any() for events in live.events()):
        raise NotFound(f"{live.entry.name} has no entity {entity_id}")
    heirs: list[str] = id_text(
        numbers(live.successors(np.array([number]))["successor"])
    ).to_pylist()
    return heirs
