"""Testing a rule's condition on pairs of records."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, numbers, pack, text_bytes, unpack
from er_ml.attributes.coded import codes_of, encode, share_codes
from er_ml.matching.dataset import Dataset
from er_ml.sql import query
from er_ml.workflow import Rule
from er_ml.workflow.conditions import Check, alternatives

SLACK = 1e-9
"""So that three edits in twenty letters reach 0.85, whatever floating point makes of it."""


@dataclass(frozen=True)
class Test:
    """One check, bound to the codes of the attributes that it names."""

    check: Check
    slots: list[Ints]
    values: pa.Array

    @classmethod
    def of(cls, check: Check, data: Dataset, attributes: list[str]) -> Self:
        columns = share_codes([encode(data.normalised[name]) for name in attributes])
        return cls(check, [codes_of(column) for column in columns], columns[0].dictionary)

    def passes(self, left: Ints, right: Ints) -> Flags:
        filled, alike = np.zeros((2, len(left)), bool)
        for ours, theirs in product((s[left] for s in self.slots), [s[right] for s in self.slots]):
            both = (ours | theirs) >= 0
            filled |= both
            alike |= both & (ours == theirs)
            if self.check.similarity < 1:
                open_pairs = np.flatnonzero(both & ~alike & self.may_be_near(ours, theirs))
                alike[open_pairs] = self._near(ours[open_pairs], theirs[open_pairs])
        return filled & ~alike if self.check.kind == "differs" else alike

    def may_be_near(self, ours: Ints, theirs: Ints) -> Flags:
        """By codes alone. Each letter that one value has and the other lacks takes an edit."""
        letters, edits = self._letters_and_edits
        one, other = letters[ours], letters[theirs]
        lacking = np.maximum(np.bitwise_count(one & ~other), np.bitwise_count(other & ~one))
        possible: Flags = lacking <= np.maximum(edits[ours], edits[theirs])
        return possible

    @cached_property
    def _letters_and_edits(self) -> tuple[Ints, Ints]:
        """For each value and then for a blank: a bit for each letter, and the edits allowed."""
        bounds, content = text_bytes(self.values)
        # In UTF-8, the later bytes of a character start with the bits 10.
        bits = (content >> 6 != 2).astype(np.uint64) << (content & 63)
        letters = np.bitwise_or.reduceat(np.append(bits, np.uint64(0)), bounds)
        lengths = np.r_[numbers(pc.utf8_length(self.values)), 0].astype(np.int64)
        return letters, (lengths * (1 - self.check.similarity + SLACK)).astype(np.int32)

    def _near(self, ours: Ints, theirs: Ints) -> Flags:
        pairs, which = np.unique(pack(ours, theirs), return_inverse=True)
        left, right = (self.values.take(codes) for codes in unpack(pairs))
        near = query(
            """select abs(length(l) - length(r)) <= edits and levenshtein(l, r) <= edits
               from (select *, $share * greatest(length(l), length(r)) as edits from pairs)""",
            {"share": 1 - self.check.similarity + SLACK},
            pairs=pa.table({"l": left, "r": right}),
        )
        found: Flags = near[0].to_numpy()[which]
        return found


@dataclass(frozen=True)
class Clause:
    """Tests that must all pass. A rule holds if any of its clauses does."""

    tests: list[Test]
    name: str
    """Its own among all clauses of the workflow."""

    def holds(self, left: Ints, right: Ints) -> Flags:
        standing = np.arange(len(left))
        for test in sorted(self.tests, key=lambda test: -test.check.similarity):
            standing = standing[test.passes(left[standing], right[standing])]
        held = np.zeros(len(left), bool)
        held[standing] = True
        return held

    @property
    def columns(self) -> list[Ints]:
        return [slot for test in self.tests for slot in test.slots]


def clauses_of(rule: Rule, data: Dataset) -> list[Clause]:
    workflow = data.workflow

    def options(check: Check) -> list[Test]:
        attributes = workflow.attributes_named(check.name)
        if workflow.matching.compare == "multiple_fields" or check.kind == "differs":
            return [Test.of(check, data, attributes)]
        return [Test.of(check, data, [attribute]) for attribute in attributes]

    found = [
        tests for all_of in alternatives(rule.parsed) for tests in product(*map(options, all_of))
    ]
    return [Clause(list(tests), f"{rule.name}/{place}") for place, tests in enumerate(found)]
