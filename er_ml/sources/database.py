"""The result of a SQL query."""

import os

import pyarrow as pa
lazy from sqlalchemy import NullPool, create_engine, make_url
lazy from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from er_ml.errors import InputError
from er_ml.sources.limits import check_width
from er_ml.sources.rows import Rows
from er_ml.sources.text import value_text
from er_ml.workflow.source import Database

FETCHED_ROWS = 20_000


def read_query(database: Database, query: str) -> Rows:
    """Run the query as written, and commit nothing. PostgreSQL is told to only read."""
    url = make_url(database.url).set(password=password_of(database))
    try:
        engine = create_engine(url, poolclass=NullPool)
        with engine.connect() as connection:
            # With no parameters, the driver leaves percent signs and colons alone.
            result = connection.execution_options(
                no_parameters=True, stream_results=True, postgresql_readonly=True
            ).exec_driver_sql(query)
            names = list(result.keys())
            check_width(len(names))
            columns: list[list[pa.Array]] = [[] for _ in names]
            for batch in result.partitions(FETCHED_ROWS):
                for chunks, values in zip(columns, zip(*batch, strict=True), strict=True):
                    chunks.append(pa.array(map(value_text, values), pa.string()))
    except ImportError as error:
        package = "'er-ml[postgres]'" if error.name == "psycopg" else error.name
        raise InputError(f"the database driver is missing; run: pip install {package}") from None
    except SQLAlchemyError as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise InputError(f"the query on {database.url} failed: {cause}") from None
    return Rows.of(pa.table([pa.chunked_array(c, pa.string()) for c in columns], names=names))


def password_of(database: Database) -> str | None:
    if database.password_env is None:
        return None
    if database.password_env not in os.environ:
        raise InputError("the environment variable that `password_env` names is not set")
    return os.environ[database.password_env]
