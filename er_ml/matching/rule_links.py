"""Links between the records that rules match.

Records that are alike in everything the rules look at form a class, and classes are compared in
place of their records. So a large group of equal keys costs its records, not its pairs, and the
links still connect all that comparing every pair would.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa

from er_ml.arrays import (
    NO_ROWS,
    Ints,
    distinct,
    in_parallel,
    is_in,
    labelled,
    order_by,
    pack,
    unpack,
)
from er_ml.matching.arrays import combined, pairs_within, run_sizes, run_starts, spread
from er_ml.matching.barriers import Barriers
from er_ml.matching.dataset import Dataset
from er_ml.matching.hash_index import MIXER, Hashes, hashes_of
from er_ml.matching.near_values import possibly_near
from er_ml.matching.rule_checks import Clause, Test, clauses_of
from er_ml.workflow import Rule


@dataclass(frozen=True)
class Entries:
    """The records with every value that a clause needs, once per choice of their attributes."""

    tests: list[Test]
    rows: Ints
    codes: list[Ints]
    sharing: Ints
    """How many entries have just these values."""


def _entries(clause: Clause, data: Dataset, least: int = 1) -> Entries:
    """Leaves out records with an exact value that fewer than `least` entries can have."""
    tests = [test for test in clause.tests if test.check.kind != "differs"]
    choices = list(product(*(test.slots for test in tests)))
    everyone = np.ones(len(data), bool)
    filled = [np.flatnonzero(np.all([everyone, *(s >= 0 for s in c)], 0)) for c in choices]
    rows = np.concatenate(filled)
    codes = [
        np.concatenate([choice[index][at] for choice, at in zip(choices, filled, strict=True)])
        for index in range(len(tests))
    ]
    crowded = data.crowded
    for index, test in enumerate(tests):
        # A part of the input may hold just one record of a crowd.
        if test.check.similarity == 1 and not len(crowded):
            kept = np.flatnonzero((np.bincount(codes[index]) >= least)[codes[index]])
            rows, codes = rows[kept], [column[kept] for column in codes]
    key = combined(codes, len(rows))
    entries = Entries(tests, rows, codes, np.bincount(key)[key])
    if len(crowded):
        entries.sharing[np.isin(_hashes(clause, entries), crowded)] = np.iinfo(np.int32).max
    return entries


def _linking_clauses(data: Dataset) -> list[tuple[int, Rule, Clause]]:
    """Each with its rule, and that rule's priority."""
    return [
        (priority, rule, clause)
        for priority, rule in enumerate(data.workflow.matching.rules)
        if rule.outcome != "never"
        for clause in clauses_of(rule, data)
    ]


def _crowd(rule: Rule, clause: Clause, data: Dataset) -> Ints:
    """The records whose values too many share for the rule to match on them."""
    entries = _entries(clause, data, least=rule.max_group + 1)
    return distinct(entries.rows[entries.sharing > rule.max_group])


def rule_keys(data: Dataset) -> Iterator[tuple[Rule, Ints, Hashes, Hashes]]:
    """For each clause that links: its entries' rows, and hashes of their exact and of all values.

    Only records with the same first hash can be linked. Too many with the second are a crowd.
    """
    for _, rule, clause in _linking_clauses(data):
        entries = _entries(clause, data)
        yield rule, entries.rows, _hashes(clause, entries, exact=True), _hashes(clause, entries)


def _hashes(clause: Clause, entries: Entries, *, exact: bool = False) -> Hashes:
    hashes = hashes_of(labelled([0], [clause.name])).repeat(len(entries.rows))
    for test, codes in zip(entries.tests, entries.codes, strict=True):
        if test.check.similarity == 1 or not exact:
            hashes = hashes * MIXER + hashes_of(pa.DictionaryArray.from_arrays(codes, test.values))
    return hashes


