"""Sheets of xlsx workbooks."""

import re
import warnings
from collections.abc import Collection
from contextlib import closing
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
lazy from openpyxl import load_workbook

from er_ml.errors import InputError, suggestion
from er_ml.sources.headers import HEAD_ROWS, count_named, find_column, find_header
from er_ml.sources.limits import MAX_FILE_BYTES, check_width
from er_ml.sources.rows import Rows
from er_ml.sources.text import value_text

# Formats such as 00000 and 000-00-0000 show the leading zeros that the number itself has lost.
ZERO_PADDED = re.compile(r"0[0\\ -]*0")


def read_workbook(path: Path, sheet: str | None, expected: Collection[str]) -> Rows:
    """Read the sheet named, or else the only visible one that has any of the expected columns."""
    try:
        cells = _cells(path, sheet, expected)
    except InputError:
        raise
    except BadZipFile, LookupError, SyntaxError, TypeError, ValueError:
        raise InputError("is not an xlsx workbook, or is damaged or has a password") from None
    top = find_header(cells[:HEAD_ROWS], expected)
    columns = list(zip_longest(*cells[top:]))
    table = pa.table(
        [pa.array(column[1:], pa.string()) for column in columns],
        names=[column[0] or "" for column in columns],
    )
    return Rows.of(table, np.arange(top + 1, len(cells)) + 1)


def _cells(path: Path, name: str | None, expected: Collection[str]) -> list[list[str | None]]:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes")
    # The warnings are about styles and extensions, which would matter only when saving.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        return [_row_text(row) for row in _choose(book.worksheets, name, expected).iter_rows()]


def _choose(worksheets: list[Any], name: str | None, expected: Collection[str]) -> Any:
    sheets = {sheet.title: sheet for sheet in worksheets}
    for sheet in worksheets:
        # Some programs record too small a size, which would cut rows off.
        sheet.reset_dimensions()
    if name is not None:
        if (title := find_column(name, sheets)) is None:
            raise InputError(f"has no sheet {name!r}; {suggestion(name, sheets)}")
        return sheets[title]
    heads = {
        title: list(chain.from_iterable(islice(sheet.values, HEAD_ROWS)))
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, head in heads.items() if any(head)]
    likely = [title for title in filled if count_named(heads[title], expected)] or filled
    if len(likely) > 1:
        raise InputError(f"has several sheets; set `sheet` to one of {', '.join(likely)}")
    return sheets[likely[0]] if likely else worksheets[0]


def _row_text(row: tuple[Any, ...]) -> list[str | None]:
    texts = [_cell_text(cell) for cell in row]
    while texts and texts[-1] is None:
        texts.pop()
    check_width(len(texts))
    return texts


def _cell_text(cell: Any) -> str | None:
    text = value_text(cell.value)
    if (
        text
        and cell.data_type == "n"
        and text.isdigit()
        and ZERO_PADDED.fullmatch(cell.number_format)
    ):
        return text.zfill(cell.number_format.count("0"))
    # Excel's spelling of the CR in a Windows line break.
    return text and text.replace("_x000D_", "")
