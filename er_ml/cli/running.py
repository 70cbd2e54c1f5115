"""Commands that match: run, train, demo and watch, and those about their models."""

import sys
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

import er_ml
from er_ml.cli import options as o
from er_ml.cli.output import print_json, print_table, progress_bar, show
from er_ml.cli.summary import print_result
lazy from er_ml.api.jobs import sample
lazy from er_ml.cli.lean import prepare_for_run
lazy from er_ml.jobs.options import JobName
lazy from er_ml.jobs.preview import Preview
lazy from er_ml.reporting import open_ui, tracking_uri
lazy from er_ml.store.database import home_folder

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    workflow: o.WorkflowArgument,
    out: o.Out = None,
    auto: o.Auto = None,
    review: o.Review = None,
    thresholds: o.Thresholds = None,
    model: o.Model = None,
    labels: o.Labels = None,
    truth: o.Truth = None,
    model_version: Annotated[
        str | None, Option(metavar="V", help="A registered model: number, alias or latest.")
    ] = None,
    retrain: Annotated[bool, Option("--retrain", help="Train a new model.")] = False,
    incremental: Annotated[bool, Option("--incremental", help="Score only what changed.")] = False,
    full: Annotated[bool, Option("--full", help="Score everything, whatever the cadence.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would change.")] = False,
    yes: Annotated[bool, Option("--yes", help="Publish even a very large change.")] = False,
    job: Annotated[
        str, Option(metavar="match|merge|survivorship|reset", help="Do one part only.")
    ] = "match_and_merge",
    engine: Annotated[
        str | None, Option(metavar="duckdb|spark", help="What does the work.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Cores to use.")] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="DuckDB's limit: 8GB.")] = None,
    timeout_minutes: Annotated[float | None, Option(metavar="M", help="Fail after this.")] = None,
    user: o.User = None,
    as_json: o.Json = False,
) -> None:
    """Match, merge and publish."""
    if context.obj:
        prepare_for_run(workflow, retrain=retrain, named_model=bool(model_version), engine=engine)
    with progress_bar() as bar:

        def ask(preview: Preview) -> bool:
            bar.stop()
            question = f"Careful: {' and '.join(preview.alarms)}.\nThis gives {preview}.\nPublish?"
            return sys.stdin.isatty() and typer.confirm(question, err=True)

        result = er_ml.run(
            workflow,
            out=out,
            job=cast("JobName", job),
            auto=auto,
            review=review,
            thresholds=thresholds,
            model=model,
            model_version=model_version,
            retrain=retrain,
            labels=labels,
            truth=truth,
            incremental=incremental,
            full=full,
            dry_run=dry_run,
            confirm=yes or ask,
            engine=engine,
            workers=workers,
            memory=memory,
            timeout_minutes=timeout_minutes,
            user=user,
            progress=bar,
        )
    print_result(result, as_json)


@app.command()
def train(
    workflow: Annotated[str | None, Argument(help="Default: the built-in sample.")] = None,
    out: o.Out = None,
    auto: o.Auto = None,
    review: o.Review = None,
    thresholds: o.Thresholds = None,
    model: o.Model = None,
    labels: o.Labels = None,
    truth: o.Truth = None,
    as_json: o.Json = False,
) -> None:
    """Train and compare both models in MLflow, publishing nothing."""
    with progress_bar() as bar:
        result = er_ml.experiment(
            workflow,
            out=out,
            auto=auto,
            review=review,
            thresholds=thresholds,
            model=model,
            labels=labels,
            truth=truth,
            progress=bar,
        )
    print_result(result, as_json)


@app.command()
def demo(out: o.Out = None, as_json: o.Json = False) -> None:
    """Train on the built-in sample, run it, and show some golden records."""
    with progress_bar() as bar:
        workflow, truth = sample(None)
        result = er_ml.run(workflow, out=out, truth=truth, progress=bar)
    if not as_json:
        entities, shown = er_ml.Project(workflow).entities, list(workflow.attributes)[:6]
        largest = list(map(entities.get, result.mapping["entity_id"].value_counts().index[:8]))
        print("These records are one customer:\n")
        print_table(({"record": r.label} | r.values for r in largest[0].records), "record", *shown)
        print("\nGolden records, with that customer first:\n")
        print_table(({"entity_id": e.id} | e.values for e in largest), "entity_id", *shown)
        print()
    print_result(result, as_json)


@app.command()
def watch(
    workflow: o.WorkflowArgument,
    out: o.Out = None,
    quiet_seconds: Annotated[float, Option(help="How long the files must be still.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each run.")] = False,
) -> None:
    """Run whenever a source has changed and stopped changing."""
    for outcome in er_ml.watch(workflow, quiet_seconds=quiet_seconds, out=out):
        if as_json:
            failed = isinstance(outcome, Exception)
            print_json({"error": outcome} if failed else outcome.to_dict(), indent=None)  # type: ignore[union-attr]
        elif isinstance(outcome, Exception):
            print(f"Error: {outcome}", file=sys.stderr)
        else:
            print_result(outcome, as_json=False)
            sys.stdout.flush()


@app.command()
def mlflow(port: Annotated[int, Option(min=1, max=65535)] = 5000, as_json: o.Json = False) -> None:
    """Open MLflow's UI on this home folder's experiments and models."""
    home, url = home_folder(), f"http://127.0.0.1:{port}"
    show({"url": url, "store": tracking_uri(home)}, as_json, f"{url} shows {tracking_uri(home)}")
    sys.stdout.flush()
    open_ui(home, port=port)


@app.command("export-splink")
def export_splink(
    workflow: o.WorkflowArgument,
    folder: Annotated[Path | None, Argument(help="Default: inside the home folder.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write the model in force for stock Splink to load."""
    path = er_ml.Project(workflow).export_splink(folder)
    show({"folder": path}, as_json, f"Wrote {path}, which holds personal values.")
