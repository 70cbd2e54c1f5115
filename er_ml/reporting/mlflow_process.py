"""The program behind a Tracker: it opens the store, then answers one JSON request a line.

It runs as a script and imports nothing from er_ml, so that it starts as early as it can.
"""

import gc
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

lazy import mlflow
lazy from filelock import FileLock
lazy from mlflow.artifacts import download_artifacts
lazy from mlflow.db import upgrade
lazy from mlflow.entities import Metric, Param
lazy from mlflow.entities.model_registry import ModelVersion
lazy from mlflow.exceptions import MlflowException
lazy from mlflow.utils import environment

SQLITE = "sqlite:///"
CHAMPION, FORMER = "champion", "former_champions"
ENTRY_SCRIPT = Path(__file__).with_name("mlflow_model.py")
EMPTY_STORE = Path(__file__).with_name("mlflow_store.sql")
# MLflow imports these if it can, for features that are not used here.
UNUSED = ("git", "IPython", "matplotlib", "polars", "pyspark", "scipy", "sklearn")


class Session:
    """An experiment and the registered model of the same name."""

    def __init__(self) -> None:
        self.runs: list[str] = []

    def open(self, name: str, uri: str, folder: str) -> None:
        os.chdir(folder)
        mlflow.set_tracking_uri(uri)
        if uri.startswith(SQLITE):
            _create_whole(Path(uri.removeprefix(SQLITE)))
        self.name = name
        self.is_server = uri.startswith(("http", "databricks"))
        # MLflow's own patience would take minutes to report a server that is not there.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
        with _default_variable("MLFLOW_HTTP_REQUEST_TIMEOUT", "3"):
            self.client = mlflow.MlflowClient()
            self.experiment = self.client.get_experiment_by_name(name)

    def start_run(self, name: str) -> None:
        if self.experiment is None:
            artifacts = None if self.is_server else Path("artifacts").absolute().as_uri()
            with _unless_it_exists():
                self.client.create_experiment(self.name, artifacts)
            self.experiment = self.client.get_experiment_by_name(self.name)
        assert self.experiment is not None
        tags = {"mlflow.parentRunId": self.runs[-1]} if self.runs else {}
        tags |= {"mlflow.source.name": "er-ml", "mlflow.source.type": "LOCAL"}
        run = self.client.create_run(self.experiment.experiment_id, tags=tags, run_name=name)
        self.runs.append(run.info.run_id)

    def end_run(self, status: str) -> None:
        self.client.set_terminated(self.runs.pop(), status)

    def log(
        self, parameters: dict[str, str], metrics: dict[str, float], files: dict[str, str]
    ) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            self.runs[-1],
            metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
            params=[Param(key, value) for key, value in parameters.items()],
        )
        for path, text in files.items():
            self.client.log_text(self.runs[-1], text, path)

    def register(self, artifacts: dict[str, str], requirement: str) -> dict[str, Any]:
        # Logging a model needs MLflow's notion of an active run, and leaving that ends the run.
        with mlflow.start_run(self.runs[-1]) as run:
            logged = mlflow.pyfunc.log_model(
                name="matcher",
                python_model=str(ENTRY_SCRIPT),
                artifacts=artifacts,
                pip_requirements=[requirement],
                registered_model_name=self.name,
            )
        number = logged.registered_model_version
        self.client.update_run(self.runs[-1], "RUNNING", f"{run.info.run_name} v{number}")
        return self._describe(self.client.get_model_version(self.name, str(number)))

    def versions(self) -> list[dict[str, Any]]:
        return [self._describe(version) for version in self._all_versions()]

    def fetch(self, wanted: str, folder: str) -> dict[str, Any]:
        version = self._find(wanted)
        with tempfile.TemporaryDirectory() as scratch:
            root = download_artifacts(f"models:/{self.name}/{version.version}", dst_path=scratch)
            shutil.copytree(Path(root, "artifacts", "model"), folder, dirs_exist_ok=True)
        return self._describe(version)

    def set_alias(self, alias: str, wanted: str) -> dict[str, Any]:
        version = self._find(wanted)
        self.client.set_registered_model_alias(self.name, alias, version.version)
        return self._describe(version)

    def promote(self, wanted: str) -> dict[str, Any]:
        number, reigning = str(self._find(wanted).version), self._aliases().get(CHAMPION)
        if reigning not in (None, number):
            self._set_former([*self._former(), str(reigning)])
        return self.set_alias(CHAMPION, number)

    def roll_back(self) -> dict[str, Any]:
        kept = {str(version.version) for version in self._all_versions()}
        former = [number for number in self._former() if number in kept] if kept else []
        if not former:
            raise LookupError(f"{self.name!r} has no earlier {CHAMPION} to go back to")
        restored = self.set_alias(CHAMPION, former[-1])
        self._set_former(former[:-1])
        return restored

    def _former(self) -> list[str]:
        """The versions that were champion, oldest first."""
        listed: str = self.client.get_registered_model(self.name).tags.get(FORMER, "")
        return listed.split()

    def _set_former(self, numbers: list[str]) -> None:
        self.client.set_registered_model_tag(self.name, FORMER, " ".join(numbers[-100:]))

    def _all_versions(self) -> list[ModelVersion]:
        found = mlflow.search_model_versions(filter_string=f"name = '{self.name}'")
        return sorted(found, key=lambda version: int(version.version))

    def _aliases(self) -> dict[str, str]:
        aliases = self.client.get_registered_model(self.name).aliases
        return {alias: str(number) for alias, number in aliases.items()}

    def _find(self, wanted: str) -> ModelVersion:
        known = {str(version.version): version for version in self._all_versions()}
        if not known:
            raise LookupError(f"{self.name!r} has no model versions yet; train one first")
        names = self._aliases() | {"latest": list(known)[-1]}
        if (number := names.get(wanted, wanted)) not in known:
            choices = ", ".join([*list(known)[-10:], *names])
            raise LookupError(
                f"{self.name!r} has no model version {wanted!r}; choose from {choices}"
            )
        return known[number]

    def _describe(self, version: ModelVersion) -> dict[str, Any]:
        created = datetime.fromtimestamp(version.creation_timestamp / 1000, UTC)
        return {
            "number": int(version.version),
            "aliases": sorted(a for a, n in self._aliases().items() if n == str(version.version)),
            "run_id": version.run_id,
            "created": created.isoformat(timespec="seconds"),
            "metrics": self.client.get_run(version.run_id).data.metrics if version.run_id else {},
        }


