"""The Fellegi-Sunter model: Splink's settings, and the rivals that may lower its weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from er_ml.arrays import Floats
from er_ml.matching.arrays import in_parts
from er_ml.matching.rivals import Rival

LN2 = float(np.log(2))


@dataclass(frozen=True)
class FellegiSunter:
    prior: float
    """The probability that two records drawn at random match."""
    comparisons: list[dict[str, Any]]
    rivals: list[Rival]

    @property
    def field_names(self) -> list[str]:
        return [comparison["output_column_name"] for comparison in self.comparisons]

    @property
    def prior_log_odds(self) -> float:
        return float(np.log(self.prior / (1 - self.prior)))

    def match_weight(self, weights: Floats) -> Floats:
        """Splink's weight in bits: a match against strangers alone."""
        total: Floats = self.prior_log_odds / LN2 + _added(weights, np.float64)
        return total

    def classes(self, weights: Floats) -> Floats:
        """Log-odds against being strangers: first of a match, then of each rival."""
        likelihoods = np.exp2(weights)
        ratios = [rival.log_ratio(weights, likelihoods) for rival in self.rivals]
        return np.array([_added(weights) * LN2, *ratios]) + np.float32(self.prior_log_odds)

    def log_odds(self, weights: Floats) -> Floats:
        """Natural log-odds of a match against strangers and all rivals."""

        def of(part: slice) -> Floats:
            classes = self.classes(weights[:, part])
            log_odds: Floats = classes[0] - log_total(classes[1:])
            return log_odds

        return in_parts(of, weights.shape[1], 1 << 15)


def _added(rows: Floats, dtype: DTypeLike = np.float32) -> Floats:
    """Row by row: NumPy would add up a lone pair in another order, and round it otherwise."""
    total: Floats = sum(rows, np.zeros(rows.shape[1], dtype))
    return total


def log_total(classes: Floats) -> Floats:
    """Log of the summed odds of these classes and the strangers."""
    top = classes.max(axis=0, initial=0)
    total: Floats = top + np.log(np.exp(-top) + _added(np.exp(classes - top)))
    return total
