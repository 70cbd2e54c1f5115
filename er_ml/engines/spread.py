"""Records spread over parts, and what is known of them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, distinct, ends, labelled, numbers, whole, with_ends
from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.matching import Dataset, Frequencies
from er_ml.sources import Records
from er_ml.sources.records import Votes
from er_ml.workflow import Workflow

FREQUENCIES = "frequencies"


@dataclass(frozen=True)
class Spread:
    """A row means the same as in a local run. Each part holds one range of rows."""

    workflow: Workflow
    starts: Ints
    """The first row of each part, and then the number of rows."""
    source_ends: Ints
    votes: Votes
    filled: Mapping[str, float] = field(default_factory=dict)
    """For each field, the share of all records that have a value."""
    crowded: Ints = field(default_factory=lambda: np.empty(0, np.uint64))
    """Hashes of the values that too many records share for a rule to match on them."""

    @property
    def count(self) -> int:
        return int(self.starts[-1])

    def holder(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, "right") - 1

    def may_pair(self, left: Ints, right: Ints) -> Flags:
        """That depends on the sources alone, so one blank record stands in for each."""
        names = sorted(self.workflow.sources)
        stand_ins = Dataset.nameless(
            labelled(np.arange(len(names)), names), pa.table({}), self.workflow
        )
        sources = (self.source_ends.searchsorted(rows, "right") for rows in (left, right))
        return stand_ins.may_pair(*sources)

    def rows(self, part: Part) -> Ints:
        return np.arange(self.starts[part.number], self.starts[part.number + 1], dtype=np.int32)

    def own(self, part: Part) -> Dataset:
        return self.dataset(self.rows(part), part.kept("ids"), part.kept("normalised"))

    def send(self, part: Part, own_rows: Ints, to: Ints, name: str = "") -> None:
        """Send copies of the part's normalised records, each at most once to a part."""
        wanted = distinct(own_rows.astype(np.int64) * part.count + to)
        own_rows, to = np.divmod(wanted, part.count)
        rows = pa.table({"row": self.rows(part), "source": part.kept("ids")["source"]})
        tables = {f"{name}.rows": rows, f"{name}.normalised": part.kept("normalised")}
        part.send(to, **{key: table.take(own_rows) for key, table in tables.items()})

    def received(self, part: Part, name: str = "") -> Dataset:
        rows = part.received(f"{name}.rows")
        return self.dataset(numbers(rows["row"]), rows, part.received(f"{name}.normalised"))

    def dataset(self, rows: Ints, ids: pa.Table, normalised: pa.Table) -> Dataset:
        """Some rows, in order, which match as they do among all the others."""
        data = Dataset.nameless(whole(ids["source"]), encoded(normalised), self.workflow)
        data.rows, data.crowded = rows, self.crowded
        return data


def records_of(ids: pa.Table, values: pa.Table, votes: Votes | None = None) -> Records:
    return Records(whole(ids["source"]), whole(ids["record_id"]), values, votes or {})


def encoded(table: pa.Table) -> pa.Table:
    return pa.table([whole(text).dictionary_encode() for text in table.columns], table.schema.names)


def with_frequencies(data: Dataset, shelf: Shelf) -> Dataset:
    data.frequencies = Frequencies.load(shelf.path / FREQUENCIES)
    return data


def globally(pairs: pa.Table, rows: Ints) -> pa.Table:
    """Pairs of places in `rows` as pairs of rows."""
    return with_ends(pairs, *(rows[end] for end in ends(pairs)))


def locally(pairs: pa.Table, rows: Ints) -> pa.Table:
    """Pairs of rows as pairs of places in `rows`."""
    return with_ends(pairs, *(rows.searchsorted(end) for end in ends(pairs)))


def pair_table(left: Ints, right: Ints) -> pa.Table:
    return pa.table({"left": left.astype(np.int32), "right": right.astype(np.int32)})
