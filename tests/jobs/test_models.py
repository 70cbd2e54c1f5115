"""Runs under a model, on generated customers and a real MLflow store."""

import json
import random
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import er_ml
from er_ml import InputError
from er_ml.arrays import ends
from er_ml.attributes import normalise
from er_ml.jobs import constrained, models, running
from er_ml.jobs.grouping import group
from er_ml.matching.arrays import components
from er_ml.reporting import Tracker
from er_ml.reporting.metrics import pairwise
from er_ml.sample import write_customers
from er_ml.workflow.loading import read_yaml
from tests.scenario import read_rows, traces, write_rows

SOURCES = ("crm", "web", "billing")


class Customers:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.file = write_customers(folder, records=1500, seed=3)
        self.settings = read_yaml(self.file) | {"name": name}
        self.rows = {source: read_rows(folder / f"{source}.csv") for source in SOURCES}

    def run(self, **options):
        for source, rows in self.rows.items():
            write_rows(self.folder / f"{source}.csv", rows)
        self.file.write_text(json.dumps(self.settings))
        return er_ml.run(self.file, **options)


@pytest.fixture
def customers(tmp_path, monkeypatch, request, shared_mlflow):
    monkeypatch.chdir(tmp_path)
    return Customers(tmp_path, re.sub(r"\W", "_", request.node.name))


def labels_of(result):
    return result.mapping["entity_id"].factorize()[0]


