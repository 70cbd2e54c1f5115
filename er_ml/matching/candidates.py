"""The known records that a newcomer should be compared with: blocking, from an index."""

from collections.abc import Iterator

import numpy as np

from er_ml.arrays import NO_ROWS, Ints
from er_ml.attributes.coded import encode
from er_ml.matching.blocking import MAX_BLOCK, PAIRS_PER_RECORD
from er_ml.matching.dataset import Dataset
from er_ml.matching.hash_index import Hashes, HashIndex, hashes_of, together
from er_ml.matching.keys import key_hashes
from er_ml.matching.known import Known
from er_ml.matching.rule_checks import clauses_of
from er_ml.workflow import Rule
from er_ml.workflow.conditions import alternatives

Keys = tuple[str, ...]


class Candidates:
    """It indexes the model's blocking rules, and the exact parts of the workflow's own rules."""

    def __init__(self, known: Known) -> None:
        self._known, data = known, known.data
        # A copy, so that the fields of all records are freed once they are indexed.
        data = Dataset.nameless(data.records.source, data.normalised, data.workflow)
        blocking = known.model.blocking if known.model else []
        # A run also pairs near-copies, which on a large input its few rules can miss.
        blocking = [*blocking, *((name,) for name in data.fields if known.model)]
        keys = key_hashes(data.fields, {key for rule in blocking for key in rule})
        self._blocks = {rule: _index(keys, rule, len(data)) for rule in blocking}

        self._rules = [rule for rule in data.workflow.matching.rules if rule.outcome != "never"]
        exact = {names for rule in self._rules for names in _exact_parts(rule) if names}
        keys = _attribute_keys(data, {name for names in exact for name in names})
        self._by_exact = {names: _index(keys, names, len(data)) for names in exact}

    def of(self, newcomer: Dataset) -> Ints:
        found = [self._promising(newcomer), *(self._ruled(newcomer, rule) for rule in self._rules)]
        return np.unique(np.concatenate(found))

    def _promising(self, newcomer: Dataset) -> Ints:
        """Those that share the most, and the smallest, blocks with it."""
        keys = key_hashes(newcomer.fields, {key for rule in self._blocks for key in rule})
        blocks = [
            block
            for rule, index in self._blocks.items()
            for block in _sharing(index, keys, rule)
            if len(block)
        ]
        # Where every block is a crowd, the newcomer may belong to one very large entity.
        blocks = [block for block in blocks if len(block) < MAX_BLOCK] or blocks
        sizes = np.array(list(map(len, blocks)), int)
        rows, which = np.unique(np.concatenate([NO_ROWS, *blocks]), return_inverse=True)
        promise = np.bincount(which, np.repeat(1 / (sizes + 1), sizes))
        best: Ints = rows[np.argsort(-promise, kind="stable")[:PAIRS_PER_RECORD]]
        return best

    def _ruled(self, newcomer: Dataset, rule: Rule) -> Ints:
        """Those that the rule matches with it, unless they are a crowd."""
        blocks, known = [NO_ROWS], self._known
        for names in _exact_parts(rule):
            keys = _attribute_keys(newcomer, set(names))
            everyone = [] if names else [np.arange(len(known.data))]
            blocks += everyone or _sharing(self._by_exact[names], keys, names)
        if not len(rows := np.unique(np.concatenate(blocks))):
            return rows
        few = known.few(rows, newcomer)
        pairs = np.arange(len(rows)), np.full(len(rows), len(rows))
        matched = [rows[clause.holds(*pairs)] for clause in clauses_of(rule, few)]
        kept = [own[:MAX_BLOCK] for own in matched if len(own) < rule.max_group]
        return np.concatenate([NO_ROWS, *kept])


def _index(keys: dict[str, list[Hashes]], names: Keys, count: int) -> HashIndex:
    return HashIndex(together([keys[name] for name in names]), count)


def _sharing(index: HashIndex, keys: dict[str, list[Hashes]], names: Keys) -> list[Ints]:
    return list(index.rows(np.concatenate(list(together([keys[name] for name in names])))))


def _exact_parts(rule: Rule) -> Iterator[Keys]:
    for checks in alternatives(rule.parsed):
        yield tuple(c.name for c in checks if c.kind != "differs" and c.similarity == 1)


def _attribute_keys(data: Dataset, names: set[str]) -> dict[str, list[Hashes]]:
    named = data.workflow.attributes_named
    return {n: [hashes_of(encode(data.normalised[a])) for a in named(n)] for n in names}
