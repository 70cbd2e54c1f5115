"""Writing a table as CSV, Parquet or xlsx."""

from io import BytesIO
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
lazy from xlsxwriter import Workbook

from er_ml.errors import InputError
from er_ml.sources.formulas import escape_formulas
from er_ml.sources.text import column_text
from er_ml.sql import BATCH_ROWS, database

XLSX_ROWS = 1_048_576
XLSX_CELL_LENGTH = 32_767


def write_table(table: pa.Table, path: str | Path) -> None:
    """Write in the format that the suffix names. In CSV and xlsx, lists are written as JSON.

    Parquet is exact. No cell of the other two is ever run as a formula.
    """
    path = Path(path)
    match path.suffix.lower():
        case ".parquet":
            # A quarter of the time would go on statistics and on dictionaries that overflow.
            pq.write_table(table, path, write_statistics=False, dictionary_pagesize_limit=65_536)
        case ".csv":
            _write_csv(_cells(table), path)
        case ".xlsx":
            _write_xlsx(_cells(table), path)
        case _:
            raise InputError(f"cannot write {path}: its name should end in .csv, .parquet or .xlsx")


def _cells(table: pa.Table) -> list[pa.ChunkedArray]:
    """Each column as text under its name. DuckDB would rename names that differ only by case."""
    return [
        pa.chunked_array([[name], *column_text(column).chunks], pa.string())
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]


def _write_csv(columns: list[pa.ChunkedArray], path: Path) -> None:
    cells = pa.table({f"c{n}": escape_formulas(column) for n, column in enumerate(columns)})
    # To keep the rows in order, several threads would hold the whole file in memory.
    with database(threads=1).cursor() as cursor:
        cursor.execute("set enable_progress_bar = false")
        rows = cursor.from_arrow(pa.Table.from_batches(cells.to_batches(BATCH_ROWS)))
        try:
            rows.write_csv(str(path.absolute()), header=False)
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def _write_xlsx(columns: list[pa.ChunkedArray], path: Path) -> None:
    advice = "write CSV or Parquet instead"
    if len(columns[0]) > XLSX_ROWS:
        raise InputError(f"{path.name} would pass the {XLSX_ROWS:,} rows of a sheet; {advice}")
    # Built in memory, so that no temporary file holds records and a full disk is a plain OSError.
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 18, book.add_format({"num_format": "@"}))
        for position, column in enumerate(columns):
            if pc.max(pc.utf8_length(column)).as_py() > XLSX_CELL_LENGTH:
                raise InputError(
                    f"column {column[0].as_py()!r} of {path.name} would pass the "
                    f"{XLSX_CELL_LENGTH:,} characters of a cell; {advice}"
                )
            for row, text in enumerate(column.to_pylist()):
                if text is not None:
                    sheet.write_string(row, position, text)
    path.write_bytes(content.getvalue())
