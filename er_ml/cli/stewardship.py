"""Commands for stewards: decisions and tasks."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import er_ml
from er_ml.cli import options as o
from er_ml.cli.output import cell, print_json, print_table, show, show_rows
from er_ml.errors import InputError
lazy from er_ml.api.views import Decision

app = typer.Typer()
tasks = typer.Typer(help="List, answer, export and import review tasks.", no_args_is_help=True)
app.add_typer(tasks, name="tasks")

Comment = Annotated[str | None, Option(help="Why.")]
Overridable = Annotated[bool, Option("--overridable", help="Let a later run overrule this.")]
Number = Annotated[int, Argument(metavar="DECISION", min=1, max=2**31)]
TaskId = Annotated[str, Argument(metavar="TASK")]


@app.command()
def decide(
    workflow: o.WorkflowArgument,
    action: Literal["same", "different", "merge", "split", "create", "rearrange", "pin"],
    names: Annotated[list[str], Argument(metavar="NAME...", help="Records (crm/1) or ids (E5).")],
    comment: Comment = None,
    overridable: Overridable = False,
    user: o.User = None,
    as_json: o.Json = False,
) -> None:
    """Record a decision.

    \b
    same crm/1 web/7            different crm/1 web/7
    merge E5 E9                 create crm/1 crm/2
    split E5 [crm/1 + web/7]    rearrange crm/1 E9 + web/7
    pin E5 email=ann@example.com
    """
    decisions = er_ml.Project(workflow, user=user).decisions
    terms: dict[str, Any] = {"comment": comment, "overridable": overridable}
    if action == "pin":
        if len(names) != 2 or "=" not in names[1]:
            raise InputError("a pin needs an entity and FIELD=VALUE")
        field, _, value = names[1].partition("=")
        made = decisions.pin(names[0], field, value, **terms)
    elif action == "split":
        made = decisions.split(names[0], _groups(names[1:]), **terms)
    elif action == "rearrange":
        made = decisions.rearrange(_groups(names), **terms)
    else:
        made = getattr(decisions, action)(*names, **terms)
    _show_decision(made, as_json)


@app.command()
def undo(
    workflow: o.WorkflowArgument, decision: Number, user: o.User = None, as_json: o.Json = False
) -> None:
    """Take a decision back."""
    _show_decision(er_ml.Project(workflow, user=user).decisions.undo(decision), as_json)


@app.command()
def approve(
    workflow: o.WorkflowArgument, decision: Number, user: o.User = None, as_json: o.Json = False
) -> None:
    """Put someone else's pending decision in force."""
    _show_decision(er_ml.Project(workflow, user=user).decisions.approve(decision), as_json)


@app.command()
def reject(
    workflow: o.WorkflowArgument, decision: Number, user: o.User = None, as_json: o.Json = False
) -> None:
    """Turn a pending decision down."""
    _show_decision(er_ml.Project(workflow, user=user).decisions.reject(decision), as_json)


@app.command()
def decisions(
    workflow: o.WorkflowArgument,
    status: Annotated[str | None, Option(help="Such as pending or approved.")] = None,
    offset: o.Offset = 0,
    limit: o.Limit = 50,
    as_json: o.Json = False,
) -> None:
    """List decisions, newest first."""
    page = er_ml.Project(workflow).decisions.page(status=status, offset=offset, limit=limit)
    show_rows(page, as_json, "id", "action", "status", "groups", "user", "at", "comment")


@tasks.command("list")
def list_tasks(
    workflow: o.WorkflowArgument,
    source: Annotated[str | None, Option(help="Only tasks with a pair in this source.")] = None,
    rule: Annotated[str | None, Option(help="Only tasks that this rule raised.")] = None,
    offset: o.Offset = 0,
    limit: o.Limit = 50,
    as_json: o.Json = False,
) -> None:
    """The open tasks, those that would join most records first."""
    page = er_ml.Project(workflow).tasks.page(source=source, rule=rule, offset=offset, limit=limit)
    show_rows(page, as_json)


@tasks.command("show")
def show_task(workflow: o.WorkflowArgument, task_id: TaskId, as_json: o.Json = False) -> None:
    """A task's records, and why they may match."""
    project = er_ml.Project(workflow)
    task = project.tasks.get(task_id)
    if as_json:
        print_json(task)
        return
    print_table(
        {"entity": e.id, "record": r.label} | r.values for e in task.entities for r in e.records
    )
    print()
    print_table(task.pairs)
    print()
    labels = [record.label for entity in task.entities for record in entity.records]
    for pair, reason in zip(task.pairs, project.compare(labels, task.pairs).reasons, strict=True):
        print(cell(f"{pair.left} and {pair.right}: {reason.sentence}"))


@tasks.command()
def answer(
    workflow: o.WorkflowArgument,
    task_id: TaskId,
    answer: Annotated[list[str], Argument(help="same, different, or groups: E1 E2 + E3.")],
    comment: Comment = None,
    overridable: Overridable = False,
    user: o.User = None,
    as_json: o.Json = False,
) -> None:
    """Answer a task."""
    made = er_ml.Project(workflow, user=user).tasks.answer(
        task_id,
        answer[0] if len(answer) == 1 else _groups(answer),
        comment=comment,
        overridable=overridable,
    )
    _show_decision(made, as_json)


@tasks.command()
def export(workflow: o.WorkflowArgument, file: Path, as_json: o.Json = False) -> None:
    """Write the open tasks to an xlsx or CSV file."""
    count = er_ml.Project(workflow).tasks.export(file)
    advice = "Fill in `answer` (same or different) or, on each row of a task, `group`."
    show({"tasks": count, "file": file}, as_json, f"Wrote {count:,} tasks to {file}. {advice}")


@tasks.command("import")
def import_answers(
    workflow: o.WorkflowArgument, file: Path, user: o.User = None, as_json: o.Json = False
) -> None:
    """Record the answers in such a file."""
    found = er_ml.Project(workflow, user=user).tasks.import_answers(file)
    skipped = [f"Skipped: {reason}." for reason in found.skipped.values()]
    show(found, as_json, "\n".join([f"Recorded {len(found.decisions):,} decisions.", *skipped]))


def _groups(names: list[str]) -> list[list[str]]:
    return [list(group) for is_plus, group in groupby(names, "+".__eq__) if not is_plus]


def _show_decision(decision: Decision, as_json: bool) -> None:
    state = "in force" if decision.status == "approved" else decision.status
    text = f"Decision {decision.id} is {state}. Its records are in {cell(decision.entities)}."
    show(decision, as_json, text)
