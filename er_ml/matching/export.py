"""The model in a folder that stock Splink loads."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from er_ml.matching.arrays import combined
from er_ml.matching.comparisons import input_columns
from er_ml.matching.dataset import Dataset
from er_ml.matching.model import Model

MAX_PAIRS_PER_RECORD = 10


def prepared_records(data: Dataset) -> pa.Table:
    """The columns that the comparisons read, frequencies included, by `unique_id` (the row)."""
    columns = {
        name: column
        for field in data.fields.values()
        for name, column in input_columns(data, field)
    }
    for name in data.fields:
        columns[f"tf_{name}"] = pa.array(data.term_frequency(name), from_pandas=True)
    return pa.table({"unique_id": np.arange(len(data)), **columns})


def selective_rules(data: Dataset) -> list[tuple[str, ...]]:
    """Pairs of fields that Splink, which has no cap on a block's size, can safely block on."""
    telling = [name for name, field in data.fields.items() if field.kind.u_equal < 0.01]
    made: dict[tuple[str, ...], int] = {}
    for rule in combinations(telling[:10], 2):
        one, other = (data.fields[name].codes[0] for name in rule)
        filled = (one | other) >= 0
        sizes = np.bincount(combined([one[filled], other[filled]], int(filled.sum())))
        if 0 < (pairs := (sizes * (sizes - 1) // 2).sum()) <= MAX_PAIRS_PER_RECORD * len(data):
            made[rule] = int(pairs)
    return sorted(made, key=lambda rule: -made[rule])


def export_splink(data: Dataset, model: Model, folder: Path) -> None:
    """Write `settings.json`, and `records.parquet` with cleaned values and their frequencies."""
    folder.mkdir(parents=True, exist_ok=True)
    rules = [" and ".join(f"l.{key} = r.{key}" for key in rule) for rule in selective_rules(data)]
    settings = model.splink_settings | {
        "blocking_rules_to_generate_predictions": rules,
        "additional_columns_to_retain": ["record_source", "record_id"],
    }
    (folder / "settings.json").write_text(json.dumps(settings, indent=1), encoding="utf-8")
    records = prepared_records(data)
    records = records.append_column("record_source", data.records.source.dictionary_decode())
    records = records.append_column("record_id", data.records.record_id)
    pq.write_table(records, folder / "records.parquet")
