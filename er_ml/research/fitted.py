"""A model with the pairs that it scored: what every question on the bench starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints, ends
from er_ml.errors import InputError
from er_ml.identity.binding import decided_pairs
from er_ml.jobs.intake import changed_since, take_in
from er_ml.jobs.job import Job, start
from er_ml.jobs.labels import decided_labels
from er_ml.jobs.masking import mode_of
from er_ml.jobs.models import existing_model, kept_labels, new_model, train_with
from er_ml.jobs.options import Options, settings_for
from er_ml.jobs.scoring import scores_alike, stored_frequencies
from er_ml.matching import Constraints, Dataset, Model, Resolution, find_pairs, link, prepare, route
from er_ml.matching.labels import MANY_LABELS, Labels
from er_ml.matching.scoring import evidence_in, scored
from er_ml.matching.teaching import calibrated, settled
from er_ml.store.database import Store
from er_ml.store.snapshot import Matches
from er_ml.store.workflows import living
from er_ml.workflow import Thresholds, Workflow

CONCEALED = "(concealed)"


@dataclass(frozen=True)
class Fitted:
    matches: Matches
    data: Dataset
    constraints: Constraints
    concealed: dict[str, str]
    decided: pa.Table
    """The stewards' decisions, as labels."""
    model: Model | None = None
    """None under `technique: rules`, as are the pairs."""
    pairs: pa.Table | None = None
    version: int | None = None
    labels: pa.Table | None = None
    """The pairs that labels have settled: left, right, match."""
    _links: dict[float, pa.Table] = field(default_factory=dict, init=False, repr=False)
    _routed: dict[Thresholds, Resolution] = field(default_factory=dict, init=False, repr=False)

    @property
    def workflow(self) -> Workflow:
        return self.data.workflow

    def require_model(self, purpose: str) -> None:
        if self.model is None:
            raise InputError(f"`technique: rules` has no probabilities to {purpose}")

    def links(self, auto: float) -> pa.Table:
        """Groups form at even odds, so all thresholds from there up share their links."""
        floor = min(auto, 0.5)
        if floor not in self._links:
            thresholds = {"thresholds": Thresholds(auto=floor)}
            data = self.data.with_workflow(self.workflow.model_copy(update=thresholds))
            self._links[floor] = link(data, self.model, self.pairs, self.constraints)
        return self._links[floor]

    def resolve(self, thresholds: Thresholds) -> Resolution:
        """The last answer is kept, for those who ask several things of one threshold."""
        if thresholds not in self._routed:
            self._routed.clear()
            links = self.links(thresholds.auto)
            self._routed[thresholds] = route(self.data, links, thresholds, self.constraints)
        return self._routed[thresholds]

    @cached_property
    def resolution(self) -> Resolution:
        return self.resolve(self.workflow.thresholds)

    def under(self, workflow: Workflow) -> Fitted:
        """The same scored pairs under other thresholds or another `matching.model`."""
        return replace(self, data=self.data.with_workflow(workflow))

    def taught(self, given: pa.Table | Ints) -> Fitted:
        """With these labels in place of any others. A few pairs need no new training."""
        self.require_model("learn")
        assert self.model is not None
        if isinstance(given, np.ndarray) or max(len(given), self.model.label_count) >= MANY_LABELS:
            model, pairs, labels = train_with(self.data, given, self.decided)
            return replace(self, model=model, pairs=pairs, labels=labels, version=None)
        model, pairs = replace(self.model, calibration={}, label_count=0), self.pairs
        if self.model.label_count:
            pairs = scored(model, *ends(pairs), evidence_in(pairs, model))
        lessons = Labels.of(pa.concat_tables([self.decided, given]))
        model, pairs = calibrated(self.data, model, pairs, lessons)
        pairs = settled(self.data, model, pairs, given)
        return replace(self, model=model, pairs=pairs, labels=given, version=None)

    def row(self, name: str) -> int:
        """The row of a record written like `crm/17`."""
        return int(self.matches.rows(self.matches.find([name]))[0])

    def name(self, row: int) -> str:
        records = self.data.records
        return f"{records.source[row].as_py()}/{records.record_id[row].as_py()}"

    def values(self, row: int) -> dict[str, str | None]:
        """A record as anyone may see it: no hidden column, and no value of a hashed one."""
        (record,) = self.data.records.values.slice(row, 1).to_pylist()
        modes = {column: mode_of(column, self.concealed) for column in record}
        return {
            column: value and CONCEALED if modes[column] else value
            for column, value in record.items()
            if modes[column] != "hide"
        }


def fit(store: Store, workflow: Workflow, options: Options) -> Fitted:
    """Score as `run` would, stewards' decisions included, but publish and register nothing."""
    if options.labels is not None:
        unnamed = workflow.matching.model_copy(update={"model_version": None})
        workflow = workflow.model_copy(update={"matching": unnamed})
    with start(store, settings_for(workflow, options), options) as job:
        job.entry = living(store).get(workflow.name)
        job.journal.step("match")
        matches = take_in(job).keep(job)
        earlier = job.previous.workflow.output.concealed if job.previous else {}
        twin = job.published if _same_inputs(job, matches) else None
        fitted = Fitted(
            matches,
            _prepared(matches, job.workflow, twin),
            Constraints(*decided_pairs(job.decisions(), matches)),
            earlier | job.workflow.output.concealed,
            decided_labels(job.decisions(), matches),
        )
        return (
            _scored(job, fitted, reuse=bool(twin))
            if workflow.matching.technique == "ml"
            else fitted
        )


def _prepared(matches: Matches, workflow: Workflow, twin: Matches | None) -> Dataset:
    if twin is None:
        return prepare(matches.records, workflow)
    return Dataset(matches.records, twin.folder["normalised"], workflow)


def _same_inputs(job: Job, matches: Matches) -> bool:
    """Whether the last run read these very records, under settings that score them alike."""
    return (
        (last := job.published) is not None
        and job.options.labels is None
        and not job.options.retrain
        and scores_alike(last.workflow, job.workflow)
        and np.array_equal(last.keys, matches.keys)
        and not changed_since(matches, last).any()
    )


def _scored(job: Job, fitted: Fitted, *, reuse: bool) -> Fitted:
    data, matches, last = fitted.data, fitted.matches, job.published
    choice = existing_model(job, len(data), incremental=False)
    if choice is None:
        choice, pairs = new_model(job, data, matches)
        labels = None if job.options.labels is None else matches.folder["labels"]
        return replace(fitted, model=choice.model, pairs=pairs, labels=labels)
    fitted = replace(fitted, model=choice.model, version=choice.version)
    if last and choice.version == job.model_version(last.run):
        changed = np.zeros(len(data), bool) if reuse else changed_since(matches, last)
        fitted = replace(fitted, labels=kept_labels(last, matches, changed))
        if reuse:
            frequencies = stored_frequencies(last)
            assert frequencies is not None
            data.frequencies = frequencies
            return replace(fitted, pairs=last.folder["pairs"])
    job.journal.show("Scoring pairs")
    pairs = find_pairs(data, choice.model)
    if fitted.labels is not None:
        pairs = settled(data, choice.model, pairs, fitted.labels)
    return replace(fitted, pairs=pairs)
