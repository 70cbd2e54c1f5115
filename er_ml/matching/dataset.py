"""Records made ready for matching."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Flags, Floats, Ints, in_parallel
from er_ml.attributes import Field, Role, build_fields, normalise
from er_ml.attributes.coded import codes_of
from er_ml.matching.frequencies import Frequencies
from er_ml.matching.lookalikes import Lookalikes, find_lookalikes
from er_ml.sources import Records
from er_ml.workflow import Workflow


class Dataset:
    """Records, and what is derived from them, each worked out when first needed."""

    crowded: Ints = NO_ROWS
    """For a part of the input: the `rule_keys` hashes of values that crowds share in the whole."""

    def __init__(self, records: Records, normalised: pa.Table, workflow: Workflow) -> None:
        self.records, self.normalised, self.workflow = records, normalised, workflow

    @classmethod
    def nameless(cls, source: pa.DictionaryArray, normalised: pa.Table, workflow: Workflow) -> Self:
        """Where the records' ids and own spellings are not at hand."""
        records = Records(source, pa.nulls(len(source), pa.string()), normalised)
        return cls(records, normalised, workflow)

    def __len__(self) -> int:
        return len(self.records)

    def with_workflow(self, workflow: Workflow) -> Self:
        """The same data under other thresholds, rules or model settings."""
        changed = copy(self)
        changed.workflow = workflow
        return changed

    def take(self, rows: Ints) -> Self:
        """Some of the records, which score as they do among all."""
        few = self.nameless(
            self.records.source.take(rows), self.normalised.take(rows), self.workflow
        )
        few.frequencies, few.rows = self.frequencies, self.rows[rows]
        few.fields = {
            name: replace(field, slots=tuple(slot.take(rows) for slot in field.slots))
            for name, field in self.fields.items()
        }
        return few

    def release(self) -> None:
        """Free what only scoring needs. It is worked out again if it is asked for."""
        for name in ("fields", "lookalikes", "frequency_ranks"):
            vars(self).pop(name, None)

    @cached_property
    def rows(self) -> Ints:
        """Each record's row in the whole input, of which this may be a part. Ties go by it."""
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def fields(self) -> dict[str, Field]:
        return build_fields(self.normalised, self.workflow)

    @cached_property
    def roles(self) -> dict[str, Role]:
        """All that routing needs to know of the fields."""
        fields = vars(self).get("fields") or build_fields(_no_rows(self.normalised), self.workflow)
        return {name: field.kind.role for name, field in fields.items()}

    @cached_property
    def lookalikes(self) -> Lookalikes:
        return find_lookalikes(list(self.fields.values()), len(self))

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies.count(self.fields, self.lookalikes.group)

    def term_frequency(self, field: str) -> Floats:
        """The frequency of each record's value."""
        return self.frequencies.by_record(self.fields[field], self.fields)

    @cached_property
    def frequency_ranks(self) -> dict[str, tuple[Floats, Ints]]:
        """For each field, its few distinct frequencies, NaN and then rising, and each record's."""
        _ = self.frequencies
        ranks = in_parallel(lambda name: _ranked(self.term_frequency(name)), self.fields)
        return dict(zip(self.fields, ranks, strict=True))

    @cached_property
    def exclusive_source(self) -> Ints:
        """Each record's source if that is free of duplicates, and otherwise -1."""
        names = self.records.source.dictionary.to_pylist()
        sources = self.workflow.sources
        free = np.array([name in sources and sources[name].duplicate_free for name in names])
        source = codes_of(self.records.source)
        return np.where(free[source], source, -1)

    def may_pair(self, left: Ints, right: Ints) -> Flags:
        """False for two records of one duplicate-free source."""
        source = self.exclusive_source[left]
        allowed: Flags = (source < 0) | (source != self.exclusive_source[right])
        return allowed

    @property
    def possible_pairs(self) -> float:
        sizes = np.bincount(self.exclusive_source + 1)[1:].astype(float)
        return float(len(self) * (len(self) - 1) - (sizes * (sizes - 1)).sum()) / 2


def _no_rows(table: pa.Table) -> pa.Table:
    return pa.schema(dict.fromkeys(table.column_names, pa.string())).empty_table()


def _ranked(frequency: Floats) -> tuple[Floats, Ints]:
    coded = pa.array(frequency, from_pandas=True).dictionary_encode()
    values, rank = np.unique(coded.dictionary.to_numpy(), return_inverse=True)
    rank = np.append(rank + 1, 0).astype(np.min_scalar_type(len(values)))
    return np.append(np.nan, values), rank.take(codes_of(coded))


def prepare(
    records: Records, workflow: Workflow, frequencies: Frequencies | None = None
) -> Dataset:
    """Normalise the records. Give an earlier run's `frequencies` to score as that run did."""
    data = Dataset(records, normalise(records, workflow), workflow)
    if frequencies is not None:
        data.frequencies = frequencies
    return data
