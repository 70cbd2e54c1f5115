"""Commands of the research bench: init, check, explain, estimate, tune, evaluate and sweep."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import er_ml
from er_ml.cli import options as o
from er_ml.cli.output import cell, progress_bar, show
from er_ml.cli.views import print_answer
from er_ml.errors import InputError

app = typer.Typer()

Record = Annotated[str, Argument(metavar="SOURCE/ID")]
Version = Annotated[str | None, Option(metavar="V", help="A registered model to use.")]
Sample = Annotated[Path | None, Option(metavar="FILE", help="Answers from `label --sample`.")]
ChartFile = Annotated[Path | None, Option(metavar="FILE", help="Write the chart as a web page.")]


def open_bench(workflow: str, **options: Any) -> er_ml.Bench:
    with progress_bar() as bar:
        return er_ml.Bench(workflow, progress=bar, **options)


@app.command()
def init(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it.")] = Path("workflow.yaml"),
    region: Annotated[str | None, Option(metavar="US", help="Default: guessed.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
    as_json: o.Json = False,
) -> None:
    """Write a workflow for some files, with ids and types guessed."""
    workflow = er_ml.init(*files, path=out, region=region, overwrite=overwrite)
    settings = workflow.model_dump(mode="json", exclude_unset=True)
    types = [f"  {name}: {attribute.type}" for name, attribute in workflow.attributes.items()]
    text = [f"Wrote {out}, with these attributes:", *types, f"Next: er-ml check {out}"]
    show({"path": out, "workflow": settings}, as_json, "\n".join(map(cell, text)))


@app.command()
def check(workflow: o.WorkflowArgument, as_json: o.Json = False) -> None:
    """Validate a workflow and profile its data, changing nothing."""
    print_answer(er_ml.check(workflow), as_json)


@app.command()
def explain(
    workflow: o.WorkflowArgument,
    left: Record,
    right: Record,
    chart: ChartFile = None,
    auto: o.Auto = None,
    review: o.Review = None,
    thresholds: o.Thresholds = None,
    model: o.Model = None,
    model_version: Version = None,
    labels: o.Labels = None,
    as_json: o.Json = False,
) -> None:
    """Say why two records did or did not end in one entity."""
    cuts = {"auto": auto, "review": review, "thresholds": thresholds}
    bench = open_bench(workflow, model=model, model_version=model_version, labels=labels, **cuts)
    explanation = bench.explain(left, right)
    if chart and not explanation.chart:
        raise InputError("`technique: rules` has no weights, so no use for --chart")
    if chart and explanation.chart:
        explanation.chart.save(chart)
    print_answer(explanation, as_json)


@app.command()
def estimate(
    workflow: o.WorkflowArgument,
    sample: Sample = None,
    truth: o.Truth = None,
    auto: o.Auto = None,
    review: o.Review = None,
    thresholds: o.Thresholds = None,
    model: o.Model = None,
    model_version: Version = None,
    labels: o.Labels = None,
    as_json: o.Json = False,
) -> None:
    """Estimate precision and recall at some thresholds."""
    cuts = {"auto": auto, "review": review, "thresholds": thresholds}
    bench = open_bench(workflow, model=model, model_version=model_version, labels=labels, **cuts)
    print_answer(bench.estimate(sample, truth=truth), as_json)


@app.command()
def tune(
    workflow: o.WorkflowArgument,
    precision: Annotated[float | None, Option(metavar="P", help="Of automatic merges.")] = None,
    review_budget: Annotated[int | None, Option(metavar="N", help="The most tasks.")] = None,
    false_merge_cost: Annotated[float | None, Option(metavar="COST", help="Per pair.")] = None,
    missed_merge_cost: Annotated[float | None, Option(metavar="COST", help="Per pair.")] = None,
    sample: Sample = None,
    truth: o.Truth = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a thresholds file.")] = None,
    chart: ChartFile = None,
    model: o.Model = None,
    model_version: Version = None,
    labels: o.Labels = None,
    as_json: o.Json = False,
) -> None:
    """Recommend thresholds for a precision, a review budget or the costs of errors."""
    bench = open_bench(workflow, model=model, model_version=model_version, labels=labels)
    advice = bench.tune(
        sample,
        truth=truth,
        precision=precision,
        review_budget=review_budget,
        false_merge_cost=false_merge_cost,
        missed_merge_cost=missed_merge_cost,
    )
    if chart:
        advice.chart.save(chart)
    if out:
        advice.save(out)
    print_answer(advice, as_json)
    if not as_json:
        print(f"Use them with --thresholds {out}" if out else "Add --out FILE to keep them.")


@app.command()
def evaluate(
    workflow: o.WorkflowArgument,
    truth: o.Truth = None,
    labels: o.Labels = None,
    share: Annotated[float, Option(help="Of labelled entities, to hold out.")] = 0.3,
    auto: o.Auto = None,
    review: o.Review = None,
    thresholds: o.Thresholds = None,
    model_version: Version = None,
    as_json: o.Json = False,
) -> None:
    """Score both models against a truth, or else on labels held out by entity."""
    options = {
        "auto": auto,
        "review": review,
        "thresholds": thresholds,
        "model_version": model_version,
    }
    if truth:
        print_answer(open_bench(workflow, labels=labels, **options).evaluate(truth), as_json)
    elif labels:
        print_answer(open_bench(workflow, **options).hold_out(labels, share=share), as_json)
    else:
        raise InputError("there is nothing to score against; give --truth or --labels")


@app.command()
def sweep(file: Annotated[Path, Argument(help="A sweep file.")], as_json: o.Json = False) -> None:
    """Try every combination of some settings, as nested MLflow runs."""
    with progress_bar() as bar:
        swept = er_ml.sweep(file, progress=lambda name, done: bar(cell(name), done))
    print_answer(swept, as_json)
