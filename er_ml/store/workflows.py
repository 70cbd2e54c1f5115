"""The workflows that a store knows."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from er_ml.errors import InputError, NotFound, suggestion
from er_ml.store.database import Store, now
from er_ml.store.snapshot import Snapshot, open_snapshot, settings_text
from er_ml.workflow import Workflow
from er_ml.workflow.loading import read_yaml


@dataclass(frozen=True)
class Entry:
    """A row of the `workflows` table."""

    id: int
    name: str
    former_name: str | None
    file: str | None
    settings: str
    version: int
    current_run: int | None
    delivered_run: int | None
    staged_run: int | None
    created_at: str
    deleted_at: str | None


def entries(store: Store) -> list[Entry]:
    return [Entry(**row) for row in store.rows("select * from workflows order by id")]


def living(store: Store) -> dict[str, Entry]:
    """The workflows that have not been deleted, by name."""
    return {entry.name: entry for entry in entries(store) if not entry.deleted_at}


def entry_of(store: Store, workflow: int) -> Entry:
    return Entry(**store.rows("select * from workflows where id = ?", workflow)[0])


def named(store: Store, name: str) -> Entry:
    """The latest workflow of this name, even a deleted one, whose history can still be read."""
    known = {entry.name: entry for entry in sorted(entries(store), key=lambda e: not e.deleted_at)}
    if name not in known:
        advice = suggestion(name, known) if known else "run it first, or set ER_ML_HOME"
        raise NotFound(f"no workflow called {name!r} has run in {store.home}; {advice}")
    return known[name]


def file_of(store: Store, entry: Entry) -> Path | None:
    """The workflow's file, if it is still there and still bears the name."""
    if entry.file is None or not (path := (store.home / entry.file).resolve()).exists():
        return None
    return path if read_yaml(path).get("name") == entry.name else None


def recognise(store: Store, workflow: Workflow, file: Path | None) -> Entry | None:
    """The entry that holds this workflow's state. Another workflow of the same name is refused."""
    live = living(store)
    if (entry := live.get(workflow.name)) is None:
        for other in live.values():
            if other.former_name == workflow.name and other.file == _relative(store, file):
                raise InputError(
                    f"{workflow.name!r} was renamed; write `name: {other.name}` in the workflow"
                )
        return None
    if file and entry.file == _relative(store, file):
        return entry
    holder = file_of(store, entry)
    unrelated = json.loads(entry.settings)["sources"].keys().isdisjoint(workflow.sources)
    if (file and holder) or (unrelated and (entry.current_run or entry.staged_run)):
        raise InputError(
            f"the name {workflow.name!r} belongs to {holder or 'a workflow with other sources'}, "
            f"whose ids and decisions are in {store.home}; give this workflow another `name`"
        )
    return entry


def enrol(store: Store, workflow: Workflow, file: Path | None, user: str) -> Entry:
    """The workflow's entry, made if this is its first run."""
    with store.writing():
        if entry := recognise(store, workflow, file):
            return entry
        number = store.insert(
            "workflows",
            name=workflow.name,
            file=_relative(store, file),
            settings=settings_text(workflow),
            created_at=now(),
        )
        (store.home / "workflows" / str(number)).mkdir(parents=True, exist_ok=True)
        store.log(number, user, "configuration", "created the workflow")
        return entry_of(store, number)


def note_settings(
    store: Store, entry: Entry, workflow: Workflow, file: Path | None, user: str
) -> Entry:
    """Keep the workflow's latest settings, and log which sections changed."""
    old, new = json.loads(entry.settings), json.loads(settings_text(workflow))
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    place = _relative(store, file) or entry.file
    if not changed and place == entry.file:
        return entry
    with store.writing():
        if changed:
            store.update("workflows", entry.id, settings=json.dumps(new), version=entry.version + 1)
            store.log(entry.id, user, "configuration", f"changed {', '.join(changed)}")
        if place != entry.file:
            store.update("workflows", entry.id, file=place)
            store.log(entry.id, user, "configuration", f"moved the workflow to {file}")
        return entry_of(store, entry.id)


def current_snapshot(store: Store, entry: Entry) -> Snapshot | None:
    return open_snapshot(store, entry.id, entry.current_run) if entry.current_run else None


def _relative(store: Store, file: Path | None) -> str | None:
    return os.path.relpath(file.resolve(), store.home) if file else None
