"""Waiting for source files to change, and then to stop changing."""

import time
from collections.abc import Iterator
from pathlib import Path

from er_ml.errors import InputError
from er_ml.sources import source_files
from er_ml.workflow import Workflow

Look = list[tuple[Path, int, int]]


def settled_changes(workflow: Workflow, quiet_seconds: float) -> Iterator[None]:
    """Yields at the start and after each change, once the files have been still for a while.

    It asks for sizes and times, because network drives send no notifications.
    """
    paths = [source.path for source in workflow.sources.values() if source.path]
    if workflow.cadence != "automatic":
        raise InputError(f"watching needs `cadence: automatic`, not {workflow.cadence}")
    if not paths:
        raise InputError("watching needs a source with a `path`")
    if quiet_seconds <= 0:
        raise InputError(f"the quiet time should be above 0 seconds, not {quiet_seconds:g}")
    handled, seen, since = None, _look(paths), time.monotonic()
    while True:
        time.sleep(min(quiet_seconds / 4, 1))
        if (found := _look(paths)) != seen:
            seen, since = found, time.monotonic()
        elif seen not in (None, handled) and time.monotonic() - since >= quiet_seconds:
            handled = seen
            yield


def _look(paths: list[Path]) -> Look | None:
    """None while a file is missing, as it may be in the middle of an export."""
    try:
        found = {file: file.stat() for path in paths for file in source_files(path)}
    except InputError, OSError:
        return None
    return [(file, stat.st_size, stat.st_mtime_ns) for file, stat in found.items()]
