from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from er_ml.arrays import ends, pack, unpack
from er_ml.matching import find_pairs, prepare, train
from er_ml.matching.blocking import MAX_BLOCK, pairs_by_rule, possible_rules
from er_ml.matching.keys import key_codes
from er_ml.matching.scoring import candidates
from er_ml.sample import write_sample
from er_ml.sources import read_sources
from er_ml.workflow import load_workflow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    workflow = load_workflow(write_sample(tmp_path_factory.mktemp("sample")))
    return prepare(read_sources(workflow)[0], workflow)


def as_set(packed):
    return set(zip(*(side.tolist() for side in unpack(packed)), strict=True))


def by_brute_force(data, rule):
    blocks, keys = defaultdict(list), key_codes(data.fields, rule)
    for row in range(len(data)):
        for first in keys[rule[0]]:
            for last in keys[rule[-1]] if len(rule) > 1 else [first]:
                if min(first[row], last[row]) >= 0:
                    blocks[first[row], last[row]].append(row)
    small = (rows for rows in blocks.values() if len(rows) <= MAX_BLOCK)
    return {pair for rows in small for pair in combinations(rows, 2) if pair[0] != pair[1]}


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_pairs_the_records_of_each_small_block(data, seed):
    rules = possible_rules(data)[seed::15]
    among = np.random.default_rng(seed).random(len(data)) < 0.05
    found = zip(rules, pairs_by_rule(data, rules), pairs_by_rule(data, rules, among), strict=True)
    for rule, (everyone, _), (around, _) in found:
        expected = by_brute_force(data, rule)
        assert as_set(everyone) == expected
        assert as_set(around) == {pair for pair in expected if among[list(pair)].any()}


@pytest.mark.parametrize("screen", [None, 10.0])
def test_a_few_records_get_the_candidates_that_they_have_among_all(data, screen):
    rules, among = possible_rules(data)[:3], np.arange(len(data)) % 29 == 0
    model = replace(train(data)[0], blocking=rules, screen=screen)
    expected = {pair for pair in as_set(candidates(data, rules, screen)) if among[list(pair)].any()}
    found = find_pairs(data, model, among=np.flatnonzero(among))
    assert expected and as_set(pack(*ends(found))) == expected
