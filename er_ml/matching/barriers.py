"""What keeps two records out of one entity, directly or through others."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from er_ml.arrays import Flags, Ints, distinct, is_in, pack
from er_ml.matching.arrays import combined, pairs_within, run_sizes, run_starts, spread
from er_ml.matching.dataset import Dataset
from er_ml.matching.rule_checks import clauses_of

CHEAP_TO_CHECK = 30


def _no_pairs() -> Ints:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class Constraints:
    """Stewards' decisions, each a pair of rows."""

    same: Ints = field(default_factory=_no_pairs)
    different: Ints = field(default_factory=_no_pairs)


class Barriers:
    """Duplicate-free sources, `never` rules, `one_to_one`, and decisions that records differ."""

    def __init__(self, data: Dataset, constraints: Constraints | None = None) -> None:
        self._data = data
        self.different = (constraints or Constraints()).different.reshape(-1, 2)
        matching = data.workflow.matching
        self._one_partner = matching.cardinality == "one_to_one"
        rules = [rule for rule in matching.rules if rule.outcome == "never"]
        self._never = [clause for rule in rules for clause in clauses_of(rule, data)]
        exclusive = bool((data.exclusive_source >= 0).any())
        self._pairwise = bool(self._never) or bool(len(self.different)) or exclusive

    @cached_property
    def signature(self) -> Ints:
        """A code shared by records that every barrier treats alike."""
        judged = np.full(len(self._data), -1)
        judged[self.different] = self.different
        columns = [column for clause in self._never for column in clause.columns]
        return combined([self._data.exclusive_source, judged, *columns], len(judged))

    def forbid(self, left: Ints, right: Ints) -> Flags:
        """Whether each two records must stay apart."""
        barred = ~self._data.may_pair(left, right)
        barred |= is_in(pack(left, right), distinct(pack(*self.different.T)))
        for clause in self._never:
            barred |= clause.holds(left, right)
        return barred

    def suspect(self, group: Ints) -> Flags:
        """By group label: whether a group may hold records that must stay apart."""
        size = np.bincount(group, minlength=len(group))
        suspect: Flags = (size > 2) & self._one_partner
        if self._pairwise:
            shared = np.flatnonzero(size[group] > 1)
            rows = self._examples(shared, group[shared], each=2)
            starts = run_starts(group[rows])
            sizes = run_sizes(starts, len(rows))
            cheap = sizes <= CHEAP_TO_CHECK
            first, second, _ = pairs_within(starts[cheap], sizes[cheap])
            suspect[group[rows[starts[~cheap]]]] = True
            suspect[group[rows[first[self.forbid(rows[first], rows[second])]]]] = True
        return suspect

    def holding_duplicates(self, group: Ints, among: Ints) -> Ints:
        """Those groups of the rows `among` that have two records of a duplicate-free source."""
        source = self._data.exclusive_source
        rows = np.flatnonzero(np.isin(group, group[among]) & (source >= 0))
        held: Ints = np.sort(group[rows].astype(np.int64) << 32 | source[rows])
        repeated: Ints = held[1:][held[1:] == held[:-1]]
        return repeated >> 32

    def separate(self, group: Ints, rows: Ints, one: Ints, other: Ints) -> Flags:
        """Whether each two groups must stay apart. `rows` must include all of their records."""
        size = np.bincount(group[rows], minlength=max(one.max(), other.max()) + 1)
        barred: Flags = (size[one] + size[other] > 2) & self._one_partner
        if self._pairwise:
            rows = self._examples(rows, group[rows], each=1)
            (our_start, our_end), (their_start, their_end) = (
                [np.searchsorted(group[rows], side, edge) for edge in ("left", "right")]
                for side in (one, other)
            )
            ours, which = spread(our_start, our_end - our_start)
            theirs, again = spread(their_start[which], (their_end - their_start)[which])
            barred[which[again][self.forbid(rows[ours[again]], rows[theirs])]] = True
        return barred

    def _examples(self, rows: Ints, group: Ints, each: int) -> Ints:
        """A few rows of each signature in each group, in order of group."""
        key = group.astype(np.int64) << 32 | self.signature[rows]
        order = np.argsort(key, kind="stable")
        key = key[order]
        wanted: Flags = np.r_[np.ones(each, bool), key[each:] != key[:-each]][: len(key)]
        return rows[order][wanted]
