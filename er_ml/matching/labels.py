"""What people have said about pairs, for training."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Floats, Ints, ends, pack, positions

MANY_LABELS = 5_000
"""From this many, both models are fitted to the labels. Trees would only memorise fewer."""
MATCH_SHARES = 0.001, 0.99
"""Outside these, labels are as good as all of one kind."""


@dataclass(frozen=True)
class Labels:
    pairs: Ints
    """Packed and sorted."""
    match: Floats

    @classmethod
    def of(cls, table: pa.Table | None) -> Self:
        if table is None:
            return cls(NO_ROWS, np.empty(0))
        pairs, first = np.unique(pack(*ends(table)), return_index=True)
        return cls(pairs, table["match"].to_numpy().astype(float)[first])

    def answers(self, pairs: Ints) -> Floats:
        """1 or 0 for each labelled pair, and NaN for the others."""
        answers: Floats = np.append(self.match, np.nan)
        return answers[positions(pairs, self.pairs)]

    def to_fit_on(self) -> Self:
        """All of them or none. A few only recalibrate the fitted models."""
        return self if len(self.pairs) >= MANY_LABELS and two_sided(self.match) else self.of(None)


def two_sided(answers: Floats) -> bool:
    """A list of known matches, or of known mistakes, cannot say how often either occurs."""
    least, most = MATCH_SHARES
    return bool(least * len(answers) < answers.sum() < most * len(answers))
