"""Running a workflow."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from er_ml.api.opening import WorkflowLike, resolve
from er_ml.api.result import Result
from er_ml.errors import InputError, RunFailed
from er_ml.jobs.options import Confirm, Frames, JobName, Options, TableLike
from er_ml.jobs.outcome import Outcome
from er_ml.jobs.watching import settled_changes
from er_ml.store.database import Store
from er_ml.workflow import Workflow, load_workflow
lazy from er_ml.engines import run_job as run_on_spark
lazy from er_ml.jobs.experiment import run_experiment
lazy from er_ml.jobs.locking import Locked
lazy from er_ml.jobs.running import run_job
lazy from er_ml.sample import write_sample


def run(
    workflow: WorkflowLike,
    *,
    sources: Frames | None = None,
    out: str | Path | None = None,
    job: JobName = "match_and_merge",
    auto: float | str | None = None,
    review: float | str | None = None,
    thresholds: str | Path | None = None,
    model: str | None = None,
    model_version: int | str | None = None,
    retrain: bool = False,
    labels: TableLike | None = None,
    truth: TableLike | None = None,
    incremental: bool = False,
    full: bool = False,
    dry_run: bool = False,
    confirm: Confirm = False,
    engine: str | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    timeout_minutes: float | None = None,
    user: str | None = None,
    progress: Callable[[str, float], None] | None = None,
    home: str | Path | None = None,
) -> Result:
    """Match, merge and publish. The options are those of `er-ml run`, and:

    `sources`: frames that take the place of the sources with their names.
    `confirm`: whether to publish a run that looks like an accident, or a function that is shown
    its preview and answers. Otherwise such a run raises ConfirmationNeeded.
    `progress`: called with what the run is doing and the share of it that is done.
    """
    options = _options(locals())
    settings, file = resolve(workflow, home)
    runner = run_on_spark if (engine or settings.compute.engine) == "spark" else run_job
    return result_of(runner(Store(home), settings, file, options))


def experiment(
    workflow: WorkflowLike | None = None,
    *,
    sources: Frames | None = None,
    out: str | Path | None = None,
    auto: float | str | None = None,
    review: float | str | None = None,
    thresholds: str | Path | None = None,
    model: str | None = None,
    labels: TableLike | None = None,
    truth: TableLike | None = None,
    progress: Callable[[str, float], None] | None = None,
    home: str | Path | None = None,
) -> Result:
    """Train and compare both models, log them to MLflow and register a version.

    It changes neither the published entities nor the model that `run` uses. With no workflow it
    uses the built-in sample and its truth.
    """
    if workflow is None:
        workflow, own_truth = sample(home)
        truth = own_truth if truth is None else truth
    options = _options(locals())
    settings, _ = resolve(workflow, home)
    return result_of(run_experiment(Store(home), settings, options))


def watch(
    workflow: WorkflowLike,
    *,
    quiet_seconds: float = 10,
    out: str | Path | None = None,
    home: str | Path | None = None,
) -> Iterator[Result | Exception]:
    """Run at the start, and whenever the sources have changed and then been still for a while.

    Yields each run's result, or the error that stopped it, and goes on watching.
    """

    def attempt() -> Result | Exception:
        try:
            return run(workflow, out=out, home=home)
        except (InputError, RunFailed, OSError) as error:
            return error

    for _ in settled_changes(resolve(workflow, home)[0], quiet_seconds):
        # The job that holds the lock may have read the sources before this change.
        while isinstance(outcome := attempt(), Locked):
            time.sleep(quiet_seconds)
        yield outcome


def sample(home: str | Path | None) -> tuple[Workflow, Path]:
    """The built-in sample as a workflow called `sample`, and its truth."""
    file = write_sample(Store(home).home / "sample")
    return load_workflow(file).model_copy(update={"name": "sample"}), file.with_name("truth.csv")


def result_of(outcome: Outcome) -> Result:
    journal, found = outcome.journal, dict(vars(outcome))
    del found["journal"]
    return Result(
        run=journal.run or None,
        counts=journal.counts,
        steps=journal.steps,
        compute=journal.compute,
        notes=journal.notes,
        **found,
    )


def _options(arguments: dict[str, Any]) -> Options:
    return Options(**{k: v for k, v in arguments.items() if k in Options.__dataclass_fields__})
