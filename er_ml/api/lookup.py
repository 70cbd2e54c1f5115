"""Which entities a new record would join. It changes nothing."""

import logging
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.api.comparing import known_in, reasons_for
from er_ml.api.entities import golden_values
from er_ml.api.opening import Handle
from er_ml.arrays import NO_ROWS, Ints, ends, numbers, positions
from er_ml.errors import InputError, suggestion
from er_ml.identity.binding import decided_pairs
from er_ml.identity.live import Live
from er_ml.matching import Constraints, Dataset, Model, link, route
from er_ml.matching.arrays import components, rank_within
from er_ml.matching.candidates import Candidates
from er_ml.matching.context import binding
from er_ml.matching.known import newcomer
from er_ml.sources.headers import find_column
from er_ml.sources.text import frame_text, value_text
from er_ml.store.folder import Folder
from er_ml.store.snapshot import Snapshot

MAX_LIMIT = 100
MAX_VALUE_LENGTH = 1_000
RECORDS_PER_ENTITY = 10
"""Of a larger entity, the candidates are compared first and the others as there is room."""
LEAST_PROBABILITY = 0.01

Route = Literal["auto", "review", "no_match"]


@dataclass(frozen=True)
class Match:
    entity_id: str
    probability: float
    route: Route
    """What a run would do with the record: merge it, ask a steward, or neither."""
    record: str
    """The entity's record that it resembles most."""
    rule: str | None
    reasons: str
    values: dict[str, Any]
    """The golden record."""


_candidates: WeakKeyDictionary[Folder, Candidates] = WeakKeyDictionary()
_indexing = threading.Lock()


def candidates_in(snapshot: Snapshot) -> Candidates:
    if snapshot.folder not in _candidates:
        with _indexing:
            if snapshot.folder not in _candidates:
                _candidates[snapshot.folder] = Candidates(known_in(snapshot))
    return _candidates[snapshot.folder]


def prepare_lookups(handle: Handle) -> None:
    with handle.viewing() as live:
        snapshot = live.snapshot
    known = known_in(snapshot)
    known.score(known.few(NO_ROWS), NO_ROWS, NO_ROWS)
    candidates_in(snapshot)


def look_up(
    handle: Handle, records: Iterable[Mapping[str, object]] | pd.DataFrame, limit: int
) -> list[list[Match]]:
    if not 1 <= limit <= MAX_LIMIT:
        raise InputError(f"limit should be from 1 to {MAX_LIMIT}, not {limit}")
    with handle.viewing() as live:
        workflow, concealed = live.snapshot.workflow, handle.concealed(live.snapshot)
        # An answer would confirm a guess at a hidden value.
        usable = [name for name in workflow.attributes if concealed.get(name) != "hide"]
        if isinstance(records, pd.DataFrame):
            records = _in_frame(records, usable)
        given = [_as_row(record, list(workflow.attributes), usable) for record in records]
        return [_matches(handle, live, newcomer(row, workflow), limit) for row in given]


def _in_frame(frame: pd.DataFrame, usable: list[str]) -> list[dict[str, object]]:
    """Columns are found as a source's are. The others, such as an id, are passed over."""
    table = frame_text(frame)
    columns = {name: own for name in usable if (own := find_column(name, table.column_names))}
    if not columns:
        raise InputError(f"no column is named like an attribute: {', '.join(usable)}")
    if others := [name for name in table.column_names if name not in columns.values()]:
        logging.getLogger(__name__).warning("not looking up by %s", ", ".join(others))
    records: list[dict[str, object]] = pa.table(
        {name: table[own] for name, own in columns.items()}
    ).to_pylist()
    return records


def _as_row(record: Mapping[str, object], attributes: list[str], usable: list[str]) -> pa.Table:
    texts: dict[str, str | None] = dict.fromkeys(attributes)
    for name, value in record.items():
        if name in attributes and name not in usable:
            raise InputError(f"{name} is hidden, so nothing can be looked up by it")
        if name not in usable:
            raise InputError(f"there is no attribute {name!r:.60}; {suggestion(str(name), usable)}")
        if isinstance(value, list | dict):
            raise InputError(f"{name} should be one value, not several")
        text = (value_text(value) or "").strip()
        if len(text) > MAX_VALUE_LENGTH:
            raise InputError(f"{name} is longer than the limit of {MAX_VALUE_LENGTH:,} characters")
        texts[name] = text.encode(errors="replace").decode() or None
    return pa.table({name: pa.array([text], pa.string()) for name, text in texts.items()})


