"""The command that asks whether a record is known."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import er_ml
from er_ml.cli import options as o
from er_ml.cli.output import plain, print_json, print_table, show, show_rows
from er_ml.errors import InputError
lazy from er_ml.sources import read_table

COLUMNS = ("entity_id", "probability", "route", "record", "reasons")

app = typer.Typer()


@app.command()
def lookup(
    workflow: o.WorkflowArgument,
    values: Annotated[list[str] | None, Argument(metavar="ATTRIBUTE=VALUE...")] = None,
    batch: Annotated[
        Path | None, Option(metavar="FILE", help="Look up each row, by its attributes.")
    ] = None,
    limit: Annotated[int, Option(help="How many entities for each record.")] = 5,
    as_json: o.Json = False,
) -> None:
    """The entities that best match a record. It changes nothing."""
    if bool(values) == bool(batch):
        raise InputError("give either values, such as first_name=Ann, or --batch FILE")
    project = er_ml.Project(workflow)
    if batch is None:
        if found := project.lookup(_record(values or []), limit=limit):
            show_rows(found, as_json, *COLUMNS)
        else:
            show(found, as_json, "No entity resembles this record.")
        return
    answers = project.lookup_many(read_table(batch).to_pandas(), limit=limit)
    if as_json:
        print_json(answers)
    else:
        numbered = enumerate(([*map(plain, found)] or [{}] for found in answers), start=1)
        rows = ({"row": n} | match for n, found in numbered for match in found)
        print_table(rows, "row", *COLUMNS)


def _record(values: list[str]) -> dict[str, str]:
    record: dict[str, str] = {}
    for text in values:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{text!r:.60} should be ATTRIBUTE=VALUE, such as first_name=Ann")
        if name in record:
            raise InputError(f"{name!r:.60} is given twice")
        record[name] = value
    return record
