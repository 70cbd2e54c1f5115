"""The one way to reach DuckDB."""

import tempfile
from collections.abc import Mapping
from functools import cache

import duckdb
import pyarrow as pa

# DuckDB gives each Arrow batch to one thread, so a table in one piece would use one core.
BATCH_ROWS = 32_768


def quote(name: str) -> str:
    """A column or table name as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


@cache
def _spill_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="er_ml-")


@cache
def database(threads: int | None = None) -> duckdb.DuckDBPyConnection:
    """The process's in-memory database, which never downloads and never spills beside the inputs.

    Work on a `.cursor()` of it: cursors share its threads and memory limit, and nothing else.
    Asking for a number of `threads` gives another database.
    """
    config = {"autoinstall_known_extensions": False, "temp_directory": _spill_folder().name}
    return duckdb.connect(config=config | ({"threads": threads} if threads else {}))  # type: ignore[arg-type]


def query(sql: str, parameters: Mapping[str, object] | None = None, **tables: pa.Table) -> pa.Table:
    """Run one select over the Arrow tables given by name, with `$name` parameters bound."""
    with database().cursor() as cursor:
        cursor.execute("set enable_progress_bar = false")
        for name, table in tables.items():
            cursor.register(name, pa.Table.from_batches(table.to_batches(BATCH_ROWS), table.schema))
        return cursor.sql(sql, params=parameters).to_arrow_table()