def _matches(handle: Handle, live: Live, new: Dataset, limit: int) -> list[Match]:
    """Link and route the record among its candidates' entities, as a run would among all."""
    snapshot, known = live.snapshot, known_in(live.snapshot)
    rows, entity = _neighbourhood(live, candidates_in(snapshot).of(new))
    if not len(rows):
        return []
    few, decided = known.few(rows, new), _decided(live, rows)
    pairs = known.score(few, *np.triu_indices(len(few), 1))
    links = link(few, known.model, _bearing_on_newcomer(few, known.model, pairs), decided)
    resolution = route(few, links, snapshot.workflow.thresholds, decided)

    joined = resolution.entity[:-1] == resolution.entity[-1]
    reviewed = numbers(_of_newcomer(resolution.review, few)["left"])
    routes: dict[int, Route] = dict.fromkeys(entity[reviewed], "review")
    routes.update(dict.fromkeys(entity[joined], "auto"))
    own = _of_newcomer(links, few)
    order = [name for name in ("probability", "match_weight") if name in own.column_names]
    best: dict[int, dict[str, Any]] = {}
    for found in own.sort_by([(name, "descending") for name in order]).to_pylist():
        if found["probability"] >= LEAST_PROBABILITY or entity[found["left"]] in routes:
            best.setdefault(int(entity[found["left"]]), found)
    ids = list(best)[:limit]

    values = handle.shown(golden_values(live, np.array(ids, np.int64)), snapshot).to_pylist()
    chosen = np.array([best[number]["left"] for number in ids], np.int64)
    labels = snapshot.matches.labels(snapshot.matches.keys[rows[chosen]])
    by_row = None if pairs is None else _of_newcomer(pairs, few)
    concealed = handle.concealed(snapshot)
    return [
        Match(
            f"E{number}",
            best[number]["probability"],
            routes.get(number, "no_match"),
            label,
            best[number]["rule"],
            reasons_for(known.model, few, by_row, row, best[number]["rule"], concealed).sentence,
            golden,
        )
        for number, label, row, golden in zip(ids, labels, chosen, values, strict=True)
    ]


def _bearing_on_newcomer(
    few: Dataset, model: Model | None, pairs: pa.Table | None
) -> pa.Table | None:
    """Most candidates prove to be strangers, whose own entities need no weighing."""
    if model is None or pairs is None:
        return None
    (left, right), binds = ends(pairs), binding(few.workflow, model, pairs)
    group = components(len(few), left[binds], right[binds])
    return pairs.filter((group[left] == group[-1]) & (group[right] == group[-1]))


def _of_newcomer(pairs: pa.Table, few: Dataset) -> pa.Table:
    """The newcomer is the last row."""
    return pairs.filter(pc.equal(pairs["right"], len(few) - 1))


def _neighbourhood(live: Live, candidates: Ints) -> tuple[Ints, Ints]:
    """The rows of the candidates' entities, and the id of each."""
    rows = live.members(np.unique(live.entities(candidates)))
    entity, is_candidate = live.entities(rows), np.isin(rows, candidates)
    rank = rank_within(np.unique(entity, return_inverse=True)[1], is_candidate.astype(float))
    return rows[rank < RECORDS_PER_ENTITY], entity[rank < RECORDS_PER_ENTITY]


def _decided(live: Live, rows: Ints) -> Constraints:
    matches = live.snapshot.matches
    decisions = live.ledger.touching(matches.keys[rows], "approved")
    same, different = (positions(pairs, rows) for pairs in decided_pairs(decisions, matches))
    return Constraints(same[(same >= 0).all(axis=1)], different[(different >= 0).all(axis=1)])
