"""CSV, with any of the usual delimiters."""

import csv
from collections import deque
from collections.abc import Collection
from io import BytesIO, TextIOWrapper
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray
lazy from clevercsv import Detector

from er_ml.errors import InputError
from er_ml.sources.formulas import unescape_formulas
from er_ml.sources.headers import HEAD_ROWS, find_header
from er_ml.sources.limits import MAX_CELL_BYTES, MAX_LINE_BYTES, check_width
from er_ml.sources.rows import REJECTED, Rows

DELIMITERS = [",", ";", "\t", "|"]
SNIFFED_CHARACTERS = 20_000


def read_delimited(content: bytes, delimiter: str | None, expected: Collection[str]) -> Rows:
    """A row with more or fewer cells than the header is rejected."""
    delimiter = delimiter or _sniff(content)
    header, header_end = _header(content, delimiter, expected)
    table, ragged = _parse(content, delimiter, len(header), header_end)

    is_ragged = np.zeros(len(table) + len(ragged), bool)
    is_ragged[[row.number - header_end - 1 for row in ragged]] = True
    breaks = np.zeros(len(is_ragged), np.int64)
    if b'"' in content:
        breaks[is_ragged] = [row.text.count("\n") for row in ragged]
        breaks[~is_ragged] = sum(pc.count_substring(c, "\n").to_numpy() for c in table.columns)
    lines = header_end + 1 + np.arange(len(breaks)) + np.cumsum(breaks) - breaks
    if breaks.any():
        _check_quotes(content, delimiter, lines[breaks > 0])

    rejected = [
        {"line": line, "reason": f"has {row.actual_columns} cells; the header has {len(header)}"}
        for line, row in zip(lines[is_ragged], ragged, strict=True)
        if row.text.replace(delimiter, "").strip()
    ]
    names = unescape_formulas(pa.chunked_array([header])).to_pylist()
    table = pa.table([unescape_formulas(column) for column in table.columns], names=names)
    return Rows.of(table, lines[~is_ragged], pa.Table.from_pylist(rejected, REJECTED))


def _text(content: bytes) -> TextIOWrapper:
    return TextIOWrapper(BytesIO(content), encoding="utf-8")


def _sniff(content: bytes) -> str:
    head = "\n".join(_text(content).read(SNIFFED_CHARACTERS).split("\n")[:HEAD_ROWS])
    if not any(delimiter in head for delimiter in DELIMITERS[1:]):
        return ","
    dialect = Detector().detect(head.replace("\0", ""), delimiters=DELIMITERS)
    if dialect is None:
        raise InputError("has no clear delimiter; set `delimiter`")
    # A file of one column has none.
    return dialect.delimiter or ","


def _header(content: bytes, delimiter: str, expected: Collection[str]) -> tuple[list[str], int]:
    """The column names, and the line on which they end."""
    reader = csv.reader(_text(content), delimiter=delimiter, skipinitialspace=True)
    head = []
    try:
        for row in islice(reader, HEAD_ROWS):
            check_width(len(row))
            head.append((row, reader.line_num))
    except csv.Error:
        raise _endless_cell(f"line {reader.line_num}") from None
    return head[find_header([row for row, _ in head], expected)]


def _parse(
    content: bytes, delimiter: str, width: int, skip: int
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    ragged = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            # Rows are numbered only when one thread reads them.
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=skip, use_threads=False, block_size=MAX_LINE_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        raise _endless_cell("one row") from None
    return table, ragged


def _check_quotes(content: bytes, delimiter: str, long_rows: NDArray[np.int64]) -> None:
    """Arrow takes a stray quote for the start of a cell, which then swallows the rows below."""
    reader = csv.reader(_text(content), delimiter=delimiter, strict=True)
    try:
        deque(reader, maxlen=0)
    except csv.Error:
        line = max(long_rows[long_rows <= reader.line_num], default=reader.line_num)
        raise _endless_cell(f"line {line}") from None


def _endless_cell(place: str) -> InputError:
    return InputError(
        f"{place} has a quote that is not closed, "
        f"or a cell longer than the limit of {MAX_CELL_BYTES:,} bytes"
    )
