from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from jellyfish import damerau_levenshtein_distance

from er_ml.errors import InputError
from er_ml.sample import write_customers, write_sample, writing
from er_ml.sample.mistakes import mistyped
from er_ml.sources import read_sources, read_table
from er_ml.workflow import Thresholds, load_thresholds, load_workflow

ROOT = Path(__file__).parents[2]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def with_truth(workflow_path):
    """The records as a frame in lower case, with a column for their true entity."""
    records, rejected = read_sources(load_workflow(workflow_path))
    assert not rejected
    frame = records.values.to_pandas().apply(lambda column: column.str.lower())
    frame["source"], frame["record_id"] = records.source.to_pylist(), records.record_id.to_pylist()
    truth = read_table(workflow_path.with_name("truth.csv")).to_pandas()
    return frame.merge(truth, how="outer", on=["source", "record_id"], validate="1:1")


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    return with_truth(write_customers(tmp_path_factory.mktemp("customers"), records=30_000))


def agreeing(customers, *columns):
    """For each pair that agrees on the columns, whether it is one person."""
    known = customers.replace(["none@example.com", "1900-01-01", "01/01/1900"], None)
    known = known.dropna(subset=columns)
    pairs = known.merge(known, on=columns).query("record_id_x < record_id_y")
    return pairs.entity_id_x == pairs.entity_id_y


def test_data_is_the_built_in_sample(tmp_path):
    write_sample(tmp_path)
    assert contents(tmp_path) == contents(ROOT / "data")


def test_the_seed_decides_everything(tmp_path):
    first, again, other = (
        contents(write_customers(tmp_path / name, records=200, seed=seed).parent)
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    )
    assert first == again != other


@pytest.mark.parametrize("records", [1, 2, 250])
def test_every_record_has_one_row_of_truth(tmp_path, monkeypatch, records):
    monkeypatch.setattr(writing, "BATCH_RECORDS", 100)
    customers = with_truth(write_customers(tmp_path, records=records))
    assert len(customers) == customers.entity_id.count() == records
    # Entities of different batches never share an id.
    assert customers.entity_id.nunique() > 0.4 * records


def test_each_source_has_one_spelling_of_dates_and_phones(customers):
    spellings = {
        "crm": ("%Y-%m-%d", r"\(\d{3}\) \d{3}-\d{4}"),
        "web": ("%Y-%m-%d", r"\+1\d{10}"),
        "billing": ("%m/%d/%Y", r"\d{3}-\d{3}-\d{4}"),
    }
    for source, own in customers.groupby("source"):
        date, phone = spellings[source]
        assert pd.to_datetime(own.dob.dropna(), format=date).dt.year.between(1900, 2016).all()
        assert own.phone.dropna().str.fullmatch(phone).all()


def test_email_domains_are_reserved_for_examples(customers):
    assert customers.email.dropna().str.fullmatch(r"[^@]+@(\w+\.example|example\.com)").all()


def test_names_are_skewed_with_a_long_tail(customers):
    surnames = customers.last_name.value_counts(normalize=True)
    assert surnames.index[0] == "smith"
    assert 0.005 < surnames.iloc[0] < 0.015
    assert len(surnames) > 5_000


@pytest.mark.parametrize(
    "columns",
    [
        pytest.param(["last_name", "street"], id="households"),
        pytest.param(["last_name", "street", "dob"], id="twins"),
        pytest.param(["first_name", "last_name", "street"], id="juniors"),
        pytest.param(["email"], id="shared e-mail"),
    ],
)
def test_no_simple_key_finds_the_truth(customers, columns):
    same = agreeing(customers, *columns)
    sizes = customers.entity_id.value_counts()
    assert not same.all()
    assert same.sum() < 0.6 * (sizes * (sizes - 1) // 2).sum()


def test_different_people_can_be_told_apart(customers):
    assert agreeing(customers, "first_name", "last_name", "dob").mean() > 0.999


def test_a_typo_is_one_edit():
    words = ["Müller", "02134", "12 Oak Street", "Al"] * 200
    typed = mistyped(np.random.default_rng(0), pa.array(words), 1).to_pylist()
    edits = np.array(list(map(damerau_levenshtein_distance, words, typed, strict=True)))
    assert edits.max() == 1
    assert edits.mean() > 0.6


def test_the_example_workflow_reads_the_sample():
    records, _ = read_sources(load_workflow(ROOT / "configs/customers.yaml"))
    assert len(records) == 1_500


def test_the_thresholds_files_are_in_order():
    strict, default, loose = (
        load_thresholds(ROOT / f"configs/thresholds/{name}.yaml")
        for name in ("strict", "default", "loose")
    )
    assert strict.auto > default.auto > loose.auto
    assert default == Thresholds()


@pytest.mark.parametrize("name", ["crm.csv", "workflow.yaml"])
def test_only_generated_files_are_replaced(tmp_path, name):
    assert write_customers(tmp_path / "again", 10) == write_customers(tmp_path / "again", 20)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="was not generated"):
        write_customers(tmp_path, 10)
    assert [file.read_text() for file in tmp_path.glob("*.*")] == ["mine"]
