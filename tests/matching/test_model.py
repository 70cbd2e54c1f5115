import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from splink import DuckDBAPI, Linker

from er_ml.arrays import ends
from er_ml.matching import Frequencies, Model, export_splink, find_pairs, prepare, train, training
from er_ml.sample import write_customers
from er_ml.sources import read_sources
from er_ml.workflow import Attribute, load_workflow
from tests.matcher import match


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    path = write_customers(tmp_path_factory.mktemp("customers"), records=4000, seed=7)
    workflow = load_workflow(path)
    records, _ = read_sources(workflow)
    ids = pd.DataFrame({"source": records.source.to_pylist(), "record_id": records.record_id})
    truth = ids.merge(pd.read_csv(path.parent / "truth.csv", dtype=str), how="left").entity_id
    return prepare(records, workflow), pd.factorize(truth)[0]


@pytest.fixture(scope="module")
def outcome(customers):
    return match(customers[0])


def with_matching(data, **settings):
    matching = data.workflow.matching.model_copy(update=settings)
    return data.with_workflow(data.workflow.model_copy(update={"matching": matching}))


def precision_and_recall(entity, truth):
    def pairs(*labels):
        sizes = np.unique(np.c_[labels], axis=0, return_counts=True)[1]
        return (sizes * (sizes - 1)).sum()

    return pairs(entity, truth) / pairs(entity), pairs(entity, truth) / pairs(truth)


@pytest.mark.parametrize("kind", ["lightgbm", "splink"])
def test_either_model_merges_safely(customers, kind):
    data, truth = customers
    entity = match(with_matching(data, model=kind)).resolution.entity
    precision, recall = precision_and_recall(entity, truth)
    assert precision >= 0.995
    assert recall >= 0.93


def test_blocking_learnt_on_a_sample_does_as_well(customers, monkeypatch):
    monkeypatch.setattr(training, "LARGE", 1000)
    monkeypatch.setattr(training, "ANCHORS", 1000)
    data, truth = customers
    learnt = match(data)
    assert learnt.model.screen is not None
    assert learnt.pairs.equals(find_pairs(data, learnt.model))
    precision, recall = precision_and_recall(learnt.resolution.entity, truth)
    assert precision >= 0.995
    assert recall >= 0.93


def test_stock_estimation_has_no_rivals_and_finds_the_matches(customers):
    data, truth = customers
    stock = match(with_matching(data, estimation="splink_em", model="splink"))
    assert stock.model.fellegi_sunter.rivals == []
    assert precision_and_recall(stock.resolution.entity, truth)[1] > 0.9


def test_stock_splink_gives_the_same_match_weights(outcome, tmp_path):
    export_splink(outcome.data, outcome.model, tmp_path)
    records = DuckDBAPI().register(pq.read_table(tmp_path / "records.parquet"))
    linker = Linker(records, json.loads((tmp_path / "settings.json").read_text()), log_level=None)
    theirs = linker.inference.predict(warning_mode="never").as_pyarrow_table().to_pandas()
    both = outcome.pairs.to_pandas().merge(
        theirs, left_on=["left", "right"], right_on=["unique_id_l", "unique_id_r"]
    )
    assert len(both) > 3000
    np.testing.assert_allclose(both.match_weight_x, both.match_weight_y, atol=1e-4)


def test_rivals_only_lower_splinks_probability_and_it_can_veto_lightgbm(outcome):
    pairs = outcome.pairs.to_pandas()
    assert (pairs.splink_probability <= 1 / (1 + 2**-pairs.match_weight) + 1e-5).all()
    assert (pairs.lightgbm_probability != pairs.splink_probability).any()
    assert pairs[pairs.splink_probability < 0.5].lightgbm_probability.max() < 0.95


def test_a_saved_model_scores_alike_and_holds_no_values(outcome, tmp_path):
    outcome.model.save(tmp_path / "model")
    outcome.data.frequencies.save(tmp_path / "run")
    data = prepare(outcome.data.records, outcome.data.workflow, Frequencies.load(tmp_path / "run"))
    assert find_pairs(data, Model.load(tmp_path / "model")).equals(outcome.pairs)
    saved = " ".join(file.read_text() for file in (tmp_path / "model").iterdir())
    surnames = data.fields["last_name"].values.to_pylist()
    assert not [name for name in surnames if len(name) > 6 and name in saved]


def test_a_score_depends_on_the_two_records_and_the_frequencies_alone(outcome):
    best = outcome.pairs.slice(
        int(np.argmin(abs(outcome.pairs["match_weight"].to_numpy() - 25))), 1
    )
    two = outcome.data.records.take(np.concatenate(ends(best)))
    alone = find_pairs(prepare(two, outcome.data.workflow, outcome.data.frequencies), outcome.model)
    assert alone.drop_columns(["left", "right"]).equals(best.drop_columns(["left", "right"]))


def test_real_labels_outweigh_the_models_own(outcome):
    before = outcome.pairs["lightgbm_probability"].to_numpy()
    doubtful = np.flatnonzero((before > 0.6) & (before < 0.95))
    left, right = ends(outcome.pairs.take(doubtful))
    # Labels all of one kind would teach nothing.
    labels = pa.table({"left": left, "right": right, "match": np.arange(len(left)) == 0})
    _, pairs = train(outcome.data, labels)
    assert np.median(pairs["lightgbm_probability"].to_numpy()[doubtful]) < 0.3
    assert (
        pairs["splink_probability"].to_numpy()[doubtful].mean()
        < outcome.pairs["splink_probability"].to_numpy()[doubtful].mean()
    )


def test_a_model_says_why_it_no_longer_fits(outcome):
    model, workflow = outcome.model, outcome.data.workflow
    assert model.outdated(workflow, 4000) is None
    assert "4,000 to 8,000" in model.outdated(workflow, 8000)
    assert "estimation" in replace(model, training={}).outdated(workflow, 4000)
    attributes = workflow.attributes | {"city": Attribute(type="STRING")}
    assert model.misfit(workflow.model_copy(update={"attributes": attributes})).endswith(": city")
