"""What differs between the databases that golden records can be published to."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import duckdb
import pyarrow as pa
lazy from pyarrow import csv

from er_ml.errors import InputError
from er_ml.sources.database import password_of
from er_ml.sql import BATCH_ROWS, quote
from er_ml.workflow.output import Target

PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Connection:
    """In autocommit mode, so that `begin` and `commit` mean the same everywhere."""

    execute: Callable[[str], Any]
    load: Callable[[str, pa.Table], None]
    """Append rows to a table that has the same columns."""
    error: type[Exception]
    differs: str = "is distinct from"


@contextmanager
def connect(target: Target) -> Iterator[Connection]:
    """Closing without a commit rolls back."""
    opener = {"sqlite": _sqlite, "duckdb": _duckdb}.get(target.url.partition(":")[0], _postgresql)
    with opener(target) as connection:
        yield connection


@contextmanager
def _reported(target: Target, error: type[Exception]) -> Iterator[None]:
    try:
        yield
    except error as found:
        # Later lines quote the row.
        cause = str(found).partition("\n")[0]
        raise InputError(f"output.database: {target.url}, table {target.table}: {cause}") from None


@contextmanager
def _sqlite(target: Target) -> Iterator[Connection]:
    def load(name: str, rows: pa.Table) -> None:
        sql = f"insert into {quote(name)} values ({', '.join('?' * rows.num_columns)})"
        for batch in rows.to_batches(BATCH_ROWS):
            database.executemany(sql, zip(*batch.to_pydict().values(), strict=True))

    file = str(target.file)
    with (
        _reported(target, sqlite3.Error),
        closing(sqlite3.connect(file, timeout=PATIENCE_SECONDS, isolation_level=None)) as database,
    ):
        yield Connection(database.execute, load, sqlite3.OperationalError, differs="is not")


@contextmanager
def _duckdb(target: Target) -> Iterator[Connection]:
    def load(name: str, rows: pa.Table) -> None:
        database.register("er_ml_rows", rows)
        database.execute(f"insert into {quote(name)} from er_ml_rows")

    with _reported(target, duckdb.Error), duckdb.connect(str(target.file)) as database:
        yield Connection(database.execute, load, duckdb.CatalogException)


@contextmanager
def _postgresql(target: Target) -> Iterator[Connection]:
    try:
        import psycopg
    except ImportError:
        raise InputError(
            "the database driver is missing; run: pip install 'er-ml[postgres]'"
        ) from None

    def load(name: str, rows: pa.Table) -> None:
        with database.cursor().copy(f"copy {quote(name)} from stdin (format csv)") as copy:
            for batch in rows.to_batches(BATCH_ROWS):
                csv.write_csv(batch, text := BytesIO(), csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())

    url = target.url.replace("postgresql+psycopg:", "postgresql:", 1)
    options = {"password": password_of(target), "connect_timeout": PATIENCE_SECONDS}
    with (
        _reported(target, psycopg.Error),
        closing(psycopg.connect(url, autocommit=True, **options)) as database,  # type: ignore[arg-type]
    ):
        yield Connection(database.execute, load, psycopg.errors.UndefinedTable)
