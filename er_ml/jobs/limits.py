"""The workers, memory and time that a run may use."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from er_ml.errors import RunFailed
from er_ml.sql import database
from er_ml.workflow.compute import Compute


class Deadline:
    """Checked between steps. In the main thread an alarm also interrupts a step."""

    def __init__(self, minutes: float) -> None:
        self._minutes = minutes
        self._end = time.monotonic() + minutes * 60
        self._alarm = ExitStack()
        self._interrupted = False

    def arm(self) -> None:
        in_main = threading.current_thread() is threading.main_thread()
        for stop in (signal.SIGINT, signal.SIGTERM):
            if in_main and signal.getsignal(stop) is signal.default_int_handler:
                signal.signal(stop, self._interrupt)
                self._alarm.callback(signal.signal, stop, signal.default_int_handler)
        if in_main and signal.getitimer(signal.ITIMER_REAL)[0] == 0:
            earlier = signal.signal(signal.SIGALRM, lambda *_: self.check())
            self._alarm.callback(signal.signal, signal.SIGALRM, earlier)
            self._alarm.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, self._minutes * 60)

    def _interrupt(self, *_: object) -> None:
        # Some libraries swallow the exception, so every later check raises it again.
        self._interrupted = True
        raise KeyboardInterrupt

    def check(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
        if time.monotonic() >= self._end:
            raise RunFailed(f"the run passed its timeout of {self._minutes:g} minutes")

    def lift(self) -> None:
        """Once a run starts to publish, stopping it would only do harm."""
        self._alarm.close()
        self._end = float("inf")


@contextmanager
def limited(compute: Compute) -> Iterator[tuple[dict[str, Any], Deadline]]:
    """Apply the limits, and give them as they are in force."""
    with ExitStack() as restore:
        cursor = restore.enter_context(database().cursor())
        if compute.workers:
            restore.callback(pa.set_cpu_count, pa.cpu_count())
            restore.callback(cursor.execute, "reset threads")
            pa.set_cpu_count(compute.workers)
            cursor.execute(f"set threads = {compute.workers:d}")
        if compute.memory:
            restore.callback(cursor.execute, "reset memory_limit")
            cursor.execute(f"set memory_limit = '{compute.memory:d}B'")
        own_limit = cursor.execute("select current_setting('memory_limit')").fetchall()[0][0]
        memory = compute.memory.human_readable(decimal=True) if compute.memory else own_limit
        used = compute.model_dump() | {"workers": pa.cpu_count(), "memory": memory}
        deadline = Deadline(compute.timeout_minutes)
        restore.callback(deadline.lift)
        try:
            deadline.arm()
            yield used, deadline
        except duckdb.OutOfMemoryException, MemoryError:
            raise RunFailed(f"the run ran out of memory, with a limit of {memory}") from None
        except Exception:
            # A library that the alarm interrupts may report that in its own words.
            deadline.check()
            raise
