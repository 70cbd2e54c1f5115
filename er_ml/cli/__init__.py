"""The `er-ml` program. Each module here holds one group of commands in its `app`.

They import the library lazily, so that `--help` is instant.
"""

import logging
import signal
import sqlite3
import sys

import typer

from er_ml.cli import (
    entities,
    history,
    labelling,
    lookup,
    models,
    research,
    running,
    serving,
    stewardship,
    workflows,
)
from er_ml.cli.output import print_json
from er_ml.errors import InputError, RunFailed

GROUPS = (
    running,
    research,
    labelling,
    models,
    stewardship,
    entities,
    lookup,
    serving,
    history,
    workflows,
)

# Typer's own tracebacks would print local variables, and with them people's records.
app = typer.Typer(
    help="Entity resolution with no labels and no tuning: messy records in, golden records out.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in GROUPS:
    app.add_typer(group.app)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 for wrong input or configuration, and with 1 if a run fails otherwise."""
    own_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    logging.basicConfig(format="Warning: %(message)s")
    # With JupyterLab installed, Altair's import would spend a second on this grammar for URLs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # A scheduler's stop signal ends a run as cleanly as Ctrl-C does.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(arguments, prog_name="er-ml", obj=own_process)
    except (InputError, RunFailed, OSError, sqlite3.OperationalError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if "--json" in arguments:
            print_json({"error": str(error)})
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        signal.signal(signal.SIGTERM, earlier)
