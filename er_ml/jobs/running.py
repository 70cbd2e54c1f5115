"""A run from lock to release."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from er_ml.errors import InputError
from er_ml.jobs.basis import Basis, take_basis
from er_ml.jobs.concluding import conclude, outcome_of
from er_ml.jobs.grouping import Grouping, as_they_stand, pair_counts, without_tasks
from er_ml.jobs.job import Job, start
from er_ml.jobs.labels import read_truth
from er_ml.jobs.locking import exclusive
from er_ml.jobs.models import stored_model
from er_ml.jobs.options import Options, settings_for
from er_ml.jobs.outcome import Outcome
from er_ml.jobs.output_folder import OutputFolder
from er_ml.jobs.outputs import output_folder
from er_ml.jobs.pruning import prune
from er_ml.jobs.publishing import finish_logging, golden_table, model_columns
from er_ml.jobs.regrouping import regroup
from er_ml.jobs.scoring import Scored, match, rebuilt, reopen, require_same_inputs
from er_ml.jobs.staging import reset, stage
from er_ml.jobs.untouched import earlier_of
from er_ml.reporting import measure
from er_ml.store.database import Store
from er_ml.store.workflows import enrol, entry_of, note_settings, recognise
from er_ml.workflow import Workflow


def run_job(store: Store, workflow: Workflow, file: Path | None, options: Options) -> Outcome:
    with start(store, settings_for(workflow, options), options) as job:
        if options.dry_run:
            job.entry = recognise(store, workflow, file)
            return _JOBS[options.job](job)
        with recorded(job, workflow, file, options.job):
            return _JOBS[options.job](job)


@contextmanager
def recorded(job: Job, workflow: Workflow, file: Path | None, kind: str) -> Iterator[None]:
    """Hold the workflow's lock, and keep the history true whatever happens."""
    store, journal = job.store, job.journal
    journal.step("lock")
    entry = enrol(store, workflow, file, job.user)
    with exclusive(store, entry):
        job.entry = note_settings(store, entry_of(store, entry.id), workflow, file, job.user)
        journal.record(job.entry, kind, job.user)
        failure = None
        try:
            yield
            journal.step("release")
        except BaseException as error:
            failure = error
            raise
        finally:
            journal.deadline.lift()
            job.pool.shutdown(cancel_futures=True)
            if failure:
                # First, because on a full disk the history cannot be written until there is room.
                prune(store, entry.id, workflow.history.keep_runs)
            journal.finish(failure)
        prune(store, entry.id, workflow.history.keep_runs)


def destination(job: Job) -> OutputFolder | None:
    """Where the job will publish, checked before any work is spent."""
    out = output_folder(job)
    if job.options.dry_run:
        return None
    job.journal.save(out=str(out.path))
    if table := golden_table(job):
        table.check()
    return out


def _group(job: Job, scored: Scored, basis: Basis, *, overriding: bool = True) -> Grouping:
    job.journal.show("Routing")
    grouping = regroup(scored, basis, earlier_of(job, scored.choice), overriding=overriding)
    return replace(grouping, rescored=scored.rescored)


def _match_and_merge(job: Job) -> Outcome:
    out = destination(job)
    scored = match(job)
    if out and scored.choice and not job.previous:
        # A first run needs no confirmation, so MLflow can get on with it already.
        scored.choice.register(job, scored.matches.records)
    matches, choice = scored.matches, scored.choice
    # Grouping is the last use of all that matching derived, so nothing else may hold on to it.
    waiting = [scored]
    del scored

    def grouped(basis: Basis) -> Grouping:
        return _group(job, waiting.pop() if waiting else rebuilt(job, matches, choice), basis)

    return conclude(job, out, matches, choice, grouped)


def _match(job: Job) -> Outcome:
    scored = match(job)
    matches, choice = scored.matches, scored.choice
    if choice:
        choice.register(job, matches.records)
    job.journal.step("group_tasks")
    grouping = _group(job, scored, take_basis(job, matches))
    job.journal.count(**pair_counts(grouping))
    truth = read_truth(job.options.truth, matches.records)
    metrics = measure(grouping.links, grouping.resolution, truth)
    finish_logging(job, choice, metrics=metrics)
    stage(job, matches, grouping, **model_columns(choice))
    return outcome_of(job, choice, metrics=metrics)


def _merge(job: Job) -> Outcome:
    matches = job.latest if job.merges_staged else job.published
    if matches is None:
        raise InputError(
            f"{job.workflow.name} has no matched pairs to merge; run `--job match` first"
        )
    out, scored = destination(job), reopen(job, matches)

    def grouped(basis: Basis) -> Grouping:
        grouping = _group(job, scored, basis, overriding=job.merges_staged)
        return without_tasks(grouping) if job.staged_job == "reset" else grouping

    return conclude(job, out, matches, scored.choice, grouped)


def _survivorship(job: Job) -> Outcome:
    if job.previous is None:
        raise InputError(
            f"{job.workflow.name} has published no entities to apply survivorship to; run it first"
        )
    matches = job.previous.matches
    require_same_inputs(job, matches)
    out, choice = destination(job), stored_model(job, matches)
    return conclude(job, out, matches, choice, lambda basis: as_they_stand(job, basis))


def _reset(job: Job) -> Outcome:
    reset(job)
    return outcome_of(job, None)


_JOBS = {
    "match_and_merge": _match_and_merge,
    "match": _match,
    "merge": _merge,
    "survivorship": _survivorship,
    "reset": _reset,
}
