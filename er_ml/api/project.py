"""One workflow's lasting state."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import pandas as pd

from er_ml.api.decisions import Decisions
from er_ml.api.entities import Entities
from er_ml.api.history import History
from er_ml.api.jobs import result_of
from er_ml.api.mapping import id_history, record_statuses
from er_ml.api.opening import WorkflowLike, open_handle
from er_ml.api.result import Result, frame
from er_ml.api.tasks import Tasks
from er_ml.api.views import Link, Page
from er_ml.api.winning import winning_reasons
from er_ml.errors import NotFound
from er_ml.jobs import upkeep
from er_ml.jobs.tables import Tables
from er_ml.store.database import Store, home_folder, whoever
from er_ml.store.folder import Folder
from er_ml.store.snapshot import open_snapshot, run_folder
from er_ml.store.workflows import Entry, entries, entry_of
lazy from er_ml.api.comparing import Comparison, compare
lazy from er_ml.api.lookup import Match, look_up, prepare_lookups
lazy from er_ml.jobs.erasing import erase
lazy from er_ml.jobs.exporting import export_model
lazy from er_ml.workflow import Workflow


class Project:
    """The entities, tasks, decisions and history of a workflow that has run.

    `workflow` is its file or its name, and `user` is who acts. It is cheap to make, safe to share
    between threads, and always shows the latest state, even while a run is in progress.
    """

    def __init__(
        self, workflow: WorkflowLike, *, home: str | Path | None = None, user: str | None = None
    ) -> None:
        self._handle = open_handle(workflow, home, whoever(user))
        self.workflow = self._handle.workflow
        self.entities = Entities(self._handle)
        self.tasks = Tasks(self._handle)
        self.decisions = Decisions(self._handle)
        self.history = History(self._handle)

    def lookup(self, record: Mapping[str, object], *, limit: int = 5) -> list[Match]:
        """The entities that a record of attribute values would join, best first."""
        return self.lookup_many([record], limit=limit)[0]

    def lookup_many(
        self, records: Iterable[Mapping[str, object]] | pd.DataFrame, *, limit: int = 5
    ) -> list[list[Match]]:
        """An answer for each record or row, as if it had come alone."""
        return look_up(self._handle, records, limit)

    def prepare_lookups(self) -> None:
        """Index the last run now, which otherwise this process's first lookup does."""
        prepare_lookups(self._handle)

    def compare(self, records: Sequence[str], links: Sequence[Link] = ()) -> Comparison:
        """Which values of these records agree, and the reasons for links between them."""
        return compare(self._handle, records, links)

    def settings_in_force(self) -> Workflow:
        """The settings of the last published run, its options included."""
        with self._handle.viewing() as live:
            return live.snapshot.workflow

    def winning_reasons(self) -> dict[str, int]:
        """How many golden values each strategy settled, of those on which records differ."""
        with self._handle.viewing() as live:
            return winning_reasons(live.snapshot.folder.file("lineage"), live.store.id)

    def results(self, run: int | None = None) -> Result:
        """What the last run published, or an earlier one that is still kept."""
        store, workflow = self._handle.store, self._handle.id
        with self._handle.viewing() as live:
            run = run or live.snapshot.run
        snapshot, row = open_snapshot(store, workflow, run), self.history.run(run)
        sql = "select max(id) from runs where workflow = ? and id < ? and step and status = ?"
        before = store.value(sql, workflow, run, "completed")
        tables = Tables(
            snapshot,
            self._handle.concealed(snapshot),
            store.hash_key,
            lambda: open_snapshot(store, workflow, before) if before else None,
        )
        shared = {
            name: row[name] for name in ("job", "model_version", "counts", "steps", "compute")
        }
        return Result(name=self.workflow.name, run=run, tables=tables, **shared)

    def records(self) -> pd.DataFrame:
        """Every record ever seen, with its entity id and status as they are now."""
        return frame(record_statuses(self._handle.store, self._handle.id))

    def waiting_pairs(self) -> pd.DataFrame:
        """The routed pairs that a `match` job has left for a `merge` job."""
        store, entry = self._handle.store, self._entry
        folder = Folder(run_folder(store, entry.id, entry.staged_run or 0) / "staged")
        if not folder.file("routed").exists():
            raise NotFound(f"no pairs of {entry.name} are waiting for a merge")
        return frame(folder["routed"])

    def id_history(self, name: str | None = None) -> pd.DataFrame:
        """Each stay of a record in an entity: all, or those of one entity id or one record."""
        with self._handle.viewing(even_deleted=True) as live:
            table = id_history(live, name)
        numbered = [column for column in table.column_names if column.endswith(("run", "version"))]
        return frame(table).astype(dict.fromkeys([*numbered, "decision"], "Int64"))

    def export_splink(self, folder: str | Path | None = None) -> Path:
        """Write the model in force, with its term frequencies and records, for stock Splink.

        These hold personal values, so by default they go into the private home folder.
        """
        with self._handle.viewing() as live:
            return export_model(live, folder, concealed=self._handle.concealed(live.snapshot))

    def erase(self, *records: str, out: str | Path | None = None) -> Result:
        """Remove these records' values from everything stored, and keep them out of later runs.

        The outputs are rewritten where the last run put them, or in `out`.
        """
        return result_of(
            erase(self._handle.store, self._entry, list(records), out, self._handle.user)
        )

    def rename(self, name: str) -> None:
        """Ids, decisions and history follow. Write the new name in the workflow file too."""
        upkeep.rename(self._handle.store, self._entry, name, self._handle.user)

    def delete(self) -> None:
        """Drop the stored records and models. Outputs, runs, activity and id history stay."""
        upkeep.delete(self._handle.store, self._entry, self._handle.user)

    @property
    def _entry(self) -> Entry:
        return entry_of(self._handle.store, self._handle.id)


def workflows(*, home: str | Path | None = None) -> Page[dict[str, Any]]:
    """Every workflow that has run, deleted ones too."""
    if not (home_folder(home) / "store.db").exists():
        return Page([], 0)
    store = Store(home)
    found = [
        {
            "name": entry.name,
            "description": json.loads(entry.settings).get("description", ""),
            "file": entry.file and str((store.home / entry.file).resolve()),
            "version": entry.version,
            "current_run": entry.current_run,
            "created_at": entry.created_at,
            "deleted_at": entry.deleted_at,
        }
        for entry in entries(store)
    ]
    return Page(found, len(found))
