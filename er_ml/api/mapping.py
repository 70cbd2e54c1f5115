"""The mapping of records to entities: as it is now, and through its whole history."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.api.describing import successors_of
from er_ml.arrays import labelled, numbers, positions, whole
from er_ml.errors import NotFound
from er_ml.identity.backlog import backlog
from er_ml.identity.history import having
from er_ml.identity.ids import ACTIONS, Action, id_number, id_text
from er_ml.identity.live import AMONG, Live, as_json, open_live
from er_ml.jobs.quality import CONFLICT, PENDING, PUBLISHED
from er_ml.jobs.tables import RECORD_STATUSES, plain
from er_ml.sql import query
from er_ml.store.database import Store
from er_ml.store.folder import Folder
from er_ml.store.snapshot import open_matches, run_folder
from er_ml.store.workflows import entry_of

STAYS = """
    with touches as (
        select entity, step, run from events
        union all
        select previous, step, run from events where previous > 0
    ),
    entities as (
        select entity, arg_min(run, step) as created_by,
               arg_max(run, step) filter (where run > 0) as last_run
        from touches group by entity
    ),
    stays as (
        select *, lead("at") over (partition by record order by step) as left_at from events
    )
    select record, entity, previous, action, run, decision,
           left_at is null and action <> $delete as current,
           "at" as created_at, coalesce(left_at, "at") as updated_at,
           nullif(created_by, 0) as created_by_run, last_run
    from stays join entities using (entity)
    where $everything or record = $record or entity = $entity or previous = $entity
    order by step, entity, record
"""


def id_history(live: Live, name: str | None) -> pa.Table:
    """One row for each stay of a record in an entity, and each deletion. Oldest first."""
    matches, tables = live.snapshot.matches, live.events()

    def events_with(wanted: np.ndarray | list[int], *columns: str) -> pa.Table:
        return pa.concat_tables(having(table, wanted, *columns) for table in tables)

    events, record, entity = pa.concat_tables(tables), None, None
    if name:
        if "/" in name:
            [record] = matches.find([name], departed=True)
            own = events_with([record], "record")
        else:
            own = events_with([entity := id_number(name)], "entity", "previous")
            if not len(own):
                successors_of(live, name)
        related = events_with(numbers(own["entity"]), "entity", "previous")
        events = events_with(numbers(related["record"]), "record")
    parameters = {"record": record, "entity": entity, "everything": not name}
    stays = query(STAYS, parameters | {"delete": int(Action.delete)}, events=events)

    def looked_up(table: str, by: str, *columns: str) -> dict[str, pa.Array]:
        sql = f"select id, {', '.join(columns)} from {table} where id {AMONG}"
        rows = live.store.rows(sql, as_json(numbers(stays[by].unique())))
        place = pc.index_in(stays[by], pa.array([row["id"] for row in rows], pa.int32()))
        return {column: pa.array([row[column] for row in rows]).take(place) for column in columns}

    ids, named = numbers(stays["entity"]), matches.names(numbers(stays["record"]))
    distinct, place = np.unique(ids, return_inverse=True)
    run, decision = (pc.if_else(pc.equal(stays[c], 0), None, stays[c]) for c in ("run", "decision"))
    manual = looked_up("decisions", "decision", "action", "user", "comment")
    return pa.table(
        {
            "source": named["source"],
            "record_id": named["record_id"],
            "entity_id": id_text(ids),
            "previous_entity_id": id_text(numbers(stays["previous"])),
            "active": live.active(distinct)[place],
            "current": stays["current"],
            "action": labelled(numbers(stays["action"]), ACTIONS),
            **{c: stays[c].cast(pa.timestamp("ms", "UTC")) for c in ("created_at", "updated_at")},
            "run": run,
            "created_by_run": stays["created_by_run"],
            "last_run": stays["last_run"],
            "workflow": pa.repeat(live.entry.name, len(stays)),
            **looked_up("runs", "run", "workflow_version", "model_version"),
            "decision": decision,
            "decision_action": manual["action"],
            "user": manual["user"],
            "comment": manual["comment"],
        }
    )


def record_statuses(store: Store, workflow: int) -> pa.Table:
    """source, record_id, entity_id and status of every record ever seen."""
    with store.reading():
        if (entry := entry_of(store, workflow)).deleted_at:
            raise NotFound(f"the workflow {entry.name} was deleted")
        live = open_live(store, workflow) if entry.current_run or not entry.staged_run else None
        matches = open_matches(store, workflow, entry.staged_run or entry.current_run or 0)
        entity, status = (
            np.zeros(len(matches.keys), np.int64),
            pa.nulls(len(matches.keys), pa.string()),
        )
        if live:
            snapshot, ids = live.snapshot, live.all_entities()
            stored = numbers(whole(snapshot.folder["entities"]["status"]).indices)
            code = np.r_[stored, PUBLISHED][positions(ids, snapshot.entity_ids)]
            waiting = np.where(backlog(live).pending(ids), PENDING, PUBLISHED)
            code = np.where(code >= CONFLICT, code, waiting)
            rows = snapshot.matches.rows(matches.keys)
            entity = np.append(ids, 0)[rows]
            status = pa.array(RECORD_STATUSES).take(np.r_[code, 0][rows])
    if entry.staged_run:
        marks = Folder(run_folder(store, workflow, entry.staged_run) / "staged")["marks"]
        marked = marks["status"].take(pc.index_in(matches.keys, marks["key"])).cast(pa.string())
        status = pc.coalesce(marked, status)
    names, departed = ["source", "record_id"], matches.folder["departed"]
    present = plain(matches.folder["ids"].select(names))
    present = present.append_column("entity_id", id_text(entity)).append_column("status", status)
    gone = departed.select(names).append_column("status", pa.repeat("deleted", len(departed)))
    return pa.concat_tables([present, gone], promote_options="default")
