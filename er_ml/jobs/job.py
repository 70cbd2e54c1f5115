"""What every step of one job works with."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from er_ml.arrays import Ints, numbers
from er_ml.identity.ledger import Decision, Ledger
from er_ml.jobs.journal import Journal
from er_ml.jobs.limits import limited
from er_ml.jobs.options import Options
from er_ml.reporting.tracker import Tracker
from er_ml.store.database import Store, whoever
from er_ml.store.folder import Folder
from er_ml.store.snapshot import Matches, Snapshot, open_matches, run_folder, settings_text
from er_ml.store.workflows import Entry, current_snapshot
from er_ml.workflow import Workflow


@dataclass
class Job:
    store: Store
    workflow: Workflow
    """With the options laid over it."""
    options: Options
    journal: Journal
    pool: ThreadPoolExecutor
    entry: Entry | None = None
    """None for a dry run or an experiment on a workflow that has never run."""
    tracking: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def previous(self) -> Snapshot | None:
        return current_snapshot(self.store, self.entry) if self.entry else None

    @cached_property
    def staged_job(self) -> str | None:
        """`match` or `reset`, if one has run since the last merge."""
        run = self.entry and self.entry.staged_run
        job: str | None = self.store.value("select job from runs where id = ?", run)
        return job

    @property
    def merges_staged(self) -> bool:
        return self.options.job == "merge" and self.staged_job == "match"

    @property
    def user(self) -> str:
        return whoever(self.options.user)

    def reset_rows(self, matches: Matches) -> Ints:
        """The rows that a reset has marked and that this run has not matched again."""
        if self.staged_job != "reset" or matches.run == self.journal.run:
            return np.zeros(0, np.int64)
        rows = matches.rows(numbers(self.staged_folder()["marks"]["key"]))
        return rows[rows >= 0]

    @cached_property
    def latest(self) -> Matches | None:
        """The records as last read, whether or not they were merged."""
        if self.entry and self.entry.staged_run:
            return open_matches(self.store, self.entry.id, self.entry.staged_run)
        return self.published

    @property
    def published(self) -> Matches | None:
        return self.previous.matches if self.previous else None

    @cached_property
    def tracker(self) -> Tracker:
        """Asking for it starts MLflow in the background."""
        return self.tracking.enter_context(Tracker(self.store.home, self.workflow.name))

    def model_version(self, run: int) -> int | None:
        version: int | None = self.store.value("select model_version from runs where id = ?", run)
        return version

    def decisions(self) -> list[Decision]:
        return Ledger(self.store, self.entry.id).in_force() if self.entry else []

    def folder(self, name: str) -> Folder:
        """A new folder of this run's own. That of a run which is not recorded stays in memory."""
        if not (self.entry and self.journal.run):
            return Folder(Path(name))
        folder = Folder(run_folder(self.store, self.entry.id, self.journal.run) / name, self.pool)
        settings = settings_text(self.workflow)
        folder.save("workflow.json", lambda path: path.write_text(settings, encoding="utf-8"))
        return folder

    def staged_folder(self) -> Folder:
        assert self.entry and self.entry.staged_run
        return Folder(run_folder(self.store, self.entry.id, self.entry.staged_run) / "staged")


@contextmanager
def start(store: Store, workflow: Workflow, options: Options) -> Iterator[Job]:
    with limited(workflow.compute) as (compute, deadline), ExitStack() as stack:
        stack.enter_context(store.kept_open())
        # One thread more than cores, because a thread that waits for the disk uses none.
        pool = ThreadPoolExecutor(compute["workers"] + 1)
        stack.callback(pool.shutdown, cancel_futures=True)
        journal = Journal(store, compute, deadline, options.progress)
        job = Job(store, workflow, options, journal, pool)
        stack.enter_context(job.tracking)
        yield job
