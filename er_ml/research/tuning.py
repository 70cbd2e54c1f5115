"""Trying thresholds on pairs that are already scored, and recommending some."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from er_ml.errors import InputError
from er_ml.research.display import Chart, Row, Shown, View, save_text
from er_ml.research.fitted import Fitted
from er_ml.research.intervals import Interval
from er_ml.research.judging import Judge, Quality
from er_ml.research.sampling import FLOOR
from er_ml.workflow import Thresholds
lazy from er_ml.research.charts import trade_off

AUTO = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 0.9999)
LOW_AUTO = (0.1, 0.2, 0.3, 0.4)
REVIEW = (0.05, *LOW_AUTO, *AUTO)
OUTSIDE = (
    f"Matches that blocking never found, or that scored below {FLOOR}, are outside the estimate"
)
CAVEATS = {
    "truth": "Measured against the truth, over pairs of records in one entity.",
    "sample": f"Estimated from a labelled sample, with 95% intervals. {OUTSIDE}.",
    "model": "These figures take the model's probabilities on trust, and flatter it if it is "
    f"overconfident; label a sample to check them. {OUTSIDE}.",
}


@dataclass(frozen=True)
class Trial(Shown):
    """What one pair of thresholds gives."""

    auto: float
    review: float
    entities: int
    tasks: int
    quality: Quality
    basis: str
    """truth, sample or model."""
    caveat: str

    def row(self) -> Row:
        quality = self.quality
        return {
            "auto": f"{self.auto:g}",
            "review": f"{self.review:g}",
            "entities": self.entities,
            "tasks": self.tasks,
            "precision": _with_interval(quality.precision, quality.precision_interval),
            "recall": _with_interval(quality.recall, quality.recall_interval),
            "false merges": round(quality.false_merges),
            "missed merges": round(quality.missed_merges),
        }

    def view(self) -> View:
        return View(
            f"At auto {self.auto:g} and review {self.review:g}:", [[self.row()]], [self.caveat]
        )


@dataclass(frozen=True)
class Goal:
    precision: float | None = None
    review_budget: int | None = None
    false_merge_cost: float | None = None
    missed_merge_cost: float | None = None

    def __post_init__(self) -> None:
        costs = [c for c in (self.false_merge_cost, self.missed_merge_cost) if c is not None]
        if len(costs) == 1 or not all(0 < cost < math.inf for cost in costs):
            raise InputError("give the costs of both a false and a missed merge, each above 0")
        if self.precision is not None and not 0 < self.precision <= 1:
            raise InputError(f"precision should be above 0 and at most 1, not {self.precision}")
        if self.review_budget is not None and self.review_budget < 0:
            raise InputError(f"the review budget is a count of tasks, not {self.review_budget}")
        if not costs and self.precision is None and self.review_budget is None:
            raise InputError("say what to aim for: a precision, a review budget, or the two costs")

    def cost(self, quality: Quality) -> float:
        false, missed = self.false_merge_cost or 0, self.missed_merge_cost or 0
        return false * quality.false_merges + missed * quality.missed_merges


@dataclass(frozen=True)
class Recommendation(Shown):
    auto: float
    review: float
    goal: Goal
    expected: Trial
    trials: list[Trial]
    """Every `auto` that was tried."""
    notes: list[str]

    def save(self, path: str | Path) -> Path:
        """Write the file that `--thresholds` reads."""
        aims = ", ".join(f"{k} {v:g}" for k, v in vars(self.goal).items() if v is not None)
        opening = "# Recommended for"
        comment = f"{opening} {aims.replace('_', ' ')}, judged by the {self.expected.basis}."
        text = f"{comment}\nauto: {self.auto}\nreview: {self.review}\n"
        save_text(path := Path(path), text, opening=opening, kind="thresholds file")
        return path

    def view(self) -> View:
        headline = f"Recommended: auto {self.auto:g}, review {self.review:g}."
        return View(headline, [[self.expected.row()]], [*self.notes, self.expected.caveat])

    @property
    def chart(self) -> Chart:
        return Chart(trade_off(self.trials, self.auto))


@dataclass(frozen=True)
class Tuner:
    fitted: Fitted
    judge: Judge
    basis: str

    def attempt(self, thresholds: Thresholds) -> Trial:
        resolution = self.fitted.resolve(thresholds)
        return Trial(
            thresholds.auto,
            min(thresholds.review, thresholds.auto),
            int(np.count_nonzero(np.bincount(resolution.entity))),
            len(resolution.review["task"].unique()),
            self.judge(resolution.entity),
            self.basis,
            CAVEATS[self.basis],
        )

    def recommend(self, goal: Goal) -> Recommendation:
        """`auto` follows from the precision or the costs, and then `review` from the budget."""
        own = self.fitted.workflow.thresholds
        eager = (goal.missed_merge_cost or 0) > (goal.false_merge_cost or 0)
        autos = sorted({*AUTO, *LOW_AUTO * eager, own.auto})
        trials = [self.attempt(Thresholds(auto=p, review=min(own.review, p))) for p in autos]
        best = _best(trials, goal) or trials[autos.index(own.auto)]
        if goal.review_budget is not None:
            best = self._within_budget(best.auto, goal.review_budget)
        return Recommendation(best.auto, best.review, goal, best, trials, _doubts(best, goal))

    def _within_budget(self, auto: float, budget: int) -> Trial:
        best = self.attempt(Thresholds(auto=auto, review=auto))
        for review in sorted((p for p in REVIEW if p < auto), reverse=True):
            if (trial := self.attempt(Thresholds(auto=auto, review=review))).tasks > budget:
                break
            best = trial
        return best


def _best(trials: list[Trial], goal: Goal) -> Trial | None:
    if goal.precision is not None:
        precise = [t for t in trials if (t.quality.precision or 0) >= goal.precision]
        if not precise:
            top = max(trial.quality.precision or 0 for trial in trials)
            raise InputError(
                f"no threshold reaches a precision of {goal.precision:g}; the best is {top:.4f}. "
                "Label some pairs, or add an attribute"
            )
        trials = precise
    if goal.false_merge_cost:
        # Of equally cheap thresholds, the highest is the safest.
        return min(reversed(trials), key=lambda trial: goal.cost(trial.quality))
    return None if goal.precision is None else trials[0]


def _doubts(trial: Trial, goal: Goal) -> list[str]:
    doubts, interval = [], trial.quality.precision_interval
    if goal.precision and interval and interval[0] < goal.precision:
        doubts.append(
            f"The sample cannot rule out a precision as low as {interval[0]:.3f}; "
            "a larger one would narrow the interval."
        )
    if goal.review_budget is not None and trial.tasks > goal.review_budget:
        doubts.append(
            f"The budget cannot be met: {trial.tasks:,} tasks are strong links between entities "
            "that do not hold together, and those always go to review."
        )
    return doubts


def _with_interval(share: float | None, interval: Interval | None) -> str:
    if share is None:
        return ""
    return f"{share:.4f}" + (" ({:.4f} to {:.4f})".format(*interval) if interval else "")