def test_a_rerun_keeps_the_model_every_id_and_every_value_without_mlflow(customers):
    first = customers.run(truth=customers.folder / "truth.csv")
    assert (first.model_version, first.metrics["f1"] > 0.9) == (1, True)
    for rows in customers.rows.values():
        random.Random(0).shuffle(rows)
    second = customers.run()
    pd.testing.assert_frame_equal(first.mapping, second.mapping)
    pd.testing.assert_frame_equal(first.golden, second.golden)
    assert (second.model_version, len(second.changes)) == (1, 0)

    script = """
import sys, er_ml
def refuse(event, arguments):
    assert event not in ("subprocess.Popen", "socket.connect") or "mlflow" not in str(arguments)
    assert event != "socket.connect"
sys.addaudithook(refuse)
print(er_ml.run("workflow.yaml").model_version, "mlflow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False\n"


def test_when_a_new_model_is_trained_and_when_a_named_one_is_used(customers, tmp_path):
    first = customers.run()
    assert customers.run(dry_run=True, retrain=True).model_version is None
    assert er_ml.experiment(customers.file).model_version == 2
    assert customers.run().model_version == 1
    assert customers.run(retrain=True).model_version == 3
    assert list(labels_of(customers.run(model_version=1))) == list(labels_of(first))
    assert customers.run().model_version == 1

    del customers.settings["attributes"]["phone"]
    with pytest.raises(InputError, match=r"version 3 does not fit.*phone"):
        customers.run(model_version="latest")
    changed = customers.run(confirm=True)
    assert (changed.model_version, "phone" in changed.notes[0]) == (4, True)
    with Tracker(tmp_path / "home", customers.name) as tracker:
        assert [version.number for version in tracker.versions()] == [1, 2, 3, 4]


def test_a_truncated_export_registers_no_model(customers, tmp_path):
    customers.run()
    customers.rows = {source: rows[:50] for source, rows in customers.rows.items()}
    with pytest.raises(er_ml.ConfirmationNeeded):
        customers.run()
    assert customers.run(confirm=True).model_version == 2


@pytest.mark.parametrize("technique", ["ml", "rules"])
def test_ten_daily_batches_end_as_a_full_run_would(customers, technique):
    rules = [
        {"name": "email", "keys": ["email"]},
        {"name": "near", "condition": "Fuzzy(first_name, 0.8) AND Exact(last_name) AND Exact(dob)"},
    ]
    customers.settings["matching"] = {
        "technique": technique,
        "rules": rules * (technique == "rules"),
    }
    chance, later = random.Random(1), {}
    for source, rows in customers.rows.items():
        chance.shuffle(rows)
        later[source], rows[-50:] = rows[-50:], []
    customers.run()
    for _ in range(10):
        for source, rows in customers.rows.items():
            rows += [later[source].pop() for _ in range(5)]
            rows.pop(chance.randrange(len(rows)))
            chance.choice(rows)["email"] = chance.choice(rows)["email"]
        daily = customers.run(incremental=True)
        assert daily.counts["records_matched"] < 60
    f1 = pairwise(labels_of(daily), labels_of(customers.run(full=True))).f1
    assert f1 == 1 if technique == "rules" else f1 > 0.99


def test_an_incremental_run_routes_a_part_as_it_would_route_the_whole(customers, monkeypatch):
    chance = random.Random(2)
    later = [customers.rows["web"].pop() for _ in range(30)]
    first, project = customers.run(), er_ml.Project(customers.file)
    regroup, link, routed = running.regroup, constrained.link, []

    def compared(scored, basis, earlier, **options):
        whole = group(scored, basis, earlier, **options)
        with monkeypatch.context() as patch:
            patch.setattr(constrained, "link", lambda *a: routed.append(len(a[2])) or link(*a))
            part = regroup(scored, basis, earlier, **options)
        assert max(routed) < len(scored.pairs) / 2
        assert list(part.resolution.entity) == list(whole.resolution.entity)
        assert part.resolution.confidence == pytest.approx(whole.resolution.confidence, abs=1e-3)
        doubtful = [g.doubtful.drop_columns("probability").to_pylist() for g in (part, whole)]
        assert sorted(map(str, doubtful[0])) == sorted(map(str, doubtful[1]))
        unaided = [components(len(scored.data), *ends(g.unaided)) for g in (part, whole)]
        assert list(unaided[0]) == list(unaided[1])
        afresh = normalise(scored.matches.records, scored.data.workflow)
        assert scored.data.normalised.to_pylist() == afresh.to_pylist()
        emails = scored.data.normalised["email"].chunk(0)
        assert len(emails.dictionary) == len(emails.drop_null().unique())
        return part

    monkeypatch.setattr(running, "regroup", compared)
    link_made = first.auto.iloc[0]
    pair = [f"{link_made[f'{s}_source']}/{link_made[f'{s}_record_id']}" for s in ("left", "right")]
    for day in range(3):
        if day == 1:
            decision = project.decisions.different(*pair)
        if day == 2:
            project.decisions.undo(decision.id)
        customers.rows["web"] += [later.pop() for _ in range(10)]
        for rows in customers.rows.values():
            rows.pop(chance.randrange(len(rows)))
            chance.choice(rows)["email"] = chance.choice(rows)["email"]
        customers.run(incremental=True)
    assert routed


def test_only_news_about_an_entity_regroups_it(customers, monkeypatch):
    first, link = customers.run(), constrained.link
    pairs = first.mapping.groupby("entity_id").filter(lambda records: len(records) == 2)
    touched, *_ = pairs.itertuples()

    def doubting(*arguments):
        """As if their neighbourhoods had tipped all entities of two records."""
        links = link(*arguments)
        tipped = np.isin(links["left"], pairs.index) & np.asarray(links["together"])
        probability = np.where(tipped, 0.6, links["probability"])
        return links.drop_columns("probability").append_column("probability", [probability])

    def retired(**options):
        changes = customers.run(confirm=True, **options).changes
        return set(changes.query("change == 'retired'")["entity_id"])

    monkeypatch.setattr(constrained, "link", doubting)
    assert retired() == set()
    [row] = (r for r in customers.rows[touched.source] if r["record_id"] == touched.record_id)
    row["updated"] = "2001-01-01"
    assert retired() == {touched.entity_id}
    assert len(retired(auto=0.96)) > 50


def test_decisions_bind_a_new_model_and_are_among_its_labels(customers, monkeypatch):
    first, project = customers.run(), er_ml.Project(customers.file)
    link = first.auto.iloc[0]
    pair = [f"{link[f'{side}_source']}/{link[f'{side}_record_id']}" for side in ("left", "right")]
    project.decisions.different(*pair)
    project.tasks.answer(project.tasks.page()[0].id, "same")
    before, given, train = project.records(), [], models.train
    monkeypatch.setattr(models, "train", lambda *a: given.append(a[1]) or train(*a))
    customers.run(job="merge")
    assert list(project.records()["entity_id"]) == list(before["entity_id"])
    customers.run(retrain=True)
    assert project.entities.get(pair[0]).id != project.entities.get(pair[1]).id
    assert given[0]["match"].to_pylist().count(False) == 1
    assert True in given[0]["match"].to_pylist()


def test_an_experiment_compares_both_models_and_shows_no_concealed_value(customers, tmp_path):
    customers.settings["output"] = {"fields": {"email": "hash", "street": "hide"}}
    published = customers.run()
    result = er_ml.experiment(
        customers.file, truth=tmp_path / "truth.csv", labels=tmp_path / "truth.csv"
    )
    assert {model: metrics["f1"] > 0.9 for model, metrics in result.comparison.items()} == {
        "splink": True,
        "lightgbm": True,
    }
    assert result.out != published.out
    assert er_ml.Project(customers.file).history.runs().total == 1
    with pytest.raises(InputError, match="outputs of the workflow"):
        er_ml.experiment(customers.file, out=published.out)

    secrets = {row[c] for row in customers.rows["crm"][:20] for c in ("email", "street")} - {""}
    for path in [*(tmp_path / "out").rglob("*.*"), *(tmp_path.parent / "mlflow").rglob("*.*")]:
        content = path.read_bytes() if path.is_file() else b""
        assert not [secret for secret in secrets if len(secret) > 9 and secret.encode() in content]


def test_erasing_reaches_the_frequencies_the_export_and_the_experiment(customers, tmp_path):
    customers.rows["crm"][0]["last_name"] = "Quixotewright"
    customers.run()
    er_ml.experiment(customers.file)
    project = er_ml.Project(customers.file)
    assert (project.export_splink() / "settings.json").exists()
    project.erase(f"crm/{customers.rows['crm'][0]['record_id']}")
    assert traces(tmp_path, "quixotewright") == ["crm.csv"]
    assert customers.run(incremental=True).counts["records_matched"] == 0


def test_an_unreachable_mlflow_publishes_nothing(customers, monkeypatch, tmp_path):
    (tmp_path / "broken.db").write_text("not a database, though long enough to be opened as one")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/broken.db")
    with pytest.raises(InputError, match="MLflow"):
        customers.run()
    assert not list((tmp_path / "out").rglob("*.*"))
    assert er_ml.Project(customers.file).history.runs()[0]["published"] is False
