"""An experiment: both models side by side, logged to MLflow. It publishes nothing."""

from er_ml.errors import InputError
from er_ml.jobs.basis import take_basis
from er_ml.jobs.grouping import group, pair_counts
from er_ml.jobs.hints import HINTS
from er_ml.jobs.intake import take_in
from er_ml.jobs.job import Job, start
from er_ml.jobs.labels import read_truth
from er_ml.jobs.merging import merge, plan_merge
from er_ml.jobs.models import new_model
from er_ml.jobs.options import Options, settings_for
from er_ml.jobs.outcome import Outcome
from er_ml.jobs.outputs import Writing, output_folder
from er_ml.jobs.publishing import facts, finish_logging, summary_of
from er_ml.jobs.scoring import Scored
from er_ml.jobs.tables import Tables
from er_ml.matching import prepare
from er_ml.reporting import measure
from er_ml.store.database import PATIENCE_SECONDS, Store
from er_ml.store.locks import hold
from er_ml.store.workflows import living
from er_ml.workflow import Workflow

MODELS = ("splink", "lightgbm")


def run_experiment(store: Store, workflow: Workflow, options: Options) -> Outcome:
    if workflow.matching.technique == "rules":
        raise InputError("`technique: rules` has no model to train; try `er-ml run --dry-run`")
    unnamed = workflow.matching.model_copy(update={"model_version": None})
    workflow = settings_for(workflow.model_copy(update={"matching": unnamed}), options)
    with start(store, workflow, options) as job:
        # Variants of a workflow share its name, and with it the decisions and the erased records.
        job.entry = living(store).get(workflow.name)
        return _experiment(job)


def _experiment(job: Job) -> Outcome:
    out, _ = output_folder(job, experiment=True), job.tracker
    job.journal.step("match")
    matches = take_in(job).keep(job)
    truth = read_truth(job.options.truth, matches.records)
    job.journal.show("Normalising")
    data = prepare(matches.records, job.workflow)
    matches.folder["normalised"], matches.folder["hints"] = data.normalised, HINTS.empty_table()
    choice, matches.folder["pairs"] = new_model(job, data, matches)
    choice.register(job, matches.records)

    # The models are compared unaided, and the entities get ids of their own, from E1.
    job.journal.step("group_tasks")
    job.journal.show("Routing")
    job.entry = job.previous = None
    basis, groupings = take_basis(job, matches), {}
    for model in MODELS:
        matching = job.workflow.matching.model_copy(update={"model": model})
        variant = data.with_workflow(job.workflow.model_copy(update={"matching": matching}))
        groupings[model] = group(Scored(matches, variant, choice), basis, None, overriding=True)
    comparison = {model: measure(g.links, g.resolution, truth) for model, g in groupings.items()}
    grouping = groupings[job.workflow.matching.model]
    job.journal.count(**pair_counts(grouping))
    job.journal.step("merge")
    plan = plan_merge(job.workflow, None, matches, grouping, basis)
    draft = merge(job, matches, grouping, basis, plan)

    job.journal.step("publish")
    job.journal.show("Writing the results")
    tables = Tables(draft.snapshot, job.workflow.output.concealed, job.store.hash_key)
    job.store.rows("insert or ignore into experiments values (?, ?)", out.name, str(out.path))
    with (
        hold(job.store.home / "experiments.lock", seconds=PATIENCE_SECONDS),
        out.staging() as staged,
        Writing(job, tables, staged) as writing,
    ):
        summary = summary_of(job, draft, grouping, choice)
        each = {f"{m}.{name}": value for m in MODELS for name, value in comparison[m].items()}
        finish_logging(job, choice, metrics=summary.metrics | each, charts=summary.charts)
        writing.finish(summary, facts(job, choice))
        out.switch(0)
    job.journal.finish()
    return Outcome(
        name=job.workflow.name,
        job="experiment",
        journal=job.journal,
        out=out.path,
        tables=tables,
        model_version=choice.version,
        metrics=summary.metrics,
        comparison=comparison,
    )