def _create_whole(database: Path) -> None:
    """Build a new store under another name: MLflow cannot recover from a kill or a race midway."""
    if database.exists():
        return
    with FileLock(f"{database}.lock"):
        if not database.exists():
            draft = Path(f"{database}.new")
            draft.unlink(missing_ok=True)
            # Migrating from nothing takes two seconds, so only later migrations are run.
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(EMPTY_STORE.read_text(encoding="utf-8"))
            upgrade.main([f"{SQLITE}{draft}"], standalone_mode=False)
            draft.rename(database)


@contextmanager
def _default_variable(name: str, value: str) -> Iterator[None]:
    given = name in os.environ
    os.environ.setdefault(name, value)
    yield
    if not given:
        del os.environ[name]


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _load_mlflow() -> None:
    # Collecting while MLflow loads finds nothing, and takes a third of the start-up time.
    gc.disable()
    sys.modules.update(dict.fromkeys(UNUSED))  # type: ignore[arg-type]
    # This reads the files of every installed package, for a warning that nobody would see.
    vars(environment)["warn_dependency_requirement_mismatches"] = lambda _: None


def main() -> None:
    # MLflow prints, so replies get a stream of their own.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    _load_mlflow()
    session = Session()
    try:
        for line in sys.stdin:
            method, arguments = json.loads(line)
            try:
                reply = {"result": getattr(session, method)(**arguments)}
            except Exception as error:
                reply = {"error": str(error)}
            if not gc.isenabled():
                gc.freeze()
                gc.enable()
            print(json.dumps(reply), file=replies)
    finally:
        # Runs are left open only when the Tracker's process has died.
        while session.runs:
            session.end_run("KILLED")
    # Everything is written by now, and unloading MLflow would keep the Tracker waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
