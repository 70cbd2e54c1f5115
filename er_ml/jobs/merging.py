"""The merge step: ids and golden records for a grouping, as a snapshot that is not yet in force."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints, numbers, positions
from er_ml.identity.binding import by_row, decided_rows, pins
from er_ml.identity.history import run_events
from er_ml.identity.ids import Action, IdPlan, plan_ids
from er_ml.jobs.basis import Basis
from er_ml.jobs.grouping import Grouping
from er_ml.jobs.job import Job
from er_ml.jobs.preview import ConfirmationNeeded, Preview, look_ahead
from er_ml.jobs.quality import CONFLICT, PENDING, judge
from er_ml.jobs.rebuilding import can_rebuild, rebuilt
from er_ml.store.folder import Folder
from er_ml.store.snapshot import Matches, Snapshot
from er_ml.survivorship import Golden, survive
from er_ml.workflow import Workflow


@dataclass(frozen=True)
class Plan:
    ids: IdPlan
    previous: Ints
    deleted: tuple[Ints, Ints]
    """The keys that are gone, and their ids."""
    preview: Preview


@dataclass(frozen=True)
class Draft:
    snapshot: Snapshot
    golden: Golden
    events: pa.Table
    """What this run changes."""


def plan_merge(
    workflow: Workflow, last: Snapshot | None, matches: Matches, grouping: Grouping, basis: Basis
) -> Plan:
    previous, gone = basis.ids_in(matches), matches.rows(basis.keys) < 0
    keep_id = workflow.identity.on_change == "keep_id"
    ids = plan_ids(previous, grouping.resolution.entity, matches.keys, keep_id=keep_id)
    tasks = len(grouping.resolution.review["task"].unique())
    preview = look_ahead(ids, basis.entity, previous, gone, last, tasks)
    return Plan(ids, previous, (basis.keys[gone], basis.entity[gone]), preview)


def confirm(job: Job, preview: Preview) -> None:
    answer = job.options.confirm
    if preview.alarms and not (answer(preview) if callable(answer) else answer):
        raise ConfirmationNeeded(preview)


def merge(job: Job, matches: Matches, grouping: Grouping, basis: Basis, plan: Plan) -> Draft:
    job.journal.show("Building golden records")
    run, folder = job.journal.run, job.folder("published")
    entity = plan.ids.entities(job.store.reserve("entity", plan.ids.new_count) if run else 1)
    golden = golden_records(job.workflow, matches, grouping, basis, entity, job.previous)
    events, counts = fill(
        folder,
        job.workflow,
        matches,
        grouping,
        basis,
        plan,
        golden,
        entity,
        run,
        job.reset_rows(matches),
    )
    matches.folder.release("normalised")
    earlier = [job.previous.folder.read("history")] if job.previous and run else []
    folder["history"] = pa.concat_tables([*earlier, basis.moves, events])
    job.journal.count(**counts)
    return Draft(Snapshot(run, basis.step, folder, job.workflow, matches), golden, events)


def golden_records(
    workflow: Workflow,
    matches: Matches,
    grouping: Grouping,
    basis: Basis,
    entity: Ints,
    last: Snapshot | None = None,
) -> Golden:
    gone = {decision.id for decision in grouping.overridden}
    pinning = [d for d in basis.decisions if d.action == "pin" and d.id not in gone]
    rows = decided_rows(pinning, matches)
    pinned = pins(pinning, matches, by_row(rows, entity[rows]))
    if last and grouping.rescored is not None and can_rebuild(last, workflow, matches.records):
        return rebuilt(last, grouping.rescored, matches, entity, pinned)
    return survive(matches.records, matches.folder["normalised"], entity, workflow, pinned)


def fill(
    folder: Folder,
    workflow: Workflow,
    matches: Matches,
    grouping: Grouping,
    basis: Basis,
    plan: Plan,
    golden: Golden,
    entity: Ints,
    run: int,
    reset_rows: Ints,
) -> tuple[pa.Table, dict[str, int]]:
    """Put in a snapshot's tables, all but the history. Also gives the run's events and counts."""
    resolution = grouping.resolution
    events = run_events(
        matches.keys, plan.previous, entity, plan.ids, plan.deleted, run=run, step=basis.step
    )
    confidence = np.asarray(resolution.confidence, np.float32)
    rule = resolution.rule.cast(pa.string()).dictionary_encode()
    folder["state"] = pa.table({"entity": entity, "confidence": confidence, "rule": rule})
    folder["links"], folder["auto"] = grouping.links, resolution.auto
    folder["review"], folder["unaided"] = grouping.doubtful, grouping.unaided
    folder["golden"], folder["lineage"] = golden.values, golden.lineage

    place = positions(entity, golden.entity)
    pending = np.zeros(len(golden.entity), bool)
    for side in ("left", "right"):
        pending[place[numbers(resolution.review[side])]] = True
    pending[place[reset_rows]] = True
    least, size = np.ones(len(pending), np.float32), np.bincount(place).astype(np.int32)
    np.minimum.at(least, place, confidence)
    verdict = judge(golden, matches.records, matches.folder["normalised"], pending, workflow)
    folder["entities"] = pa.table(
        {"entity": golden.entity, "confidence": least, "records": size}
        | dict(zip(verdict.column_names, verdict.columns, strict=True))
    )

    status = numbers(verdict["status"].combine_chunks().indices)
    regrouped = (plan.ids.action != Action.unchanged) & (np.bincount(plan.ids.group) > 1)
    counts = {
        "records": len(entity),
        "entities": len(golden.entity),
        "groups_merged": regrouped.sum(),
        "groups_pending": (status == PENDING).sum(),
        "groups_failed": (status >= CONFLICT).sum(),
        "records_failed": size[status >= CONFLICT].sum(),
        "merges": plan.preview.merges,
        "splits": plan.preview.splits,
        "retired_ids": plan.preview.retired_ids,
    }
    return events, counts
