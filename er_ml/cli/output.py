"""Printing. A user's text is never read as markup or as a terminal's control codes."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any

lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn
lazy from rich.table import Table
lazy from rich.text import Text

MOST_FOLDED, WIDEST_PADDED = 500, 40
"""Folding cells to fit the screen takes about a millisecond a row."""
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
MOMENT = re.compile(r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)\.\d+\+00:00$")


def plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(type(value)) else value


def print_json(document: object, *, indent: int | None = 2) -> None:
    def convert(value: Any) -> Any:
        return asdict(value) if is_dataclass(type(value)) else str(value)

    print(json.dumps(document, indent=indent, default=convert), flush=True)


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
        case list():
            nested = any(isinstance(item, list) for item in value)
            return (" | " if nested else ", ").join(map(cell, value))
    return MOMENT.sub(r"\1 \2", CONTROL.sub(" ", str(value)))


def print_table(rows: Iterable[Any], *columns: str) -> None:
    """Dicts or dataclasses as a table, of all their columns unless some are named."""
    found: list[Mapping[str, object]] = list(map(plain, rows))
    if not found:
        print("None.")
        return
    names = columns or tuple(found[0])
    lines = [list(map(cell, names)), *([cell(row.get(name)) for name in names] for row in found)]
    draw = _folded if len(found) <= MOST_FOLDED else _padded
    print("\n".join(map(str.rstrip, draw(lines))))


def _padded(lines: list[list[str]]) -> Iterator[str]:
    widths = [min(max(map(len, column)), WIDEST_PADDED) for column in zip(*lines, strict=True)]
    return ("  ".join(map(str.ljust, line, widths, strict=True)) for line in lines)


def _folded(lines: list[list[str]]) -> list[str]:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in lines[0]:
        table.add_column(Text(name), overflow="fold")
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    return drawn.get().splitlines()


def show(document: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(document)
    else:
        print(text)


def show_rows(rows: Iterable[Any], as_json: bool, *columns: str) -> None:
    if as_json:
        print_json(list(rows))
    else:
        print_table(rows, *columns)


class Bar:
    """A progress bar on a terminal's standard error, and plain lines on any other."""

    def __init__(self) -> None:
        self._progress = None
        if sys.stderr.isatty():
            columns = (BarColumn(), TimeElapsedColumn(), "{task.description}")
            self._progress = Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self._progress.add_task("Starting", total=1)
            self._progress.start()

    def __call__(self, activity: str, done: float) -> None:
        if self._progress:
            self._progress.start()
            self._progress.update(self._task, description=activity, completed=done)
        else:
            print(f"[{done:4.0%}] {activity}", file=sys.stderr, flush=True)

    def stop(self) -> None:
        if self._progress:
            self._progress.stop()


@contextmanager
def progress_bar() -> Iterator[Bar]:
    bar = Bar()
    try:
        yield bar
    finally:
        bar.stop()
