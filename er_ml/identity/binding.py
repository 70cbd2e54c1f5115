"""Decisions in the terms of one run's rows: constraints, labels, pins and answered pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, pack
from er_ml.identity.ledger import Decision
from er_ml.store.snapshot import Matches

PINS = pa.schema({"entity": pa.int64(), "column": pa.string(), "value": pa.string()})


def _present(decision: Decision, matches: Matches) -> Iterator[tuple[list[int], bool]]:
    """The rows of each part that has any, and whether it is joined."""
    for part in decision.parts:
        if rows := [row for row in matches.rows(list(part.records)).tolist() if row >= 0]:
            yield rows, part.joined


def decided_pairs(decisions: Iterable[Decision], matches: Matches) -> tuple[Ints, Ints]:
    """Pairs of rows that are the same, and pairs that differ: enough to imply all the others."""
    same: list[tuple[int, int]] = []
    different: list[tuple[int, int]] = []
    for decision in decisions:
        if decision.action == "pin":
            continue
        parts = list(_present(decision, matches))
        same += [(rows[0], row) for rows, joined in parts if joined for row in rows[1:]]
        sides = [rows[:1] if joined else rows for rows, joined in parts]
        different += [(a, b) for one, other in combinations(sides, 2) for a in one for b in other]
    return _distinct(same), _distinct(different)


def _distinct(pairs: list[tuple[int, int]]) -> Ints:
    return np.unique(np.sort(np.array(pairs, np.int32).reshape(-1, 2)), axis=0)


def pins(decisions: Iterable[Decision], matches: Matches, entity: dict[int, int]) -> pa.Table:
    """A pin follows most of its records, and the latest on a field wins. `entity` is by row."""
    latest = {}
    for decision in sorted(decisions, key=lambda decision: decision.step):
        if decision.action == "pin":
            for rows, _ in _present(decision, matches):
                holder, _ = Counter(entity[row] for row in rows).most_common(1)[0]
                latest[holder, decision.field] = decision.value
    pinned = [dict(zip(PINS.names, (*at, value), strict=True)) for at, value in latest.items()]
    return pa.Table.from_pylist(pinned, PINS)


def decided_rows(decisions: Iterable[Decision], matches: Matches) -> Ints:
    rows = matches.rows([record for decision in decisions for record in decision.records])
    return np.unique(rows[rows >= 0])


def covered(
    left: Ints, right: Ints, decisions: Iterable[Decision], matches: Matches, entity: dict[int, int]
) -> Flags:
    """Whether a decision says how each pair of entities stands. `entity` is by row."""
    spoken: list[tuple[int, int]] = []
    for decision in decisions:
        if decision.action != "pin":
            parts = [({entity[r] for r in rows}, j) for rows, j in _present(decision, matches)]
            spoken += [pair for held, joined in parts if joined for pair in combinations(held, 2)]
            for (one, _), (other, _) in combinations(parts, 2):
                spoken += product(one, other)
    ends = np.array(spoken, np.int64).reshape(-1, 2)
    return np.isin(pack(left, right), pack(ends[:, 0], ends[:, 1]))


def by_row(rows: Ints, entities: Ints) -> dict[int, int]:
    return dict(zip(rows.tolist(), entities.tolist(), strict=True))
