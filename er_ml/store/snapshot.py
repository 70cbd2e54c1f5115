"""What a run leaves behind. A row is a position in one run's records; a key lasts for ever."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Ints, numbers, whole
from er_ml.errors import NotFound, suggestion
from er_ml.sources import Records
from er_ml.sources.records import Votes
from er_ml.store.database import Store
from er_ml.store.folder import Folder
from er_ml.workflow import Workflow, parse_workflow
lazy from er_ml.survivorship.conventions import count_votes, ranked_readings


def settings_text(workflow: Workflow) -> str:
    return workflow.model_dump_json(exclude_unset=True)


def read_settings(text: str) -> Workflow:
    return parse_workflow(json.loads(text), origin="the stored workflow")


@dataclass(frozen=True)
class Matches:
    """The records that a run read, and their scored pairs.

    Tables: `ids` (source, record_id, key), `records` and `normalised`, row for row; `departed`
    (source, record_id, key, erased); `rejected`; `pairs`, under a model; and `hints` (left, right,
    probability), the matches that only a golden record supports.
    """

    run: int
    folder: Folder
    workflow: Workflow

    @cached_property
    def records(self) -> Records:
        ids = self.folder["ids"]
        return Records(whole(ids["source"]), whole(ids["record_id"]), self.folder["records"])

    @cached_property
    def keys(self) -> Ints:
        return numbers(self.folder["ids"]["key"])

    @cached_property
    def _row_by_key(self) -> Ints:
        rows = np.full(self.keys.max(initial=0) + 2, -1, np.int32)
        rows[self.keys] = np.arange(len(self.keys))
        return rows

    def rows(self, keys: Ints | list[int]) -> Ints:
        """The row of each key, or -1 if its record is not here."""
        return self._row_by_key.take(np.asarray(keys, np.int64), mode="clip")

    def names(self, keys: Ints | list[int]) -> pa.Table:
        """The source and record_id of each key, of deleted records too."""
        rows = self.rows(keys)
        present = self.folder["ids"].take(pa.array(rows, mask=rows < 0))
        departed = self.folder["departed"]
        gone = departed.take(pc.index_in(pa.array(keys, pa.int64()), departed["key"]))
        return pa.table(
            {
                column: pc.coalesce(present[column].cast(pa.string()), gone[column])
                for column in ("source", "record_id")
            }
        )

    def labels(self, keys: Ints | list[int]) -> list[str]:
        """Each key as people write it: `crm/17`."""
        labels: list[str] = pc.binary_join_element_wise(*self.names(keys).columns, "/").to_pylist()
        return labels

    def find(self, labels: Iterable[str], *, departed: bool = False) -> list[int]:
        """The keys of records written like `crm/17`."""
        return [self._key(*self._parse(label), departed) for label in labels]

    def row_of(self, source: str, record_id: str) -> int:
        """By bisection, since records are in order of source and id. -1 if there is none."""

        def name(row: int) -> tuple[str, str]:
            return self.records.source[row].as_py(), self.records.record_id[row].as_py()

        row = bisect_left(range(len(self.keys)), (source, record_id), key=name)
        return row if row < len(self.keys) and name(row) == (source, record_id) else -1

    def _key(self, source: str, record_id: str, departed: bool) -> int:
        if (row := self.row_of(source, record_id)) >= 0:
            return int(self.keys[row])
        if departed:
            named = (pc.field("source") == source) & (pc.field("record_id") == record_id)
            for key in self.folder["departed"].filter(named)["key"].to_pylist():
                return int(key)
        raise NotFound(f"the last run has no record {source}/{record_id}")

    @cached_property
    def _sources(self) -> list[str]:
        """Longest first, and those that are gone too."""
        gone = self.folder["departed"]["source"].unique().to_pylist()
        return sorted({*self.workflow.sources, *gone}, key=len, reverse=True)

    def _parse(self, label: str) -> tuple[str, str]:
        # Both a source's name and an id may hold a slash.
        for source in self._sources:
            if label.startswith(f"{source}/"):
                return source, label[len(source) + 1 :]
        advice = suggestion(label.partition("/")[0], self.workflow.sources)
        raise NotFound(f"{label!r} should be SOURCE/ID, with a known source; {advice}")


@dataclass(frozen=True)
class Snapshot:
    """The entities that a run published.

    Tables: `state` (entity, confidence, rule) by row; `entities` (entity, status, reason,
    confidence, records), `golden` and `search`, in order of id; `lineage`; `history`; and of pairs,
    `links`, `auto`, `review` and `unaided`, the automatic links as they are without any decision.
    """

    run: int
    step: int
    folder: Folder
    workflow: Workflow
    matches: Matches

    @cached_property
    def entity(self) -> Ints:
        return numbers(self.folder["state"]["entity"])

    @cached_property
    def entity_ids(self) -> Ints:
        return numbers(self.folder["entities"]["entity"])

    @cached_property
    def votes(self) -> Votes:
        """For survivorship on a few records to read dates and numbers as the run did."""
        records = self.matches.records
        readings = ranked_readings(self.workflow, records.values.column_names)
        return count_votes(records, self.workflow, readings)

    def members(self, entities: Ints | list[int]) -> Ints:
        """The rows that the run gave to these entities, one entity after another, with no scan."""
        rows, ordered = self._by_entity
        wanted = np.asarray(entities, np.int64)
        starts, stops = ordered.searchsorted(wanted), ordered.searchsorted(wanted, "right")
        sizes = stops - starts
        found: Ints = rows[np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)]
        return found

    @cached_property
    def _by_entity(self) -> tuple[Ints, Ints]:
        """The rows in order of entity, and the entity of each."""
        both = np.sort(self.entity.astype(np.int64) << 32 | np.arange(len(self.entity)))
        return both & 0xFFFFFFFF, both >> 32


def run_folder(store: Store, workflow: int, run: int) -> Path:
    return store.home / "workflows" / str(workflow) / str(run)


def export_folder(store: Store, workflow: int) -> Path:
    return store.home / "workflows" / str(workflow) / "splink"


def open_matches(store: Store, workflow: int, run: int) -> Matches:
    """The records and pairs that the run made or used."""
    run = store.value("select matches_run from runs where id = ?", run)
    return _matches(store.id, run, run_folder(store, workflow, run) / "matched")


def open_snapshot(store: Store, workflow: int, run: int) -> Snapshot:
    found = store.rows(
        "select step, matches_run from runs where id = ? and workflow = ?", run, workflow
    )
    path = run_folder(store, workflow, run) / "published"
    if not found or found[0]["step"] is None:
        raise NotFound(f"run {run} published nothing for this workflow")
    if not path.exists():
        raise NotFound(f"run {run} is no longer kept; `history.keep_runs` says how many are")
    return _snapshot(store.id, run, path, *found[0])


def _settings(path: Path) -> Workflow:
    return read_settings((path / "workflow.json").read_text(encoding="utf-8"))


def _matches(store_id: str, run: int, path: Path) -> Matches:
    return Matches(run, Folder(path), _settings(path))


@lru_cache(maxsize=4)
def _snapshot(store_id: str, run: int, path: Path, step: int, matches_run: int) -> Snapshot:
    """Snapshots never change, so a server decodes each table once."""
    matches = _matches(store_id, matches_run, path.parent.with_name(str(matches_run)) / "matched")
    return Snapshot(run, step, Folder(path), _settings(path), matches)
