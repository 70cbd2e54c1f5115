"""What labels say about the first model's weights: a Bayesian logistic regression on its errors.

With no labels, some levels are trusted too much and others too little. Each such error moves
thousands of pairs alike, so a few dozen answers can find it, where trees would need thousands.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from er_ml.arrays import Floats, Ints
from er_ml.matching.arrays import sigmoid
from er_ml.matching.fellegi_sunter import FellegiSunter
from er_ml.matching.splink_sql import Evidence

# How far each term is expected to be wrong, in natural log-odds.
OVERALL, PER_LOG_ODDS, PER_LEVEL, PER_BIT = 1.5, 0.2, 0.7, 0.15
REACH = 7.0
"""Log-odds beyond which being surer changes nothing, and the most that a pair is moved."""
NEWTON_STEPS = 30
HALF_TRUSTED = 3.0
"""Answers with this much doubt in sum, as twelve at even odds have, get half their effect.

Otherwise one surprise among easy pairs would move every pair like it across a threshold.
"""


@dataclass(frozen=True)
class Terms:
    """The regression's columns, each scaled so that its coefficient has a standard normal prior."""

    level_counts: Ints

    @classmethod
    def of(cls, first: FellegiSunter) -> Self:
        return cls(np.array([len(it["comparison_levels"]) for it in first.comparisons]))

    def table(self, evidence: Evidence, log_odds: Floats) -> Floats:
        """A row for each pair."""
        levels = [
            PER_LEVEL * (row[:, None] + 1 == np.arange(count))
            for row, count in zip(evidence.levels, self.level_counts, strict=True)
        ]
        overall = np.full(len(log_odds), OVERALL), PER_LOG_ODDS * log_odds.clip(-REACH, REACH)
        return np.column_stack([*overall, PER_BIT * evidence.weights.T, *levels])

    def times(self, coefficients: Floats, evidence: Evidence, log_odds: Floats) -> Floats:
        """`table` times the coefficients, within reach, and without making the table."""
        by_bit, by_level = np.split(coefficients[2:], [len(self.level_counts)])
        total: Floats = PER_LOG_ODDS * coefficients[1] * log_odds.clip(-REACH, REACH)
        total += OVERALL * coefficients[0]
        tables = np.split(PER_LEVEL * by_level, np.cumsum(self.level_counts)[:-1])
        for field, table in enumerate(tables):
            total += table[evidence.levels[field] + 1]
            total += PER_BIT * by_bit[field] * evidence.weights[field]
        return total.clip(-REACH, REACH).astype(np.float32)


def regress(table: Floats, start: Floats, answers: Floats) -> Floats:
    """The likeliest coefficients given log-odds of `start`, as far as they can be trusted."""
    coefficients = np.zeros(table.shape[1])
    for _ in range(NEWTON_STEPS):
        probability = sigmoid(start + table @ coefficients)
        slope = table.T @ (answers - probability) - coefficients
        step = np.linalg.solve(precision(table, probability), slope)
        coefficients += step / max(1, np.abs(table @ step).max(initial=0) / 2)
        if np.abs(step).max() < 1e-4:
            break
    # A pair that the answers turn from sure one way to sure the other was in doubt too.
    midway = (sigmoid(start) + probability) / 2
    doubt = float((midway * (1 - midway)).sum())
    return coefficients * doubt**2 / (doubt**2 + HALF_TRUSTED**2)


def precision(table: Floats, probability: Floats) -> Floats:
    """How well answers to these pairs pin the coefficients: the inverse of their covariance."""
    pinned: Floats = (table.T * (probability * (1 - probability))) @ table
    return pinned + np.eye(table.shape[1])
