"""A run's steps, times and counts, and its row in the history."""

import json
import os
import socket
import sqlite3
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from er_ml.errors import InputError, RunFailed
from er_ml.jobs.limits import Deadline
from er_ml.store.database import Store, now
from er_ml.store.workflows import Entry

PROGRESS = {
    "Reading the sources": 0.02,
    "Normalising": 0.1,
    "Training the models": 0.25,
    "Scoring pairs": 0.25,
    "Routing": 0.6,
    "Building golden records": 0.75,
    "Writing the results": 0.85,
}


class Journal:
    """Kept in memory, and in the store too once the run is `record`ed."""

    def __init__(
        self,
        store: Store,
        compute: dict[str, Any],
        deadline: Deadline,
        progress: Callable[[str, float], None] | None,
    ) -> None:
        self.run = 0
        self.compute = compute
        self.deadline = deadline
        self.steps: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self._store = store
        self._progress = progress
        self._since = time.perf_counter()

    @property
    def counts(self) -> dict[str, int]:
        return {name: count for step in self.steps for name, count in step["counts"].items()}

    def record(self, entry: Entry, job: str, user: str) -> None:
        with self._store.writing():
            self.run = self._store.insert(
                "runs",
                workflow=entry.id,
                workflow_version=entry.version,
                job=job,
                started_at=now(),
                user=user,
                process=f"process {os.getpid()} on {socket.gethostname()}",
                compute=json.dumps(self.compute),
            )
            self._store.log(entry.id, user, "run", f"started run {self.run} ({job})")

    def step(self, name: str) -> None:
        """End the step in progress and begin the next."""
        self.deadline.check()
        self._end_step()
        self.steps.append({"name": name, "started_at": now(), "seconds": None, "counts": {}})
        self.save()

    def count(self, **counts: Any) -> None:
        self.steps[-1]["counts"].update({name: int(count) for name, count in counts.items()})

    def show(self, activity: str) -> None:
        self.deadline.check()
        # A heap of Arrow's own would keep what the last stage freed from NumPy and DuckDB.
        if (pool := pa.default_memory_pool()).backend_name != "system":
            pool.release_unused()
        if self._progress:
            self._progress(activity, PROGRESS[activity])

    def save(self, **columns: object) -> None:
        if self.run:
            texts = {"steps": json.dumps(self.steps), "counts": json.dumps(self.counts)}
            self._store.update("runs", self.run, **texts, **columns)

    def finish(self, error: BaseException | None = None) -> None:
        self._end_step()
        if self.run:
            with self._store.writing():
                self.save()
                close_run(self._store, self.run, _described(error) if error else None)

    def _end_step(self) -> None:
        if self.steps and self.steps[-1]["seconds"] is None:
            self.steps[-1]["seconds"] = round(time.perf_counter() - self._since, 3)
        self._since = time.perf_counter()


def close_run(store: Store, run: int, error: str | None) -> None:
    with store.writing():
        sql = "select workflow, user, step from runs where id = ? and status = 'running'"
        for workflow, user, step in store.rows(sql, run):
            if error and step:
                error += "; its entities are in force, and the next run will write their files"
            status = "failed" if error else "completed"
            store.update("runs", run, status=status, finished_at=now(), error=error)
            store.log(
                workflow, user, "run", f"run {run} {status}" + (f": {error}" if error else "")
            )
            if step and not error:
                store.update("workflows", workflow, delivered_run=run)


def _described(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted"
    # Another library's message might quote a hidden value.
    safe = isinstance(error, InputError | RunFailed | OSError | sqlite3.OperationalError)
    return str(error) if safe else f"an unexpected {type(error).__name__}"
