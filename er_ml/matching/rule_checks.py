"""Testing a rule's condition on pairs of records."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, pack, unpack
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
                open_pairs = np.flatnonzero(both & ~alike)
                alike[open_pairs] = self._near(ours[open_pairs], theirs[open_pairs])
        return filled & ~alike if self.check.kind == "differs" else alike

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
