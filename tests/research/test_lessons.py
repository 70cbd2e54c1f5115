"""What labels teach the models, and what they settle."""

import numpy as np
import pandas as pd
import pytest

import er_ml
from er_ml.arrays import ends
from er_ml.jobs.labels import pairs_of_entities, read_truth, unbiased
from er_ml.jobs.models import train_with
from er_ml.matching.arrays import sigmoid
from er_ml.matching.calibration import Terms, regress
from er_ml.matching.scoring import evidence_in

PAIR = ["left_source", "left_record_id", "right_source", "right_record_id"]


def names(pair):
    return "/".join(pair[PAIR[:2]]), "/".join(pair[PAIR[2:]])


@pytest.mark.parametrize(("count", "low", "high"), [(5, 0, 1), (20_000, 0.9, 1.1)])
def test_many_labels_overrule_the_model_and_a_few_only_nudge_it(bench, count, low, high):
    first, random = bench._fitted.model.fellegi_sunter, np.random.default_rng(0)
    evidence = evidence_in(bench._fitted.pairs, bench._fitted.model)
    log_odds = first.log_odds(evidence.weights)
    # Only doubtful pairs are labelled, as in active learning, and the model is 2 too low.
    rows = random.choice(np.flatnonzero(np.abs(log_odds) < 3), count)
    evidence, log_odds, terms = evidence.take(rows), log_odds[rows], Terms.of(first)
    table = terms.table(evidence, log_odds)
    coefficients = regress(table, log_odds, random.random(count) < sigmoid(log_odds + 2))
    shift = terms.times(coefficients, evidence, log_odds)
    assert shift == pytest.approx(table @ coefficients, abs=1e-4)
    assert low < shift.mean() / 2 < high


def test_one_surprise_among_easy_answers_moves_almost_nothing():
    start = np.r_[np.full(5, -6.0), np.full(5, 6.0), 3.5]
    answers = np.r_[np.zeros(5), np.ones(5), 0]
    table = np.full((len(start), 1), 2.0)
    assert -0.2 < (table @ regress(table, start, answers))[0] < 0


def test_chosen_labels_help_both_models_and_show_in_explanations(bench, sparse, truth):
    labels = er_ml.simulate_labels(bench.next_pairs(150), truth)
    taught = er_ml.Bench(sparse, labels=labels, auto=0.5)
    before, after = (b.evaluate(truth).metrics for b in (er_ml.Bench(sparse, auto=0.5), taught))
    for model in ("splink", "lightgbm"):
        assert after[model]["f1"] > before[model]["f1"]
    following = taught.next_pairs(150)
    assert following.merge(labels, on=PAIR).empty
    scores = taught.explain(*names(following.iloc[0])).scores
    bits = sum(step.bits for step in scores.waterfall)
    assert scores.waterfall[-1].name == "labels"
    assert 1 / (1 + 2**-bits) == pytest.approx(scores.splink_probability, abs=1e-4)
    bits += sum(scores.contributions.values())
    assert 1 / (1 + 2**-bits) == pytest.approx(scores.lightgbm_probability, abs=1e-4)


def test_learning_on_scored_pairs_equals_training_afresh(bench, sparse, truth):
    labels = er_ml.simulate_labels(bench.next_pairs(80), truth)
    afresh = er_ml.Bench(sparse, labels=labels).pairs
    pd.testing.assert_frame_equal(bench.learn(labels).pairs, afresh)
    pd.testing.assert_frame_equal(bench.learn(labels[:1]).learn(labels).pairs, afresh)


def test_labels_of_one_kind_settle_their_pairs_and_teach_nothing(bench, sparse, truth):
    labels = er_ml.simulate_labels(bench.next_pairs(150), truth)
    matches = labels[labels["match"].astype(int) == 1]
    taught = er_ml.Bench(sparse, labels=matches)
    assert not taught._fitted.model.calibration
    assert taught.pairs.merge(matches, on=PAIR)["merged"].all()
    assert taught.explain(*names(matches.iloc[0])).reason == "label"


def test_knowing_some_whole_entities_does_not_make_matches_look_common(bench, truth):
    data = bench._fitted.data
    entity = read_truth(truth, data.records)
    known, candidates = np.where(entity % 4 == 0, entity, -1), bench._fitted.pairs
    labels = pairs_of_entities(known, candidates)

    def odds(match):
        return np.mean(match) / (1 - np.mean(match))

    real = odds(np.equal(*(entity[end] for end in ends(candidates))))
    assert odds(labels["match"].to_numpy()) / real > 3
    assert 0.5 < odds(unbiased(labels, known, candidates)["match"].to_numpy()) / real < 2
    _, pairs, _ = train_with(data, known)
    left, right = (entity[end] for end in ends(pairs))
    known = (left % 4 == 0) & (right % 4 == 0)
    assert (pairs["lightgbm_probability"].to_numpy()[known] == (left == right)[known]).all()


def test_a_label_holds_in_later_runs_until_its_record_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = pd.DataFrame(
        {
            "id": list("abcd"),
            "name": ["Ann Lee", "Ann Lee", "Bo Ek", "Cy Young"],
            "email": ["ann@lee.example", "ann@lee.example", "bo@ek.example", "cy@young.example"],
        }
    )
    workflow = {
        "name": "few",
        "attributes": {"name": "FULL_NAME", "email": "EMAIL"},
        "sources": {"s": {"id": "id"}},
    }
    labels = pd.DataFrame([[*"sasb0"], [*"scsd1"]], columns=[*PAIR, "match"])

    def merged(**options):
        a, b, c, d = er_ml.run(workflow, sources={"s": people}, **options).mapping["entity_id"]
        return a == b, c == d

    assert merged(labels=labels) == merged() == merged(incremental=True) == (False, True)
    assert er_ml.Bench(workflow, sources={"s": people}).explain("s/a", "s/b").reason == "label"
    people.loc[3, "name"] = "Di Young"
    assert merged() == (False, False)
    assert merged(retrain=True) == (True, False)
