"""What the sizes of entities say about a record that is still on its own.

Where nearly everyone has several records, a lone record is more likely a stray than a new person.
Where duplicates are rare, the reverse holds. The pairwise prior knows neither.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from er_ml.arrays import Floats, Ints

MIN_LOG_ODDS, MAX_LOG_ODDS = -1.5, 3.0
PRIOR_PAIRS = 300
"""With far fewer matching pairs than this, sizes say nothing."""


@dataclass(frozen=True)
class SizePrior:
    """Log-odds on top of the pairwise prior."""

    pairing: float = 0.0
    """For two lone records."""
    joining: float = 0.0
    """For a lone record and a group."""

    @classmethod
    def of(cls, group: Ints) -> Self:
        """From the groups of some records, sampled by whole groups."""
        size = np.bincount(group).astype(float)
        pairs = (size * (size - 1) / 2).sum()
        alone, pairwise = (size == 1).sum() + 1, 2 * (pairs + 1) / max(len(group), 1) ** 2
        pairing = 2 * ((size == 2).sum() + 1) / alone**2
        joining = (size[size > 2].sum() + 1) / ((size > 1).sum() + 1) / alone
        log_odds = np.log(np.array([pairing, joining]) / pairwise).clip(MIN_LOG_ODDS, MAX_LOG_ODDS)
        return cls(*map(float, log_odds * pairs / (pairs + PRIOR_PAIRS)))

    def log_odds(self, smaller: Ints, larger: Ints) -> Floats:
        return np.where(smaller > 1, 0, np.where(larger > 1, self.joining, self.pairing))