def rule_links(data: Dataset, barriers: Barriers) -> pa.Table:
    """`left`, `right` and the `priority` of the first rule that matches them."""
    clauses = _linking_clauses(data)
    reviews = [
        (priority, clause, _crowd(rule, clause, data))
        for priority, rule, clause in clauses
        if rule.outcome == "review"
    ]

    def matched(priority: int, rule: Rule, clause: Clause) -> Ints:
        # Where an earlier rule asks for review, a later rule must not merge.
        earlier = [it[1:] for it in reviews if it[0] < priority and rule.outcome == "auto"]
        looked_at = [column for c in (clause, *(c for c, _ in earlier)) for column in c.columns]
        entries = _entries(clause, data, least=2)
        left, right = _candidates(entries, rule, [*looked_at, barriers.signature])
        keep = (left != right) & clause.holds(left, right)
        left, right = left[keep], right[keep]
        keep = ~barriers.forbid(left, right)
        for review, crowd in earlier:
            keep &= ~review.holds(left, right) | is_in(left, crowd) | is_in(right, crowd)
        return pack(left[keep], right[keep])

    found = in_parallel(lambda each: matched(*each), clauses)
    pairs, first = np.unique(np.concatenate([NO_ROWS, *found], dtype=np.int64), return_index=True)
    priorities = np.array([priority for priority, _, _ in clauses], np.int32)
    left, right = unpack(pairs)
    ranks = priorities.repeat(list(map(len, found)))[first]
    return pa.table({"left": left, "right": right, "priority": ranks})


def _candidates(entries: Entries, rule: Rule, looked_at: list[Ints]) -> tuple[Ints, Ints]:
    fuzzy = [i for i, test in enumerate(entries.tests) if test.check.similarity < 1]
    usable = (entries.sharing <= rule.max_group) & ((entries.sharing > 1) | bool(fuzzy))
    rows, codes = entries.rows[usable], [column[usable] for column in entries.codes]
    block = combined([c for i, c in enumerate(codes) if i not in fuzzy], len(rows))
    # The most varied fuzzy attribute narrows the search best; any others are checked afterwards.
    lead = max(fuzzy, key=lambda i: len(entries.tests[i].values), default=None)
    item = block if lead is None else combined([block, codes[lead]], len(rows))
    kind = combined([item, *(column[rows] for column in looked_at)], len(rows))
    order = order_by(block, item, kind)
    rows, classes = rows[order], run_starts(kind[order])

    items = run_starts(item[order][classes])
    item_sizes = run_sizes(items, len(classes))
    one, other, _ = pairs_within(items, item_sizes)
    if lead is not None:
        test, sample = entries.tests[lead], order[classes[items]]
        near = possibly_near(block[sample], codes[lead][sample], test)
        ours, which = spread(items[near[0]], item_sizes[near[0]])
        theirs, again = spread(items[near[1]][which], item_sizes[near[1]][which])
        one, other = np.r_[one, ours[again]], np.r_[other, theirs]
    first, second = _member_links(classes, run_sizes(classes, len(rows)), one, other)
    return rows[first], rows[second]


def _member_links(starts: Ints, sizes: Ints, one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """Enough links to connect each class within itself, and each two classes with each other."""
    ours, theirs = np.r_[one, other], np.r_[other, one]
    member, which = spread(starts[ours], sizes[ours])
    place, leader = member - starts[ours][which], starts[theirs][which]
    needed = (place > 0) | (which < len(one))
    # Members also pair off by place, for when a group may hold only one of each class.
    opposite = (place > 0) & (place < sizes[theirs][which]) & (which < len(one))
    follower = np.setdiff1d(np.arange(sizes.sum()), starts, assume_unique=True)
    return (
        np.r_[member[needed], member[opposite], follower],
        np.r_[leader[needed], (leader + place)[opposite], follower - 1],
    )


def crowds(data: Dataset) -> pa.Table:
    """For each rule and its attributes, how many records have a value too common to match on."""
    found = []
    for _, rule, clause in _linking_clauses(data):
        if records := len(_crowd(rule, clause, data)):
            names = [test.check.name for test in clause.tests if test.check.kind != "differs"]
            attributes = " + ".join(names or [test.check.name for test in clause.tests])
            found.append({"rule": rule.name, "attribute": attributes, "records": records})
    schema = pa.schema({"rule": pa.string(), "attribute": pa.string(), "records": pa.int64()})
    return pa.Table.from_pylist(found, schema)
