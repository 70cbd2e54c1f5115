"""Term frequencies: how likely a stranger is to have each record's value."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from er_ml.arrays import Floats, Ints, distinct, in_parallel, is_in, unpack
from er_ml.attributes import Field, Role
from er_ml.matching.arrays import run_sizes, run_starts

PRIOR_RECORDS = 1000
"""In a file much smaller than this, a value's type says more than its count."""
PRIVATE = (Role.EMAIL, Role.PHONE, Role.IDENTIFIER, Role.DEVICE)
CROWD = 10
"""A private value with this many unlike owners is a switchboard or a filler, and is everyone's."""
VARIES_BY_COMMUNITY = (Role.GIVEN_NAME, Role.FAMILY_NAME, Role.BIRTH)
COMMUNITIES = (Role.DETAIL, Role.AREA)
MIN_COMMUNITY = 50
OWN_RECORDS = 6
"""Owners of a value within a community who may all be one person."""

COUNTS = pa.schema({"field": pa.string(), "value": pa.string(), "owners": pa.int32()})
WITHIN = pa.schema(
    dict.fromkeys(["field", "value", "community_field", "community"], pa.string())
    | {"frequency": pa.float64()}
)
TALLY = pa.schema(
    dict.fromkeys(WITHIN.names[:-1], pa.string()) | dict.fromkeys(["owners", "records"], pa.int64())
)
"""`records` is counted for private values alone."""
FILES = "frequencies.parquet", "community_frequencies.parquet"


@dataclass(frozen=True)
class Frequencies:
    """These are personal values: keep them with the run, and out of the model."""

    counts: pa.Table
    """How many separate owners each value has, if more than one. No value: the field's total."""
    within: pa.Table
    """Values that are far commoner within a community, such as a surname within a nationality.

    Two records that share the nationality have been credited for that already.
    """

    @classmethod
    def count(cls, fields: Mapping[str, Field], owner: Ints) -> Self:
        return cls.of(tally(fields, owner, is_all=True))

    @classmethod
    def of(cls, tallied: pa.Table) -> Self:
        """From the `tally` of all records, in any order."""
        tallied = worth_keeping(tallied)
        in_community = tallied["community"].is_valid()
        counts, cells = tallied.filter(pc.invert(in_community)), tallied.filter(in_community)
        return cls(_with_crowds(counts), _surpluses(cells))

    def by_record(self, field: Field, fields: Mapping[str, Field]) -> Floats:
        """The frequency of each record's value, or NaN where it has none."""
        frequency: Floats = np.append(self._by_value(field), np.nan)[field.codes[0]]
        listed = _where(self.within, "field", field.name)
        for name in pc.unique(listed["community_field"]).to_pylist():
            cells, community = _where(listed, "community_field", name), fields[name]
            known = _cell(_code(cells["value"], field), _code(cells["community"], community))
            order, ours = np.argsort(known), _cell(field.codes[0], community.codes[0])
            rows = np.flatnonzero(is_in(ours, known[order]) & (ours >= 0))
            raised = cells["frequency"].to_numpy()[order[np.searchsorted(known[order], ours[rows])]]
            frequency[rows] = np.maximum(frequency[rows], raised)
        return frequency

    def _by_value(self, field: Field) -> Floats:
        counts = _where(self.counts, "field", field.name)
        total = counts["owners"][0].as_py()
        at = pc.index_in(field.values, counts["value"])
        # One owner is the record being judged.
        others = (counts["owners"].take(at).fill_null(1).to_numpy() - 1).clip(min=1)
        prior = PRIOR_RECORDS**2 / (total + PRIOR_RECORDS)
        estimate: Floats = (others + prior * field.kind.u_equal) / (total + prior)
        return estimate.clip(max=1)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for table, name in zip((self.counts, self.within), FILES, strict=True):
            pq.write_table(table, folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(pq.ParquetFile(folder / name).read() for name in FILES))


def _where(table: pa.Table, column: str, value: str) -> pa.Table:
    return table.filter(pc.equal(table[column], value))


def _cell(one: Ints, other: Ints) -> Ints:
    """One integer for two codes; negative if either is blank."""
    return one.astype(np.int64) << 32 | other


def _code(values: pa.ChunkedArray, field: Field) -> Ints:
    codes: Ints = pc.index_in(values, field.values).fill_null(-1).to_numpy()
    return codes


