"""The research bench: questions about one model on one set of records."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from er_ml.api.opening import WorkflowLike, resolve
from er_ml.api.result import frame
from er_ml.arrays import NO_ROWS, ends, pack
from er_ml.errors import InputError
from er_ml.jobs.labels import read_labels, read_truth
from er_ml.jobs.options import Frames, Options, TableLike, settings_for
from er_ml.jobs.tables import named_pairs
from er_ml.reporting import summarise
from er_ml.research import judging
from er_ml.research.answers import read_sample, save_answers
from er_ml.research.display import Chart
from er_ml.research.explaining import Explanation, explain
from er_ml.research.fitted import Fitted, fit
from er_ml.research.holdout import Evaluation, against_truth, held_out
from er_ml.research.labelling import Labeller, active_labeller, sample_labeller, unanswered
from er_ml.research.sampling import Population, draw_sample, population_of
from er_ml.research.selection import choose_pairs
from er_ml.research.tuning import Goal, Recommendation, Trial, Tuner
from er_ml.store.database import Store
from er_ml.survivorship import survive


class Bench:
    """Scores the records once, and then answers quickly. It publishes and registers nothing.

    It has the model that `run` would use: the version named, or that of the last run, or else a
    new one. With `labels` it is always a new one, which learns from them.
    """

    def __init__(
        self,
        workflow: WorkflowLike,
        *,
        sources: Frames | None = None,
        labels: TableLike | None = None,
        model: str | None = None,
        model_version: int | str | None = None,
        auto: float | str | None = None,
        review: float | str | None = None,
        thresholds: str | Path | None = None,
        progress: Callable[[str, float], None] | None = None,
        home: str | Path | None = None,
    ) -> None:
        given = {name: v for name, v in locals().items() if name in Options.__dataclass_fields__}
        settings, _ = resolve(workflow, home)
        self._open(fit(Store(home), settings, Options(**given)))

    def _open(self, fitted: Fitted) -> None:
        self._fitted, self.workflow = fitted, fitted.workflow
        self.model_version = fitted.version
        """None for a model that was trained just now."""
        _ = fitted.resolution

    def __repr__(self) -> str:
        records, pairs = len(self._fitted.data), len(self._links)
        return f"<Bench of {self.workflow.name}: {records:,} records, {pairs:,} pairs>"

    @property
    def pairs(self) -> pd.DataFrame:
        """Every pair that the model scored or a rule matched, and whether it ends in one entity."""
        links, entity = self._links, self._fitted.resolution.entity
        scores = [name for name in links.column_names if name.endswith("probability")]
        merged = pa.array(np.equal(*(entity[end] for end in ends(links))))
        shown = links.select(["left", "right", *scores, "rule"]).append_column("merged", merged)
        return frame(named_pairs(shown, self._fitted.data.records))

    def explain(self, left: str, right: str) -> Explanation:
        """Why two records, written like `crm/17`, did or did not end in one entity."""
        return explain(self._fitted, left, right)

    def charts(self, *, truth: TableLike | None = None) -> dict[str, Chart]:
        """The charts of the report, by name."""
        data, resolution = self._fitted.data, self._fitted.resolution
        golden = survive(data.records, data.normalised, resolution.entity, self.workflow)
        known = read_truth(truth, data.records)
        parts = data.records, self._links, resolution, golden
        summary = summarise(self.workflow, *parts, model=self._fitted.model, truth=known)
        return {name: Chart(specification) for name, specification in summary.charts.items()}

    def next_pairs(self, count: int = 100) -> pd.DataFrame:
        """The pairs most worth labelling, as a labels table with `match` left blank."""
        learnt = self._fitted.labels
        asked = NO_ROWS if learnt is None else pack(*ends(learnt))
        chosen = choose_pairs(self._fitted, count, asked).select(["left", "right"])
        return frame(unanswered(chosen, self._fitted))

    def label(self, path: str | Path, *, count: int = 100) -> Labeller:
        """Ask about the pairs most worth labelling, and add each answer to the file."""
        return active_labeller(self._fitted, Path(path), count)

    def learn(self, labels: TableLike) -> Bench:
        """A bench whose model has learnt these labels. It reuses this one's scored pairs."""
        taught = Bench.__new__(Bench)
        taught._open(self._fitted.taught(read_labels(labels, self._fitted.data.records)))
        return taught

    def sample(self, size: int = 300, *, seed: int = 0) -> pd.DataFrame:
        """Pairs drawn at random within strata of probability, with `match` left blank."""
        return frame(unanswered(draw_sample(self._population, size, seed), self._fitted))

    def label_sample(self, path: str | Path, *, size: int = 300, seed: int = 0) -> Labeller:
        """Ask about the open pairs of the sample in the file, which is drawn if there is none."""
        if not Path(path).exists():
            drawn = draw_sample(self._population, size, seed)
            save_answers(unanswered(drawn, self._fitted), Path(path))
        return sample_labeller(self._fitted, Path(path))

    def estimate(
        self,
        sample: TableLike | None = None,
        *,
        truth: TableLike | None = None,
        auto: float | str | None = None,
        review: float | str | None = None,
    ) -> Trial:
        """Entities, tasks, precision and recall at these thresholds.

        Quality is judged by a labelled `sample`, with intervals, or by a `truth`, or else by the
        model's own probabilities.
        """
        thresholds = settings_for(self.workflow, Options(auto=auto, review=review)).thresholds
        return self._tuner(sample, truth).attempt(thresholds)

    def tune(
        self,
        sample: TableLike | None = None,
        *,
        truth: TableLike | None = None,
        precision: float | None = None,
        review_budget: int | None = None,
        false_merge_cost: float | None = None,
        missed_merge_cost: float | None = None,
    ) -> Recommendation:
        """The thresholds that meet a precision, cost least, or make at most so many tasks."""
        goal = Goal(precision, review_budget, false_merge_cost, missed_merge_cost)
        self._fitted.require_model("set thresholds on")
        return self._tuner(sample, truth).recommend(goal)

    def evaluate(self, truth: TableLike) -> Evaluation:
        """Every metric of both models, against known entities."""
        known = read_truth(truth, self._fitted.data.records)
        assert known is not None
        return against_truth(self._fitted, known)

    def hold_out(self, labels: TableLike, *, share: float = 0.3, seed: int = 0) -> Evaluation:
        """Both models with and without labels, scored on a `share` of entities they never saw."""
        return held_out(self._fitted, read_labels(labels, self._fitted.data.records), share, seed)

    @property
    def _links(self) -> pa.Table:
        return self._fitted.links(self.workflow.thresholds.auto)

    @cached_property
    def _population(self) -> Population:
        return population_of(self._fitted)

    def _tuner(self, sample: TableLike | None, truth: TableLike | None) -> Tuner:
        fitted, records = self._fitted, self._fitted.data.records
        if sample is not None and truth is not None:
            raise InputError("give a sample or a truth, and not both")
        if (known := read_truth(truth, records)) is not None:
            return Tuner(fitted, judging.by_truth(known), "truth")
        if sample is None:
            return Tuner(fitted, judging.by_probabilities(self._population), "model")
        answers = read_sample(sample, records)
        answered, learnt = pack(*ends(answers.drop_null())), fitted.labels
        if learnt and np.isin(answered, pack(*ends(learnt))).all():
            raise InputError("the model has learnt from this sample, so it cannot be judged by it")
        return Tuner(fitted, judging.by_sample(answers), "sample")
