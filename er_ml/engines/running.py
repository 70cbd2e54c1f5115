"""The steps of a run on Spark, as the driver takes them."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from er_ml.engines.cluster import Cluster
from er_ml.engines.components import find_components
from er_ml.engines.counting import count_frequencies, find_lookalikes
from er_ml.engines.intake import take_in
from er_ml.engines.pairing import block, score
from er_ml.engines.presenting import present
from er_ml.engines.publishing import publish
from er_ml.engines.reading import read
from er_ml.engines.refusals import refuse_unsupported
from er_ml.engines.resolving import resolve
from er_ml.engines.rules import connect_by_rules
from er_ml.engines.session import require_spark, session
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import FREQUENCIES, Spread
from er_ml.engines.terms import Terms
from er_ml.engines.training import new_model, trained_on
from er_ml.identity.deciding import decisions_lock
from er_ml.jobs.concluding import outcome_of
from er_ml.jobs.job import Job, start
from er_ml.jobs.merging import confirm
from er_ml.jobs.models import Choice, existing_model
from er_ml.jobs.options import Options, settings_for
from er_ml.jobs.outcome import Outcome
from er_ml.jobs.output_folder import OutputFolder
from er_ml.jobs.publishing import Overtaken
from er_ml.jobs.running import destination, recorded
from er_ml.jobs.scoring import can_continue
from er_ml.jobs.tables import Tables
from er_ml.store.database import PATIENCE_SECONDS, Store
from er_ml.store.folder import Folder
from er_ml.store.locks import hold
from er_ml.store.snapshot import open_snapshot, run_folder
from er_ml.store.workflows import recognise
from er_ml.workflow import Workflow


def run_job(store: Store, workflow: Workflow, file: Path | None, options: Options) -> Outcome:
    require_spark()
    with start(store, settings_for(workflow, options), options) as job:
        if options.dry_run:
            job.entry = recognise(store, workflow, file)
            return _run(job)
        with recorded(job, workflow, file, options.job):
            return _run(job)


def _run(job: Job) -> Outcome:
    refuse_unsupported(job)
    out, compute = destination(job), job.workflow.compute
    job.journal.step("start")
    with _shelf(job) as shelf, session(job.workflow.name, compute.workers) as spark:
        cluster = Cluster(spark, shelf, compute)
        job.journal.step("read")
        job.journal.show("Reading the sources")
        layout = read(job, cluster)
        cluster = replace(cluster, parts=len(layout.cuts) + 1)
        job.journal.step("normalise")
        spread, choice = take_in(job, cluster, layout), None
        if job.workflow.matching.technique == "ml":
            choice = _match(job, cluster, spread)
        job.journal.step("rules")
        spread = connect_by_rules(cluster, spread)
        try:
            return _conclude(job, cluster, spread, choice, out)
        except Overtaken:
            assert job.entry
            for name in ("matched", "published"):
                shutil.rmtree(run_folder(job.store, job.entry.id, job.journal.run) / name)
            with hold(decisions_lock(job.store, job.entry.id), seconds=PATIENCE_SECONDS):
                return _conclude(job, cluster, spread, choice, out)


@contextmanager
def _shelf(job: Job) -> Iterator[Shelf]:
    """In the run's own folder, so that what a killed run leaves is pruned with it."""
    home = job.store.home
    if job.entry and job.journal.run:
        home = run_folder(job.store, job.entry.id, job.journal.run)
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="spark-", dir=home, ignore_cleanup_errors=True) as path:
        yield Shelf(Path(path).absolute())


def _match(job: Job, cluster: Cluster, spread: Spread) -> Choice:
    if job.workflow.cadence != "manual" and not job.options.full:
        job.journal.notes.append("Matched in full, as Spark always does.")
    choice = existing_model(job, spread.count, incremental=False)
    earlier = _pairs_to_continue(job, choice)
    if choice is None and not job.options.dry_run:
        _ = job.tracker
    job.journal.step("count")
    find_lookalikes(cluster, spread)
    count_frequencies(cluster, spread, earlier.path / FREQUENCIES if earlier else None)
    if choice is None:
        job.journal.step("train")
        choice = new_model(job, cluster, spread)
    job.journal.step("block")
    job.journal.show("Scoring pairs")
    block(cluster, spread, choice.model, earlier)
    job.journal.step("score")
    score(cluster, spread, choice.model)
    return choice


def _pairs_to_continue(job: Job, choice: Choice | None) -> Folder | None:
    """The last run's, if it scored them as this one will."""
    if not (choice and job.published and can_continue(job.published, job.workflow)):
        return None
    version = job.model_version(job.published.run)
    return Folder(job.published.folder.path) if choice.version == version else None


def _conclude(
    job: Job, cluster: Cluster, spread: Spread, choice: Choice | None, out: OutputFolder | None
) -> Outcome:
    journal, store = job.journal, job.store
    journal.step("split")
    journal.show("Routing")
    terms = find_components(cluster, spread, Terms.take(job, choice), store)
    journal.step("merge")
    journal.show("Building golden records")
    found = resolve(cluster, spread, terms)
    journal.count(**found.counts["pairs"], **found.counts["merges"])
    note = "Rule {} passed over {:,} records whose {} a crowd shares."
    crowds = [note.format(rule, n, what) for (rule, what), n in found.counts["crowds"].items()]
    journal.notes += [line for line in crowds if line not in journal.notes]
    if out is None:
        journal.finish()
        return outcome_of(job, choice, preview=found.preview, metrics=found.metrics)
    confirm(job, found.preview)
    if choice and choice.version is None:
        choice.register(job, trained_on(cluster.shelf))

    journal.step("index")
    journal.show("Writing the results")
    first_id = store.reserve("entity", found.counts["ids"]["new"])
    changes = present(cluster, spread, terms, first_id, store.hash_key)
    journal.count(
        index_added=changes["created"] + changes["updated"],
        index_removed=changes["retired"] + changes["updated"],
    )
    journal.step("publish")
    publish(job, cluster, out, terms, found, choice)
    assert job.entry
    snapshot = open_snapshot(store, job.entry.id, terms.run)
    tables = Tables(
        snapshot, job.workflow.output.concealed, store.hash_key, lambda: terms.delivered
    )
    return outcome_of(
        job, choice, out=out.path, tables=tables, preview=found.preview, metrics=found.metrics
    )
