"""Which model a run uses: a named version, the one kept from the last run, or a new one."""

import tempfile
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints
from er_ml.errors import InputError
from er_ml.jobs.job import Job
from er_ml.jobs.labels import decided_labels, pairs_of_entities, read_labels, unbiased
from er_ml.jobs.pair_tables import carried
from er_ml.matching import Dataset, Model, train
from er_ml.matching.teaching import settled
from er_ml.reporting.tracker import ModelVersion
from er_ml.sources import Records
from er_ml.store.snapshot import Matches


@dataclass
class Choice:
    """A model and its place in MLflow. A new one has none until it is registered."""

    model: Model
    version: int | None = None
    mlflow_run: str | None = None
    _registering: Future[ModelVersion] | None = None

    def register(self, job: Job, records: Records) -> None:
        """Start logging a new model, without waiting."""
        if self.version is None and self._registering is None:
            job.tracking.enter_context(job.tracker.run("run" if job.journal.run else "experiment"))
            self._registering = job.tracker.register(self.model, job.workflow)
            job.tracker.log_inputs(job.workflow, records)

    @property
    def is_being_logged(self) -> bool:
        return self._registering is not None and self.version is None

    def wait(self) -> None:
        if self._registering:
            registered = self._registering.result()
            self.version, self.mlflow_run = registered.number, registered.run_id


def stored_model(job: Job, matches: Matches) -> Choice | None:
    if matches.workflow.matching.technique == "rules":
        return None
    sql = "select model_version, mlflow_run from runs where id = ?"
    return Choice(Model.load(matches.folder.path / "model"), *job.store.rows(sql, matches.run)[0])


def named_model(job: Job, version: str) -> Choice:
    with tempfile.TemporaryDirectory() as scratch:
        found = job.tracker.fetch(version, Path(scratch))
        model = Model.load(Path(scratch))
    if reason := model.misfit(job.workflow):
        raise InputError(f"model version {found.number} does not fit this workflow: {reason}")
    return Choice(model, found.number, found.run_id)


def existing_model(job: Job, record_count: int, *, incremental: bool) -> Choice | None:
    """The model to use, or None if one must be trained."""
    if version := job.workflow.matching.model_version:
        return named_model(job, version)
    if job.options.retrain or job.options.labels is not None or not job.previous:
        return None
    if (kept := stored_model(job, job.previous.matches)) is None:
        return None
    if reason := kept.model.misfit(job.workflow) or kept.model.outdated(job.workflow, record_count):
        if not incremental:
            job.journal.notes.append(f"Trained a new model: {reason}.")
            return None
        job.journal.notes.append(f"A full run would train a new model: {reason}.")
    return kept


def new_model(job: Job, data: Dataset, matches: Matches) -> tuple[Choice, pa.Table]:
    """Train on the records, the stewards' decisions and any labels. Also gives the scored pairs."""
    job.journal.show("Training the models")
    decided = decided_labels(job.decisions(), matches)
    if job.options.labels is None:
        model, pairs = train(data, decided)
    else:
        given = read_labels(job.options.labels, data.records)
        model, pairs, matches.folder["labels"] = train_with(data, given, decided)
    return Choice(model), pairs


def train_with(
    data: Dataset, given: pa.Table | Ints, *decided: pa.Table
) -> tuple[Model, pa.Table, pa.Table]:
    """From labelled pairs or known entities: a model, its pairs, and those that are settled."""
    labels = lessons = given
    if isinstance(given, np.ndarray):
        # Known entities do not say which non-matches are hard. A first model's pairs do.
        _, candidates = train(data)
        labels = pairs_of_entities(given, candidates)
        lessons = unbiased(labels, given, candidates)
    model, pairs = train(data, pa.concat_tables([*decided, lessons]))
    return model, settled(data, model, pairs, labels), labels


def kept_labels(earlier: Matches, matches: Matches, changed: Flags) -> pa.Table | None:
    """A label holds for as long as its model is kept and neither record changes."""
    labelled = earlier.folder.file("labels").exists()
    return carried(earlier, "labels", matches, without=changed) if labelled else None


def still_settled(
    pairs: pa.Table, data: Dataset, model: Model, earlier: Matches, matches: Matches, changed: Flags
) -> pa.Table:
    """The pairs under an earlier run's labels, which this run passes on in turn."""
    if (labels := kept_labels(earlier, matches, changed)) is None:
        return pairs
    matches.folder["labels"] = labels
    return settled(data, model, pairs, labels)
