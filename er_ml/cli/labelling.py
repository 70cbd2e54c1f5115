"""Labelling in a terminal."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from er_ml.cli import options as o
from er_ml.cli.output import cell, show
from er_ml.cli.research import Version, open_bench
lazy from er_ml.research.answers import can_be_learnt
lazy from er_ml.research.labelling import Labeller, Question

app = typer.Typer()

KEYS = {"s": "same", "d": "different", "u": "unsure"}
PROMPT = "[s]ame  [d]ifferent  [u]nsure  [z] undo  [q]uit"


@app.command()
def label(
    workflow: o.WorkflowArgument,
    file: Annotated[Path, Argument(help="Where the answers are kept. It is added to.")],
    sample: Annotated[
        bool, Option("--sample", help="Ask about a random sample, for `estimate` and `tune`.")
    ] = False,
    count: Annotated[
        int | None, Option(min=1, help="How many pairs. Default: 100, or 300 in a sample.")
    ] = None,
    model_version: Version = None,
    labels: o.Labels = None,
    as_json: o.Json = False,
) -> None:
    """Label the pairs that would teach the model most, or a sample to measure it by."""
    bench = open_bench(workflow, labels=labels, model_version=model_version)
    # Each sitting starts from a model that has learnt the answers so far.
    if not (sample or labels) and can_be_learnt(file):
        bench = bench.learn(file)
    if sample:
        labeller = bench.label_sample(file, size=count or 300)
    else:
        labeller = bench.label(file, count=count or 100)
    _ask(labeller)
    given = Counter(labeller.answers)
    use = f"estimate {workflow} --sample" if sample else f"run {workflow} --labels"
    text = f"Saved {given.total()} answers in {file}. Next: er-ml {use} {file}"
    show({"file": file} | {answer: given[answer] for answer in KEYS.values()}, as_json, cell(text))


def _ask(labeller: Labeller) -> None:
    console = Console(stderr=True, markup=False, highlight=False)
    while True:
        done = len(labeller.answers)
        if question := labeller.question:
            console.print(
                f"\nPair {done + 1} of {labeller.total}", _table(question), PROMPT, sep="\n"
            )
        else:
            console.print("\nThat was the last pair.  [z] undo  [q]uit")
        while (key := _key()) not in ("z", "q", *(KEYS if question else ())):
            pass
        if key == "q":
            return
        if key == "z":
            labeller.undo()
        else:
            labeller.answer(KEYS[key])


def _key() -> str:
    """One key of a terminal, or one character of a pipe. The end of input quits."""
    try:
        return (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower() or "q"
    except EOFError, KeyboardInterrupt:
        return "q"


def _table(question: Question) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("", "", question.left, question.right):
        table.add_column(Text(cell(heading)), overflow="fold")
    for name, *sides in question.rows:
        # The sign marks a difference where there is no colour.
        sign = "≠" * any(differs for side in sides for _, differs in side)
        values = (
            Text.assemble(*((cell(text), "black on yellow" * differs) for text, differs in side))
            for side in sides
        )
        table.add_row(Text(cell(name), "dim"), sign, *values)
    return table
