import random
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from er_ml.matching import Constraints, crowds, rule_checks
from er_ml.matching.near_values import possibly_near
from er_ml.workflow.conditions import AllOf, Check
from tests.matcher import PERSON, dataset, frame, match, numbered

TEXTS = {
    "a": "STRING",
    "b": "STRING",
    "c": {"type": "STRING", "match_key": "k"},
    "d": {"type": "STRING", "match_key": "k"},
}


def by_rules(records, *rules, attributes=TEXTS, constraints=None, **settings):
    named = [{"name": f"r{index}", **rule} for index, rule in enumerate(rules)]
    data = dataset(records, attributes, technique="rules", rules=named, **settings)
    return match(data, constraints)


def edits(one, other):
    row = list(range(len(other) + 1))
    for i, a in enumerate(one, 1):
        previous, row = row, [i]
        for j, b in enumerate(other, 1):
            row.append(min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (a != b)))
    return row[-1]


def near(one, other, similarity):
    return 1 - edits(one, other) / max(len(one), len(other)) >= similarity - 1e-9


def holds(condition, one, other):
    if not isinstance(condition, Check):
        parts = [holds(part, one, other) for part in condition.parts]
        return all(parts) if isinstance(condition, AllOf) else any(parts)
    columns = "cd" if condition.name == "k" else condition.name
    both = [(one[x], other[y]) for x in columns for y in columns if one[x] and other[y]]
    alike = any(near(x, y, condition.similarity) for x, y in both)
    return bool(both) and not alike if condition.kind == "differs" else alike


def random_condition(draw, depth=2):
    if depth and draw.random() < 0.7:
        joiner = draw.choice([" AND ", " and ", " OR "])
        return "(" + joiner.join(random_condition(draw, depth - 1) for _ in range(2)) + ")"
    name = draw.choice("abck")
    fuzzy = f"Fuzzy({name}, {draw.choice([0.5, 0.75, 0.8])})"
    return draw.choice([f"Exact({name})"] * 4 + [fuzzy] * 2 + [f"(Differs({name}) AND Exact(b))"])


@pytest.mark.parametrize("seed", range(60))
def test_rules_agree_with_brute_force(seed):
    draw = random.Random(seed)
    rows = [
        {c: "".join(draw.choices("pqrs", k=draw.choice([0, 2, 2, 4, 5]))) for c in TEXTS}
        for _ in range(30)
    ]
    rows += draw.choices(rows, k=6)
    outcomes = [draw.choice(["auto", "review"]), "auto", "auto", "never"][: 3 + seed % 2]
    rules = [{"condition": random_condition(draw), "outcome": outcome} for outcome in outcomes]
    try:
        found = by_rules(numbered(pd.DataFrame(rows)), *rules)
    except ValueError as error:
        assert "same keys or condition" in str(error)
        return

    def outcome(i, j):
        held = [
            r.outcome
            for r in found.data.workflow.matching.rules
            if holds(r.parsed, rows[i], rows[j])
        ]
        return "never" if "never" in held else next(iter(held), None)

    verdicts = {pair: outcome(*pair) for pair in combinations(range(len(rows)), 2)}
    entity = found.resolution.entity
    barred = {frozenset(entity[[i, j]]) for (i, j), v in verdicts.items() if v == "never"}
    assert all(len(ends) == 2 for ends in barred), "records that must never match have met"
    for (i, j), verdict in verdicts.items():
        if verdict == "auto":
            assert entity[i] == entity[j] or frozenset(entity[[i, j]]) in barred
    auto = found.resolution.auto.to_pylist()
    assert all(verdicts[link["left"], link["right"]] == "auto" for link in auto)
    assert len(auto) == len(rows) - len(set(entity))
    assert all(verdicts[pair] in ("review", "auto") for pair in found.reviewed)


@pytest.mark.parametrize("similarity", [0.3, 0.6, 0.75, 0.85])
def test_the_search_among_many_values_misses_none(similarity):
    draw = random.Random(3)
    values = sorted({"".join(draw.choices("ab", k=draw.randint(1, 10))) for _ in range(200)})
    codes = np.arange(len(values))
    test = rule_checks.Test(Check("fuzzy", "a", similarity), [codes], pa.array(values))
    left, right = possibly_near(0 * codes, codes, test)
    expected = {
        (i, j)
        for i, j in combinations(range(len(values)), 2)
        if near(values[i], values[j], similarity)
    }
    assert set(zip(left.tolist(), right.tolist(), strict=True)) == expected


