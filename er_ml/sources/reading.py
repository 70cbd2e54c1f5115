"""All the sources of a workflow as one table of records."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from er_ml.arrays import in_parallel
from er_ml.errors import InputError, suggestion
from er_ml.sources.columns import concealed_fields, map_columns, required_column, stack
from er_ml.sources.database import read_query
from er_ml.sources.files import naming, read_file, source_files
from er_ml.sources.ids import content_ids, repeated_id
from er_ml.sources.records import Records
from er_ml.sources.rows import Rows
from er_ml.sources.text import frame_text
from er_ml.workflow import Source, Workflow
from er_ml.workflow.attribute import IDENTIFYING_TYPES

TOTALS = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
TOLERATED_ROWS = 5
TOLERATED_SHARE = 0.05


@dataclass(frozen=True)
class Part:
    """One file, frame or query of a source."""

    label: str
    values: pa.Table
    ids: pa.ChunkedArray | None
    lines: pa.Array
    rejected: pa.Table


def read_sources(
    workflow: Workflow, frames: Mapping[str, pd.DataFrame] | None = None
) -> tuple[Records, pa.Table]:
    """The records, and the rejected rows as source, line, reason.

    A frame takes the place of the file or query of the source with its name.
    """
    frames = frames or {}
    for name in frames:
        if name not in workflow.sources:
            raise InputError(f"no source is called {name!r}; {suggestion(name, workflow.sources)}")

    def read(name: str) -> tuple[pa.Array, pa.Table, list[pa.Table], set[str]]:
        source = workflow.sources[name]
        with naming(f"source {name}"):
            readers = part_readers(source, workflow, frames.get(name))
            parts = [read_part(label, read, source, workflow) for label, read in readers.items()]
            ids, values = in_id_order(parts, workflow)
        rejected = [rejected_rows(name, part, several=len(parts) > 1) for part in parts]
        return ids, values, rejected, {c for part in parts for c in part.values.column_names}

    read_all = in_parallel(read, workflow.sources)
    ids, values, rejected, found = (
        dict(zip(workflow.sources, each, strict=True)) for each in zip(*read_all, strict=True)
    )
    check_found(set().union(*found.values()), workflow)

    names = sorted(workflow.sources)
    codes = np.repeat(np.arange(len(names), dtype=np.int32), [len(ids[name]) for name in names])
    records = Records(
        source=pa.DictionaryArray.from_arrays(codes, names),
        record_id=pa.concat_arrays([ids[name] for name in names]),
        values=stack([values[name] for name in names], workflow).combine_chunks(),
    )
    return records, pa.concat_tables(chain(*rejected.values()))


def check_found(columns: Collection[str], workflow: Workflow) -> None:
    for attribute in workflow.attributes:
        if attribute not in columns:
            raise InputError(
                f"no source has a column for the attribute {attribute!r}; "
                f"name one under `columns`, or remove the attribute"
            )


def part_readers(
    source: Source, workflow: Workflow, frame: pd.DataFrame | None
) -> dict[str, Callable[[], Rows]]:
    """How to read each part of a source, by the label that messages give it."""
    if frame is not None:
        return {"the frame": lambda: Rows.of(frame_text(frame))}
    if source.database and source.query:
        return {"the query": partial(read_query, source.database, source.query)}
    if source.path is None:
        raise InputError("needs a `path`, a `query` or a pandas frame")
    mapped = [name for names in source.columns.values() for name in names]
    expected = [*workflow.attributes, *mapped, *filter(None, [source.id])]
    return {
        str(path): partial(read_file, path, source, expected) for path in source_files(source.path)
    }


def read_part(label: str, read: Callable[[], Rows], source: Source, workflow: Workflow) -> Part:
    with naming(label):
        rows = read()
        # Files pasted one below the other repeat their header.
        columns = rows.table.column_names
        repeats = reduce(pc.and_, (pc.equal(rows.table[name], name) for name in columns))
        rows = rows.reject(repeats.fill_null(False), "repeats the header")
        rows = _without_totals(rows)
        ids = None
        if source.id:
            id_column = required_column(source.id, columns)
            rows = rows.reject(rows.table[id_column].is_null(), f"has no id in {id_column!r}")
            ids = rows.table[id_column]
        values = map_columns(rows.table, source, workflow)
        _check_attributes(values.column_names, columns, workflow)
        _check_rejected(rows)
    return Part(label, values, ids, rows.lines, rows.rejected)


def _without_totals(rows: Rows) -> Rows:
    """A report ends in a row that says `Total`, and holds nothing else but numbers."""
    cells = [cell for row in rows.table[-1:].to_pylist() for cell in row.values() if cell]
    if not (cells and TOTALS.fullmatch(cells[0])) or any(map(str.isalpha, "".join(cells[1:]))):
        return rows
    is_last = np.arange(len(rows.table)) == len(rows.table) - 1
    return rows.reject(pa.chunked_array([is_last]), "is a row of totals")


def _check_attributes(mapped: list[str], columns: list[str], workflow: Workflow) -> None:
    kinds = {workflow.attributes[name].type for name in mapped if name in workflow.attributes}
    advice = f"its columns are {', '.join(columns):.500}; map them under `columns`"
    if workflow.matching.technique == "ml" and kinds.isdisjoint(IDENTIFYING_TYPES):
        needed = ", ".join(IDENTIFYING_TYPES)
        raise InputError(f"machine-learning matching needs one of {needed}; {advice}")
    if not kinds:
        raise InputError(f"has none of the attributes; {advice}")


def _check_rejected(rows: Rows) -> None:
    """Many bad rows mean that the file is being misread, and the rest cannot be trusted."""
    bad, good = len(rows.rejected), len(rows.table)
    if bad > good or bad > max(TOLERATED_ROWS, TOLERATED_SHARE * (bad + good)):
        first = "line {line} {reason}".format(**rows.rejected[:1].to_pylist()[0])
        raise InputError(f"{bad:,} of {bad + good:,} rows are bad, which is too many; {first}")


def in_id_order(parts: list[Part], workflow: Workflow) -> tuple[pa.Array, pa.Table]:
    values = stack([part.values for part in parts], workflow)
    if parts[0].ids is None:
        ids = content_ids(values, concealed_fields(workflow)).combine_chunks()
    else:
        ids = pa.concat_arrays([pa.chunked_array(part.ids).combine_chunks() for part in parts])
    if pc.all(pc.less(ids[:-1], ids[1:])).as_py():
        return ids, values
    order = pc.sort_indices(ids)
    ids = ids.take(order)
    if (repeated := repeated_id(ids)) is not None:
        places = [
            f"line {line} of {part.label}"
            for part in parts
            for line in pc.filter(part.lines, pc.equal(part.ids, repeated))[:2]
        ]
        raise InputError(f"the id {repeated!r} is repeated, on {places[0]} and {places[1]}")
    return ids, values.take(order)


def rejected_rows(source: str, part: Part, *, several: bool) -> pa.Table:
    line, reason = part.rejected.columns
    if several:
        reason = pc.binary_join_element_wise(reason, f"({part.label})", " ")
    return pa.table({"source": pa.repeat(source, len(line)), "line": line, "reason": reason})
