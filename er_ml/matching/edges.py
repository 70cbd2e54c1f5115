"""The evidence between two groups of records.

Groups are compared field by field, over all their scored pairs. So a birth date in one record and
a postcode in another add up, while a sparse record that resembles both groups cannot hide that
they contradict each other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from er_ml.arrays import Flags, Floats, Ints, pack, unpack
from er_ml.matching.model import Model
from er_ml.matching.splink_sql import Evidence

IMPOSSIBLE = -50.0
LENIENCY = 0.7
"""The power of the mean over a group's records: 1 trusts the best of them, 0 the typical one."""
MAX_GAIN = 2.0
"""Log-odds that groups may gain over the summed odds of their pairs."""
FULL_SIZE = 9
"""Records beyond this many tell no more about a group."""
CONFLICT_COST, CONFLICT_SHARE = 7.0, 4
"""Log-odds charged when, among other pairs, one in so many looks like two relatives."""


@dataclass(frozen=True)
class Edges:
    """Pairs of groups, with sums over the scored pairs of records between them."""

    left: Ints
    right: Ints
    sums: Floats

    @classmethod
    def of(
        cls,
        left: Ints,
        right: Ints,
        evidence: Evidence,
        *,
        log_odds: Floats,
        offset: Floats,
        conflict: Flags,
        barred: Flags,
    ) -> Self:
        """One edge for each pair of records. `offset` is what is added to the first model."""
        filled = evidence.levels >= 0
        by_field = [np.exp2(LENIENCY * evidence.weights) * filled, evidence.weights, filled]
        by_pair = [np.ones(len(left)), np.exp(log_odds.clip(max=40)), offset, conflict, barred]
        return cls(left, right, np.vstack([*by_field, *by_pair], dtype=np.float32))

    def log_odds(self, model: Model, size: Ints) -> Floats:
        """That each two groups are one entity, given every group's size."""
        (ratios, bits, counts), by_pair = np.split(self.sums[:-5], 3), self.sums[-5:]
        pairs, odds, offset, conflicts, barred = by_pair
        smaller = np.minimum(size[self.left], size[self.right])
        larger = np.maximum(size[self.left], size[self.right])

        # One record needs to resemble only some of a group. Two groups must agree on the whole,
        # and a difference that each of them repeats is no typo.
        witnesses = smaller.clip(max=FULL_SIZE).astype(np.float32)
        best = np.log2((ratios + (counts == 0)) / counts.clip(min=1)) / LENIENCY
        typical = bits / counts.clip(min=1)
        weights = typical + (best - typical) / witnesses
        weights += weights.clip(max=0) * (witnesses**0.25 - 1)
        log_odds = model.fellegi_sunter.log_odds(weights) + offset / pairs
        log_odds += model.sizes.log_odds(smaller, larger)
        # Blocking found only the pairs that look best; those that it passed over count against.
        log_odds += np.log((pairs / (witnesses * larger.clip(max=FULL_SIZE))).clip(max=1))

        log_odds = np.minimum(log_odds, np.log(odds + 1e-30) + MAX_GAIN)
        log_odds -= CONFLICT_COST * ((conflicts * CONFLICT_SHARE >= pairs) & (pairs > conflicts))
        allowed: Floats = np.where(barred > 0, IMPOSSIBLE, log_odds)
        return allowed

    def take(self, which: Ints) -> Self:
        return type(self)(self.left[which], self.right[which], self.sums.take(which, axis=1))

    def joined(self, other: Self) -> Self:
        left, right = np.r_[self.left, other.left], np.r_[self.right, other.right]
        return type(self)(left, right, np.hstack([self.sums, other.sums]))

    def between(self, left: Ints, right: Ints) -> tuple[Self, Ints]:
        """The edges with new ends, summed where they coincide; and where each one went."""
        pairs, where = np.unique(pack(left, right), return_inverse=True)
        sums = np.array([np.bincount(where, row, len(pairs)) for row in self.sums], np.float32)
        return type(self)(*unpack(pairs), sums), where
