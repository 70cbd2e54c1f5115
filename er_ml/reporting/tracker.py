"""Experiments and model versions in MLflow.

MLflow runs in a child process. Its start-up then overlaps the matching, and its
global state never touches that of a notebook which uses MLflow itself.
"""

import json
import math
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self
lazy from importlib.metadata import version

from er_ml import mlflow_child
from er_ml.errors import InputError
from er_ml.reporting.location import locate, masked
lazy from er_ml.matching import Model
lazy from er_ml.reporting.inputs import input_parameters, shared_settings
lazy from er_ml.reporting.page import charts_page
lazy from er_ml.sources import Records
lazy from er_ml.workflow import Workflow

MAX_NAME, MAX_VALUE = 250, 6000


@dataclass(frozen=True)
class ModelVersion:
    number: int
    aliases: list[str]
    run_id: str
    created: str
    metrics: dict[str, float]


class Tracker:
    """The experiment and the registered model of one name. Use it in a `with` block.

    Logging does not wait. A failure is raised by the next call, or on leaving the block.
    """

    def __init__(self, home: Path, name: str) -> None:
        self._location = locate(home)
        self._resources = ExitStack()
        self._scratch = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._location.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {error.filename}: {error.strerror}") from None
        child = mlflow_child.take()
        self._process, self._errors = child.process, self._resources.enter_context(child.log)
        self._queue = ThreadPoolExecutor(1)
        self._failure: BaseException | None = None
        self._used = False
        where = {"uri": self._location.uri, "folder": str(self._location.folder)}
        opening = partial(self._call, "open", name=name, **where)
        self._opened = self._queue.submit(self._attempt, opening)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # With nothing logged yet, and nothing worth logging, there is no reason to wait for MLflow.
        abandoned = not self._used or (kind is not None and not self._opened.done())
        if abandoned:
            self._process.kill()
        self._queue.shutdown()
        with self._resources, suppress(BrokenPipeError):
            self._process.communicate()
        if self._failure and kind is None and not abandoned:
            raise self._failure

    @contextmanager
    def run(self, name: str) -> Iterator[None]:
        """An MLflow run, nested if another is open."""
        self._later(lambda: self._call("start_run", name=name))
        status = "FAILED"
        try:
            yield
            status = "FINISHED"
        finally:
            self._queue.submit(self._end_run, status)

    def log(
        self,
        *,
        parameters: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        charts: Mapping[str, dict[str, Any]] | None = None,
    ) -> None:
        """Add to the open run. Charts are Vega-Lite specifications, by name."""
        given = dict(parameters or {}), dict(metrics or {}), dict(charts or {})
        self._later(lambda: self._log(given[0], given[1], _chart_files(given[2])))

    def log_inputs(self, workflow: Workflow, records: Records) -> None:
        """Add the settings and a fingerprint of the records to the open run."""
        files = {"workflow.json": json.dumps(shared_settings(workflow), indent=2)}
        self._later(lambda: self._log(input_parameters(workflow, records), {}, files))

    def register(self, model: Model, workflow: Workflow) -> Future[ModelVersion]:
        """Make the model the next version, and add its parameters to the open run."""
        self.log(parameters=model.parameters)
        return self._later(lambda: self._register(model, workflow))

    def versions(self) -> list[ModelVersion]:
        """Oldest first."""
        return [ModelVersion(**found) for found in self._now("versions")]

    def fetch(self, version: str | int, folder: Path) -> ModelVersion:
        """Copy a version, given by number, alias or `latest`, to a folder for `Model.load`."""
        return ModelVersion(
            **self._now("fetch", wanted=str(version), folder=str(folder.absolute()))
        )

    def set_alias(self, alias: str, version: str | int) -> ModelVersion:
        if not re.search("[A-Za-z]", alias):
            raise InputError(
                f"the alias {alias!r} needs a letter, to tell it from a version number"
            )
        return ModelVersion(**self._now("set_alias", alias=alias, wanted=str(version)))

    def promote(self, version: str | int) -> ModelVersion:
        """Give a version the alias `champion`, remembering which had it before."""
        return ModelVersion(**self._now("promote", wanted=str(version)))

    def roll_back(self) -> ModelVersion:
        return ModelVersion(**self._now("roll_back"))

    def _log(
        self, parameters: Mapping[str, object], metrics: Mapping[str, float], files: dict[str, str]
    ) -> None:
        self._call(
            "log",
            parameters={
                _allowed(name): str(value)[:MAX_VALUE]
                for name, value in parameters.items()
                if value is not None
            },
            metrics={
                _allowed(name): float(value)
                for name, value in metrics.items()
                if math.isfinite(value)
            },
            files=files,
        )

    def _register(self, model: Model, workflow: Workflow) -> ModelVersion:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        files = {"model": folder / "model", "settings": folder / "workflow.json"}
        files["model"].mkdir()
        model.save(files["model"])
        files["settings"].write_text(json.dumps(shared_settings(workflow)), encoding="utf-8")
        artifacts = {name: str(path) for name, path in files.items()}
        requirement = f"er-ml=={version('er-ml')}"
        return ModelVersion(**self._call("register", artifacts=artifacts, requirement=requirement))

    def _end_run(self, status: str) -> None:
        try:
            self._call("end_run", status="FAILED" if self._failure else status)
        except InputError as error:
            self._failure = self._failure or error

    def _later[T](self, work: Callable[[], T]) -> Future[T]:
        self._used = True
        if self._failure:
            raise self._failure
        return self._queue.submit(self._attempt, work)

    def _attempt[T](self, work: Callable[[], T]) -> T:
        """Work that nobody waits for. After one failure the rest fails alike, and at once."""
        if self._failure:
            raise self._failure
        try:
            return work()
        except Exception as error:
            self._failure = error
            raise

    def _now(self, method: str, **arguments: object) -> Any:
        self._later(lambda: None).result()
        return self._queue.submit(self._call, method, **arguments).result()

    def _call(self, method: str, **arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if line := self._process.stdout.readline():
            reply = json.loads(line)
        else:
            self._errors.seek(0)
            reply = {"error": f"its process stopped\n{self._errors.read()[-2000:]}"}
        if "error" in reply:
            advice = " cannot be opened (see MLFLOW_TRACKING_URI)" if method == "open" else ""
            raise InputError(f"MLflow at {self._location}{advice}: {masked(reply['error'])}")
        return reply["result"]


def _allowed(name: str) -> str:
    """A parameter's or metric's name, without the punctuation that MLflow refuses."""
    return re.sub(r"[^\w. -]|^\.|\.(?=\.)", "_", name)[:MAX_NAME]


def _chart_files(charts: dict[str, dict[str, Any]]) -> dict[str, str]:
    if not charts:
        return {}
    specifications = {f"charts/{_allowed(name)}.json": json.dumps(c) for name, c in charts.items()}
    return specifications | {"charts.html": charts_page(charts)}
