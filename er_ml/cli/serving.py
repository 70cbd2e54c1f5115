"""Commands for the web app and its users."""

import sys
from contextlib import suppress
from typing import Annotated

import typer
from typer import Option

from er_ml.cli import options as o
from er_ml.cli.output import print_json, show, show_rows
lazy from er_ml.web.server import Server
lazy from er_ml.web.users import Users

app = typer.Typer()
group = typer.Typer(help="Add, list and remove the web app's users.", no_args_is_help=True)
app.add_typer(group, name="users")


@app.command()
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that browsers reach it by.")
    ] = None,
    mlflow_url: Annotated[
        str, Option(metavar="URL", help="Where runs link to.")
    ] = "http://127.0.0.1:5000",
    as_json: o.Json = False,
) -> None:
    """Start the stewards' web app, and print the address to open."""
    server = Server(host=host, port=port, allowed_hosts=allow_host or (), mlflow_url=mlflow_url)
    if as_json:
        print_json({"url": server.url}, indent=None)
    else:
        print(server.url, flush=True)
    print("Open that address in a browser. Ctrl-C stops the server.", file=sys.stderr)
    with suppress(KeyboardInterrupt):
        server.run()


@group.command()
def add(
    name: str,
    role: Annotated[str, Option(metavar="viewer|steward|engineer|admin")],
    as_json: o.Json = False,
) -> None:
    """Add a user, and print their token. It cannot be shown again."""
    token = Users().add(name, role)
    show({"name": name, "role": role, "token": token}, as_json, token)


@group.command("list")
def list_users(as_json: o.Json = False) -> None:
    """Every user, with their role."""
    show_rows(Users().all(), as_json)


@group.command()
def remove(name: str, as_json: o.Json = False) -> None:
    """Remove a user, whose token stops working at once."""
    Users().remove(name)
    show({"removed": name}, as_json, f"Removed {name}.")
