"""What the second model learns from: the pairs that the first is unsure of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from er_ml.arrays import Floats
from er_ml.matching.splink_sql import Evidence

UNSURE = 7.0
"""Beyond these log-odds either way, the first model is left alone."""
MIN_PAIRS, MAX_PAIRS = 200, 40_000
MAX_LABEL_WEIGHT = 20


@dataclass(frozen=True)
class Lessons:
    evidence: Evidence
    log_odds: Floats
    """The first model's."""
    start: Floats
    """Those log-odds with what every run adds to them later."""
    target: Floats
    """Probabilities, not verdicts, so the second model does not grow surer than its teacher."""
    weight: Floats

    @classmethod
    def of(
        cls, evidence: Evidence, log_odds: Floats, start: Floats, target: Floats, answers: Floats
    ) -> Self | None:
        """The real `answers`, and `target` where those are NaN. None if there is too little."""
        labelled = ~np.isnan(answers)
        unsure = np.random.default_rng(0).permutation(np.flatnonzero(np.abs(log_odds) < UNSURE))
        rows = np.sort(unsure[np.argsort(~labelled[unsure], kind="stable")][:MAX_PAIRS])
        labelled = labelled[rows]
        if len(rows) < MIN_PAIRS and not labelled.any():
            return None
        weight = np.clip(len(rows) / max(int(labelled.sum()), 1), 1, MAX_LABEL_WEIGHT)
        target = np.where(labelled, answers[rows], target[rows])
        weights = np.where(labelled, weight, 1)
        return cls(evidence.take(rows), log_odds[rows], start[rows], target, weights)


def features(evidence: Evidence, log_odds: Floats, *, blank: float = 0.0) -> Floats:
    """A row for each pair: every field's level, every field's weight, and the log-odds."""
    missing = evidence.levels < 0
    levels = np.where(missing, blank - 1, evidence.levels)
    weights = np.where(missing, blank, evidence.weights)
    return np.vstack([levels, weights, log_odds], dtype=np.float32).T
