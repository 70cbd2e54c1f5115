"""Putting a draft in force: in the store, then in the database table, then in the files."""

import json
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from er_ml.arrays import Ints, numbers
from er_ml.identity.ledger import Decision, Ledger
from er_ml.jobs.basis import Basis
from er_ml.jobs.golden_table import GoldenTable
from er_ml.jobs.grouping import Grouping
from er_ml.jobs.job import Job
from er_ml.jobs.labels import read_truth
from er_ml.jobs.merging import Draft
from er_ml.jobs.models import Choice
from er_ml.jobs.output_folder import OutputFolder
from er_ml.jobs.outputs import Writing
from er_ml.jobs.search import search_index
from er_ml.jobs.tables import Tables
from er_ml.reporting import Summary, summarise
from er_ml.reporting.summary import model_charts

MODEL_CHARTS = "model_charts.json"


class Overtaken(Exception):
    """A steward has decided on an entity that the run changes, after the run read the decisions."""


def golden_table(job: Job) -> GoldenTable | None:
    if job.entry and (target := job.workflow.output.database):
        return GoldenTable(target, job.workflow, f"{job.store.id}/{job.entry.id}")
    return None


def summary_of(job: Job, draft: Draft, grouping: Grouping, choice: Choice | None) -> Summary:
    records = draft.snapshot.matches.records
    truth = read_truth(job.options.truth, records)
    summary = summarise(
        job.workflow, records, grouping.links, grouping.resolution, draft.golden, truth=truth
    )
    if choice is None:
        return summary
    drawn = _model_charts(job, choice)
    draft.snapshot.folder.save(MODEL_CHARTS, lambda path: path.write_text(json.dumps(drawn)))
    return replace(summary, charts=summary.charts | drawn)


def _model_charts(job: Job, choice: Choice) -> dict[str, Any]:
    """Drawing them loads LightGBM and parses all of Splink's SQL, so a kept model keeps them."""
    if (last := job.previous) and last.workflow.matching.model == job.workflow.matching.model:
        file = last.folder.path / MODEL_CHARTS
        if job.model_version(last.run) == choice.version and file.exists():
            return dict(json.loads(file.read_text()))
    return model_charts(choice.model, job.workflow)


def finish_logging(job: Job, choice: Choice | None, **logged: Any) -> None:
    """Wait for MLflow, so that a failure there stops the run before anything is published."""
    if choice and choice.is_being_logged:
        job.tracker.log(**logged)
        choice.wait()
    job.tracking.close()


def facts(job: Job, choice: Choice | None) -> dict[str, str]:
    known = {"Run": job.journal.run, "Model version": choice and choice.version}
    return {name: str(value) for name, value in known.items() if value}


def publish(
    job: Job,
    out: OutputFolder,
    tables: Tables,
    draft: Draft,
    grouping: Grouping,
    basis: Basis,
    choice: Choice | None,
    withdrawn: Ints,
) -> Summary:
    snapshot = draft.snapshot
    job.journal.show("Writing the results")
    with ExitStack() as stack:
        staged = stack.enter_context(out.staging())
        job.journal.step("index")
        _ = tables.golden, tables.mapping
        writing = stack.enter_context(Writing(job, tables, staged))
        snapshot.folder["search"] = search_index(tables.values)
        change = tables.changes["change"].cast("string")
        created, retired = (
            pc.sum(pc.equal(change, c)).as_py() or 0 for c in ("created", "retired")
        )
        job.journal.count(index_added=len(change) - retired, index_removed=len(change) - created)

        job.journal.step("publish")
        summary = summary_of(job, draft, grouping, choice)
        finish_logging(job, choice, metrics=summary.metrics, charts=summary.charts)
        writing.finish(summary, facts(job, choice))
        snapshot.matches.folder.flush()
        snapshot.folder.flush()
        table = golden_table(job)
        commit_table = stack.enter_context(table.updating(tables, withdrawn)) if table else None
        job.journal.deadline.check()
        # The store goes first: an id must be safe there before anyone can have seen it.
        _commit(job, draft, grouping, basis, choice)
        if commit_table:
            commit_table()
        out.switch(snapshot.run)
    return summary


def _commit(
    job: Job, draft: Draft, grouping: Grouping, basis: Basis, choice: Choice | None
) -> None:
    assert job.entry
    store, snapshot, ledger = job.store, draft.snapshot, Ledger(job.store, job.entry.id)
    with store.writing():
        late = ledger.where("step > ?", basis.step)
        judged = np.isin(basis.keys, [key for decision in late for key in decision.records])
        for column in ("entity", "previous"):
            if np.isin(basis.entity[judged], numbers(draft.events[column])).any():
                raise Overtaken
        if {d.id for d in late} & {d.id for d in grouping.overridden}:
            raise Overtaken
        matches_run = snapshot.matches.run
        put_in_force(job, basis.step, basis.decisions, grouping.overridden, matches_run, choice)


def put_in_force(
    job: Job,
    step: int,
    decisions: list[Decision],
    overridden: list[Decision],
    matches_run: int,
    choice: Choice | None,
) -> None:
    """Make the run the current one. Call it inside the store's transaction."""
    assert job.entry
    store, run = job.store, job.journal.run
    job.journal.deadline.lift()
    for decision in decisions:
        sql = "update decisions set stale = ?1 where id = ?2 and stale <> ?1"
        store.rows(sql, decision.stale, decision.id)
    for decision in overridden:
        store.update("decisions", decision.id, status="overridden", step=step)
        store.log(job.entry.id, job.user, "decision", f"run {run} overrode {decision}")
    store.rows("delete from moves where workflow = ? and step < ?", job.entry.id, step)
    job.journal.save(step=step, matches_run=matches_run, **model_columns(choice))
    waiting = None if matches_run == run or job.merges_staged else job.entry.staged_run
    store.update("workflows", job.entry.id, current_run=run, staged_run=waiting)


def model_columns(choice: Choice | None) -> dict[str, object]:
    return {"model_version": choice.version, "mlflow_run": choice.mlflow_run} if choice else {}
