"""Splink's SQL for a handful of pairs, where planning it would cost ten times the comparing."""

import json
import threading
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Floats, Ints
from er_ml.attributes import Field
from er_ml.attributes.coded import encode
from er_ml.matching.comparisons import input_columns
from er_ml.matching.dataset import Dataset
from er_ml.matching.frequencies import Frequencies
from er_ml.matching.splink_sql import Evidence, level_sql, weight_table
from er_ml.sql import database


class PlannedComparison:
    """Levels come from one prepared statement, and weights from tables that are made once."""

    def __init__(
        self, comparisons: list[dict[str, Any]], frequencies: Frequencies, example: Dataset
    ) -> None:
        self._weights = {}
        for comparison in comparisons:
            field = example.fields[comparison["output_column_name"]]
            possible = _possible(frequencies, field)
            weights = weight_table(json.dumps(comparison), possible.tobytes())
            self._weights[field.name] = possible, weights.reshape(-1, len(possible))

        # Inserting costs by the column, so each side of a pair is one list of texts.
        named = ", ".join(
            f"{side}[{place}] as {column}_{side}"
            for place, column in enumerate(self._columns(example), start=1)
            for side in "lr"
        )
        self._turn, self._cursor = threading.Lock(), database().cursor()
        # The optimiser would plan for the table as it is now: empty.
        self._cursor.execute(
            f"""pragma disable_optimizer;
                create temp table pairs (l text[], r text[]);
                prepare levels as
                select {", ".join(map(level_sql, comparisons))} from (select {named} from pairs)"""
        )

    def compare(self, data: Dataset, left: Ints, right: Ints) -> Evidence:
        levels, weights = self._levels(data, left, right), []
        for level, (name, (possible, table)) in zip(levels, self._weights.items(), strict=True):
            frequency = data.term_frequency(name)
            commoner = np.fmax(frequency[left], frequency[right])
            weights.append(table[level + 1, possible.searchsorted(commoner)])
        return Evidence(levels, np.array(weights))

    def _levels(self, data: Dataset, left: Ints, right: Ints) -> Ints:
        columns = list(self._columns(data).values())
        by_record = np.arange(len(columns) * len(data)).reshape(len(columns), len(data)).T
        texts = pa.concat_arrays(columns).take(by_record.ravel())
        lists = pa.FixedSizeListArray.from_arrays(texts, len(columns)).cast(pa.list_(pa.string()))
        pairs = pa.table({"l": lists.take(left), "r": lists.take(right)})
        with self._turn:
            self._cursor.begin()
            try:
                self._cursor.from_arrow(pairs).insert_into("pairs")
                found = self._cursor.execute("execute levels").fetchnumpy()
            finally:
                self._cursor.rollback()
        return np.array(list(found.values()), np.int8)

    def _columns(self, data: Dataset) -> dict[str, pa.Array]:
        fields = [data.fields[name] for name in self._weights]
        return {name: texts for field in fields for name, texts in input_columns(data, field)}


def _possible(frequencies: Frequencies, field: Field) -> Floats:
    """Every frequency that a value of the field can have, known or new: rising, and then NaN."""
    own = pc.field("field") == field.name
    counts = frequencies.counts.filter(own & pc.field("value").is_valid())
    within = frequencies.within.filter(own)
    # One value for each number of owners, and one that nobody has.
    examples = counts["value"].take(np.unique(counts["owners"], return_index=True)[1])
    field = replace(field, slots=(encode(pa.array([*examples.to_pylist(), ""])),))
    plain = replace(frequencies, within=within[:0]).by_record(field, {})
    return np.unique(np.r_[plain, within["frequency"].to_numpy(), np.nan])