def _owners(codes: Iterable[Ints], owner: Ints, values: int) -> Ints:
    held = np.concatenate([_cell(slot, owner) for slot in codes])
    return np.bincount(distinct(held[held >= 0]) >> 32, minlength=values)


def tally(fields: Mapping[str, Field], owner: Ints, *, is_all: bool = False) -> pa.Table:
    """Counts that add up over sets of whole owners. For all records, the useless ones are left out.

    A row with no value is a total: of a field or, with no field either, of a community.
    """
    counts = in_parallel(lambda field: _counts(field, owner, is_all), fields.values())
    return pa.concat_tables([*_cells(list(fields.values()), owner, is_all), *counts])


def worth_keeping(tallied: pa.Table) -> pa.Table:
    """Those rows of a tally of all records that tell anything."""
    least = pc.if_else(tallied["community"].is_valid(), OWN_RECORDS, 1)
    return tallied.filter(pc.or_(pc.greater(tallied["owners"], least), tallied["value"].is_null()))


def _tallied(owners: Ints, **columns: object) -> pa.Table:
    def filled(column: pa.Field) -> object:
        given = columns.get(column.name)
        is_one = given is None or isinstance(given, str)
        return pa.repeat(pa.scalar(given, column.type), len(owners)) if is_one else given

    columns["owners"] = owners
    return pa.table(list(map(filled, TALLY)), schema=TALLY)


def _counts(field: Field, owner: Ints, is_all: bool) -> pa.Table:
    owners = _owners(field.codes, owner, len(field.values))
    listed, records = np.flatnonzero(owners > int(is_all)), None
    if field.kind.role in PRIVATE:
        held = np.bincount(np.concatenate(field.codes) + 1, minlength=len(owners) + 1)
        records = np.r_[0, held[listed + 1]]
    values = pa.concat_arrays([pa.nulls(1, pa.string()), field.values.take(listed)])
    owners = np.r_[owners.sum(), owners[listed]]
    return _tallied(owners, field=field.name, value=values, records=records)


def _cells(fields: list[Field], owner: Ints, is_all: bool) -> Iterator[pa.Table]:
    yield TALLY.empty_table()
    people = np.flatnonzero(owner == np.arange(len(owner)))
    for community in (field for field in fields if field.kind.role in COMMUNITIES):
        member_of = community.codes[0][people]
        size = np.append(np.bincount(member_of[member_of >= 0], minlength=len(community.values)), 0)
        large = size >= (MIN_COMMUNITY if is_all else 1)
        members, names = people[large[member_of]], community.values.filter(large[:-1])
        yield _tallied(size[large], community_field=community.name, community=names)
        for field in (field for field in fields if field.kind.role in VARIES_BY_COMMUNITY):
            cells = np.sort(_cell(field.codes[0][members], community.codes[0][members]))
            cells = cells[cells >= 0]
            starts = run_starts(cells)
            owners = run_sizes(starts, len(cells))
            listed = owners > OWN_RECORDS * is_all
            value, group = unpack(cells[starts[listed]])
            yield _tallied(
                owners[listed],
                field=field.name,
                value=field.values.take(value),
                community_field=community.name,
                community=community.values.take(group),
            )


def _with_crowds(counts: pa.Table) -> pa.Table:
    totals = counts.filter(counts["value"].is_null())
    counts = pa.concat_tables([totals, counts.filter(counts["value"].is_valid())])
    total = totals["owners"].take(pc.index_in(counts["field"], totals["field"])).to_numpy()
    owners, records = counts["owners"].to_numpy(), counts["records"].fill_null(0).to_numpy()
    is_crowd = (owners >= CROWD) & (3 * owners >= records) & (records > 0)
    owners = np.where(is_crowd, total + PRIOR_RECORDS, owners)
    return pa.table([counts["field"], counts["value"], owners], schema=COUNTS)


def _surpluses(cells: pa.Table) -> pa.Table:
    community, is_total = ["community_field", "community"], pc.field("value").is_null()
    large = cells.filter(is_total & (pc.field("owners") >= MIN_COMMUNITY))
    sizes = large.select(community).append_column("size", large["owners"])
    cells = cells.filter(~is_total).join(sizes, community, join_type="inner", use_threads=False)
    frequency = (cells["owners"].to_numpy() - OWN_RECORDS) / cells["size"].to_numpy()
    return cells.append_column("frequency", pa.array(frequency)).select(WITHIN.names)
