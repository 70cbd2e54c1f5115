"""The home folder and its SQLite database."""

import getpass
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from er_ml.errors import InputError
from er_ml.store.disk import sync
from er_ml.store.locks import hold

FORMAT = 1
PATIENCE_SECONDS = 600


def home_folder(home: str | Path | None = None) -> Path:
    return Path(home or os.environ.get("ER_ML_HOME") or ".er_ml").expanduser().resolve()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def whoever(user: str | None) -> str:
    """The user named, or else the one who is logged in."""
    try:
        return user or getpass.getuser()
    except KeyError, OSError:  # Containers often run as a user with no name.
        return "unknown"


class Store:
    """One home folder, made on first use. Safe to share between threads."""

    def __init__(self, home: str | Path | None = None) -> None:
        self.home = home_folder(home)
        self._file = self.home / "store.db"
        self._open = threading.local()
        if not self._file.exists():
            self._create()
        if (found := self.value("pragma user_version")) > FORMAT:
            raise InputError(
                f"the store in {self.home} has format {found}, and this er_ml reads up to "
                f"format {FORMAT}; upgrade er_ml"
            )
        self.id: str = self.value("select id from store")

    def _create(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        # A folder that holds other things may be shared, so there only our own are made private.
        if not any(self.home.iterdir()):
            self.home.chmod(0o700)
        (self.home / "workflows").mkdir(mode=0o700, exist_ok=True)
        with hold(self.home / "store.lock", seconds=PATIENCE_SECONDS):
            if self._file.exists():
                return
            key = self.home / "hash.key"
            if not key.exists() or not key.read_text():
                key.touch(mode=0o600)
                key.write_text(secrets.token_hex(32))
                sync(key)
            # Built aside and then renamed, so that nobody ever opens half a store.
            draft = self.home / "store.draft"
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            schema = Path(__file__).with_name("schema.sql").read_text()
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(
                    f"begin; {schema} pragma user_version = {FORMAT}; commit;"
                    "pragma journal_mode = wal;"
                )
            draft.replace(self._file)

    @cached_property
    def hash_key(self) -> bytes:
        return (os.environ.get("ER_ML_HASH_KEY") or (self.home / "hash.key").read_text()).encode()

    @contextmanager
    def _connection(self, begin: str | None = None) -> Iterator[sqlite3.Connection]:
        """The connection of this thread's open transaction, or else a new one."""
        if (connection := getattr(self._open, "connection", None)) is not None:
            yield connection
            return
        connection = sqlite3.connect(self._file, timeout=PATIENCE_SECONDS, isolation_level=None)
        with self._naming_disk_faults(), closing(connection):
            connection.row_factory = sqlite3.Row
            connection.execute("pragma secure_delete = on")
            if begin:
                connection.execute(begin)
            self._open.connection, self._open.begin = connection, begin
            try:
                yield connection
                connection.commit()
            finally:
                self._open.connection = self._open.begin = None

    @contextmanager
    def _naming_disk_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(("SQLITE_IOERR", "SQLITE_FULL")):
                raise OSError(f"cannot write {self._file} ({error}); is the disk full?") from error
            raise

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For many writes in a row: SQLite syncs the file whenever its last connection closes."""
        with closing(sqlite3.connect(self._file, timeout=PATIENCE_SECONDS)) as idle:
            with self._naming_disk_faults():
                idle.execute("pragma user_version").fetchall()
            yield

    @property
    def is_writing(self) -> bool:
        return getattr(self._open, "begin", None) == "begin immediate"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction for all this thread does inside. A nested one joins the outer."""
        with self._connection("begin immediate"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view for all this thread reads inside. It never waits for a writer."""
        with self._connection("begin"):
            yield

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._connection() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first cell of the result, or None if it has no rows."""
        found = self.rows(sql, *parameters)
        return found[0][0] if found else None

    def insert(self, table: str, **columns: object) -> int:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        with self.writing():
            self.rows(f"insert into {table} ({names}) values ({marks})", *columns.values())
            return int(self.value("select last_insert_rowid()"))

    def insert_many(self, table: str, rows: list[tuple[object, ...]]) -> None:
        if rows:
            with self._connection("begin immediate") as connection:
                marks = ", ".join("?" * len(rows[0]))
                connection.executemany(f"insert into {table} values ({marks})", rows)

    def update(self, table: str, id: int, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self.rows(f"update {table} set {assignments} where id = ?", *columns.values(), id)

    def reserve(self, counter: str, count: int = 1) -> int:
        """The first of `count` numbers that nobody else will ever get."""
        with self.writing():
            last: int = self.value("select value from counters where name = ?", counter)
            self.rows("update counters set value = ? where name = ?", last + count, counter)
        return last + 1

    def log(self, workflow: int, user: str, kind: str, detail: str) -> None:
        self.insert("activity", workflow=workflow, at=now(), user=user, kind=kind, detail=detail)
