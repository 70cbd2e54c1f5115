import json

import numpy as np
import pytest
from scipy.stats import binomtest

import er_ml
from er_ml.research.intervals import Strata
from er_ml.workflow import load_thresholds


@pytest.fixture(scope="module")
def sample(bench, truth):
    return er_ml.simulate_labels(bench.sample(300), truth)


@pytest.mark.parametrize("hits", [0, 17, 49, 50])
def test_one_stratum_gives_clopper_and_pearsons_interval(hits):
    hit, anywhere = np.arange(50) < hits, np.ones(50, bool)
    interval = Strata(np.zeros(50, int), np.array([10**9])).interval(hit, ~hit, anywhere, anywhere)
    assert interval == pytest.approx(binomtest(hits, 50).proportion_ci(), abs=0.01)


def test_intervals_hold_the_truth_though_errors_hide_in_a_large_stratum():
    random, sizes, rates = np.random.default_rng(0), np.array([90_000, 500]), np.array([0.99, 0.5])
    stratum, anywhere = np.repeat([0, 1], 50), np.ones(100, bool)
    true, held = sizes @ rates / sizes.sum(), 0
    for _ in range(100):
        hit = random.random(100) < rates[stratum]
        low, high = Strata(stratum, sizes).interval(hit, ~hit, anywhere, anywhere)
        held += low <= true <= high
    assert held >= 90


@pytest.mark.parametrize("auto", [0.5, 0.77, 0.95])
def test_labelling_every_pair_gives_the_true_precision(bench, truth, auto):
    census = er_ml.simulate_labels(bench.sample(10**6), truth)
    quality = bench.estimate(census, auto=auto).quality
    true = bench.estimate(truth=truth, auto=auto).quality.precision
    assert (quality.precision, *quality.precision_interval) == pytest.approx([true] * 3)


def test_a_sample_is_seeded_and_its_first_answers_already_give_an_estimate(bench, sample, truth):
    assert len(sample) == 300 and bench.sample(300).equals(bench.sample(300))
    assert not bench.sample(300, seed=1).equals(bench.sample(300))
    early, late = (
        bench.estimate(sample.assign(match=sample["match"].where(sample.index < count)), auto=0.5)
        for count in (40, 300)
    )
    assert np.ptp(early.quality.precision_interval) > np.ptp(late.quality.precision_interval) > 0
    assert "blocking never found" in late.caveat


def test_labels_that_would_bias_the_estimate_are_refused(bench, sparse, sample, truth):
    with pytest.raises(er_ml.InputError, match="not a stratified sample"):
        bench.estimate(er_ml.simulate_labels(bench.next_pairs(50), truth))
    with pytest.raises(er_ml.InputError, match="has learnt from this sample"):
        er_ml.Bench(sparse, labels=sample).estimate(sample)
    with pytest.raises(er_ml.InputError, match="label some more"):
        bench.estimate(bench.sample(300))
    with pytest.raises(er_ml.InputError, match="1, 0 or unsure"):
        bench.estimate(sample.assign(match="maybe"))
    with pytest.raises(er_ml.InputError, match="changed or removed"):
        bench.estimate(sample.assign(stratum_pairs="many"))


def test_a_wanted_precision_gets_the_lowest_threshold_that_reaches_it(bench, truth):
    wanted = bench.estimate(truth=truth, auto=0.8).quality.precision
    advice = bench.tune(truth=truth, precision=wanted)
    assert 0.5 < advice.auto <= 0.8 and advice.expected.quality.precision >= wanted
    assert all(t.quality.precision < wanted for t in advice.trials if t.auto < advice.auto)


def test_dearer_false_merges_raise_the_threshold(bench, sample):
    autos = [bench.tune(sample, false_merge_cost=c, missed_merge_cost=1).auto for c in (0.1, 100)]
    assert autos[0] < autos[1]


def test_a_larger_budget_reviews_more_and_is_kept_to(bench):
    small, large = (bench.tune(review_budget=budget).expected for budget in (30, 3000))
    assert small.tasks <= 30 < large.tasks and small.review > large.review
    assert small.entities == large.entities


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "say what to aim for"),
        ({"precision": 95}, "at most 1"),
        ({"review_budget": -1}, "count of tasks"),
        ({"false_merge_cost": 2}, "both a false and a missed"),
        ({"precision": 1}, "no threshold reaches"),
    ],
)
def test_a_goal_that_cannot_be_met_is_refused(bench, goal, message):
    with pytest.raises(er_ml.InputError, match=message):
        bench.tune(**goal)


def test_a_run_gives_what_tune_foretold_and_its_pairs_are_reused(
    cli, sparse, truth, tmp_path, shared_mlflow, monkeypatch
):
    (tmp_path / "w.yaml").write_text(json.dumps(sparse | {"name": "tuned"}))
    goal = "--precision", 0.9, "--review-budget", 40, "--truth", truth
    _, out, _ = cli("tune", "w.yaml", *goal, "--out", "t.yaml", "--chart", "t.html", "--json")
    expected = json.loads(out)["expected"]
    assert load_thresholds("t.yaml").auto == expected["auto"]
    assert "The trade-off" in (tmp_path / "t.html").read_text(encoding="utf-8")
    metrics = er_ml.run("w.yaml", thresholds="t.yaml", truth=truth).metrics
    assert (metrics["entities"], metrics["tasks"]) == (expected["entities"], expected["tasks"])
    assert metrics["precision"] == pytest.approx(expected["quality"]["precision"])

    for scorer in ("find_pairs", "new_model"):
        monkeypatch.delattr(f"er_ml.research.fitted.{scorer}")
    _, out, _ = cli("estimate", "w.yaml", "--thresholds", "t.yaml", "--truth", truth, "--json")
    assert json.loads(out) == expected


def test_advice_and_charts_replace_only_their_own_kind(bench, tmp_path):
    advice, source = bench.tune(review_budget=30), tmp_path / "crm.csv"
    source.write_text("id,name\n")
    for save, own in ((advice.save, "new/t.yaml"), (advice.chart.save, "new/t.html")):
        save(tmp_path / own)
        save(tmp_path / own)
        with pytest.raises(er_ml.InputError, match="exists, and is not a"):
            save(source)
    assert source.read_text() == "id,name\n"