@pytest.mark.parametrize("similarity", [0.5, 0.75, 0.85])
def test_the_look_at_letters_rules_out_no_near_pair(similarity):
    draw = random.Random(4)
    values = sorted({"".join(draw.choices("ab1qé王", k=draw.randint(1, 7))) for _ in range(150)})
    test = rule_checks.Test(Check("fuzzy", "a", similarity), [], pa.array(values))
    left, right = np.triu_indices(len(values), 1)
    out = ~test.may_be_near(left, right)
    assert out.any()
    assert not any(near(values[i], values[j], similarity) for i, j in np.c_[left, right][out])


def test_a_match_records_the_first_rule_that_made_it():
    found = by_rules(frame("a,b\nx,p\nx,p\ny,p"), {"keys": ["a"]}, {"keys": ["b"]})
    assert found.resolution.rule.to_pylist() == ["r0", "r0", "r1"]


def test_an_earlier_review_rule_holds_back_a_later_merge():
    found = by_rules(frame("a,b\nx,p\nx,p"), {"keys": ["a"], "outcome": "review"}, {"keys": ["b"]})
    assert (found.groups, found.reviewed) == ([], {(0, 1)})


def test_blanks_and_placeholders_neither_equal_nor_differ():
    records = frame("a,b\nn/a,p\nn/a,q\n,r\nx,r")
    never = {"condition": "Differs(a)", "outcome": "never"}
    assert by_rules(records, {"keys": ["a"]}, {"keys": ["b"]}, never).groups == [[2, 3]]


def test_a_crowd_merges_nobody_and_is_reported_unless_the_rule_allows_it():
    records = numbered(pd.DataFrame({"a": ["x"] * 1001 + ["y"] * 1000}))
    found = by_rules(records, {"keys": ["a"]})
    assert found.groups == [list(range(1001, 2001))]
    assert crowds(found.data).to_pylist() == [{"rule": "r0", "attribute": "a", "records": 1001}]
    allowed = by_rules(records, {"keys": ["a"], "max_group": 5000})
    assert len(allowed.groups) == 2
    assert len(allowed.links) < len(records)


def test_a_common_value_beside_a_rare_one_is_no_crowd():
    names = [f"{n:04}{n * 7919 % 10000:04}" for n in range(1500)]
    records = numbered(pd.DataFrame({"a": [*names, names[0] + "z"], "b": "us"}))
    assert by_rules(records, {"condition": "Exact(b) AND Fuzzy(a, 0.88)"}).groups == [[0, 1500]]


@pytest.mark.parametrize(
    ("compare", "groups"), [("multiple_fields", [[0, 1]]), ("single_field", [])]
)
def test_a_match_key_is_compared_crosswise(compare, groups):
    assert by_rules(frame("c,d\nx,\n,x"), {"keys": ["k"]}, compare=compare).groups == groups


def test_rules_run_beside_the_model():
    records = frame("""first,last,dob,email,tax
        Ida,Roux,1980-03-14,ida@post.example,A1
        Ida,Roux,1980-03-14,ida@post.example,B2
        Ida,Roux,1980-03-14,ida@post.example,
        Kofi,Mensah,1991-02-19,,C3
        Olga,Brandvold,1958-07-02,,C3
        Lucia,Ferrante,1976-11-30,lf@post.example,
        Lucia,Ferrante,1976-11-30,lf@post.example,
    """)
    rules = [
        {"name": "tax", "keys": ["tax"]},
        {"name": "other tax", "condition": "Differs(tax)", "outcome": "never"},
    ]
    found = match(dataset(records, PERSON | {"tax": "IDENTIFIER"}, rules=rules))
    assert found.groups == [[3, 4], [5, 6]]
    assert found.resolution.rule.to_pylist()[3:] == ["tax", "tax", None, None]
    assert found.reviewed == {(0, 2), (1, 2)}


def test_decisions_beat_rules():
    records = frame("a,b\nx,p\nx,p\nx,p\ny,q\ny,q")
    rules = {"keys": ["a"]}, {"condition": "Differs(b)", "outcome": "never"}
    decided = Constraints(same=np.array([[2, 3]]), different=np.array([[0, 1]]))
    entity = by_rules(records, *rules, constraints=decided).resolution.entity
    assert entity[0] != entity[1]
    assert entity[2] == entity[3] == entity[4]
