"""Sharing out odds where a record can have only one partner in a source."""

import numpy as np

from er_ml.arrays import Floats, Ints
from er_ml.matching.arrays import combined
from er_ml.matching.dataset import Dataset

ROUNDS = 12
PLAUSIBLE = -5.0
"""Below these log-odds, a pair neither joins nor competes."""


def exclusivity_penalty(data: Dataset, left: Ints, right: Ints, log_odds: Floats) -> Floats:
    """What each pair loses, in log-odds, to the pairs that it rules out; by belief propagation."""
    if (data.exclusive_source < 0).all():
        return np.zeros(len(left))
    chooser, chosen = np.r_[left, right], np.r_[right, left]
    pool = data.exclusive_source[chosen]
    limited = pool >= 0
    choice = combined([chooser, pool], len(pool))
    odds = np.tile(np.exp(log_odds.astype(np.float64).clip(max=30)) * (log_odds > PLAUSIBLE), 2)
    free = np.ones(len(odds))
    for _ in range(ROUNDS):
        claim = odds * np.roll(free, len(left))
        others = (np.bincount(choice, claim)[choice] - claim).clip(min=0)
        # Halfway steps, as full ones swing back and forth between pairs that tie.
        free = np.where(limited, np.sqrt(free / (1 + others)), 1)
    penalty: Floats = np.log(free).reshape(2, -1).sum(axis=0)
    return penalty
