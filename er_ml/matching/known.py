"""The records of a finished run, ready to be compared a few at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Ints, labelled
from er_ml.attributes.coded import encode
from er_ml.matching.dataset import Dataset, prepare
from er_ml.matching.frequencies import Frequencies
from er_ml.matching.hash_index import Hashes, HashIndex, hashes_of
from er_ml.matching.model import Model
from er_ml.matching.planned import PlannedComparison
from er_ml.matching.scoring import scored
from er_ml.sources import Records
from er_ml.workflow import Workflow


class Known:
    """`model` and `frequencies` are the run's own, and None under `technique: rules`."""

    def __init__(self, data: Dataset, model: Model | None, frequencies: Frequencies | None) -> None:
        self.data, self.model, self._frequencies = data, model, frequencies

    def few(self, rows: Ints, newcomer: Dataset | None = None) -> Dataset:
        """These rows, and then the newcomer's, as a dataset that scores as the whole one does."""
        stored, source = self.data.normalised, self.data.records.source.take(rows)
        text = pa.schema(dict.fromkeys(stored.column_names, pa.string()))
        values = stored.take(rows).cast(text)
        if newcomer is not None:
            values = pa.concat_tables([values, newcomer.normalised.cast(text)])
            source = pa.concat_arrays([source, newcomer.records.source])
        data = Dataset.nameless(source, values, self.data.workflow)
        if self._frequencies:
            data.frequencies = self._narrowed(self._frequencies, data)
        return data

    def score(self, few: Dataset, left: Ints, right: Ints) -> pa.Table | None:
        """What `score_pairs` gives."""
        if self.model is None:
            return None
        left, right = np.minimum(left, right), np.maximum(left, right)
        return scored(self.model, left, right, self._planned.compare(few, left, right))

    @cached_property
    def _planned(self) -> PlannedComparison:
        assert self.model and self._frequencies
        comparisons = self.model.fellegi_sunter.comparisons
        return PlannedComparison(comparisons, self._frequencies, self.few(NO_ROWS))

    def _narrowed(self, frequencies: Frequencies, data: Dataset) -> Frequencies:
        """Only the totals, and the counts of the values at hand."""
        values = pa.concat_arrays([field.values for field in data.fields.values()])
        wanted = _value_hashes(pa.concat_arrays([pa.nulls(1, pa.string()), values]))
        tables = {
            name: getattr(frequencies, name).take(np.unique(np.concatenate(index.rows(wanted))))
            for name, index in self._by_value.items()
        }
        return replace(frequencies, **tables)

    @cached_property
    def _by_value(self) -> dict[str, HashIndex]:
        return {
            name: HashIndex([_value_hashes(table["value"])], len(table))
            for name, table in vars(self._frequencies).items()
        }


def _value_hashes(values: pa.Array | pa.ChunkedArray) -> Hashes:
    return hashes_of(encode(values.fill_null("")))


def newcomer(values: pa.Table, workflow: Workflow) -> Dataset:
    """One record that belongs to no source."""
    source = labelled(np.zeros(1, np.int32), [""])
    return prepare(Records(source, pa.array([""]), values), workflow)
