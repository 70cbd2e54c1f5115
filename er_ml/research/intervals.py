"""Intervals for a share, from the answers of a stratified sample.

They come from a Bayesian bootstrap with one imagined answer against each bound, placed in the
stratum where it would matter most. With a single stratum that is Clopper and Pearson's interval,
so it still holds when the sample shows no error at all.
"""

from dataclasses import dataclass

import numpy as np

from er_ml.arrays import Flags, Floats, Ints

DRAWS, TAIL = 4_000, 0.025

Interval = tuple[float, float]


@dataclass(frozen=True)
class Strata:
    stratum: Ints
    """Of each answer, numbered from 0."""
    sizes: Ints
    """How many pairs each stratum has."""

    def total(self, answers: Flags) -> float:
        """How many pairs these answers stand for."""
        return float((self.sizes / np.bincount(self.stratum))[self.stratum[answers]].sum())

    def interval(self, hit: Flags, miss: Flags, may_hit: Flags, may_miss: Flags) -> Interval | None:
        """For hits / (hits + misses). The last two are the answers that could have been each."""
        if not (hit | miss).any():
            return None
        share = self.total(hit) / self.total(hit | miss)
        low, high = self._lowest(hit, miss, may_miss), 1 - self._lowest(miss, hit, may_hit)
        return min(low, share), max(high, share)

    def _lowest(self, hit: Flags, miss: Flags, may_miss: Flags) -> float:
        answers = np.bincount(self.stratum)
        hits, misses = (np.bincount(self.stratum, kind) for kind in (hit, miss))
        unseen = self.sizes - answers
        possible = np.bincount(self.stratum, may_miss) > 0
        imagined = np.arange(len(answers)) == np.lexsort((unseen / answers, possible))[-1]
        counts = np.array([hits, misses + imagined, answers - hits - misses])
        draws: Floats = np.random.default_rng(0).gamma(counts, size=(DRAWS, *counts.shape))
        spread = (draws / draws.sum(axis=1, keepdims=True)) @ unseen
        all_hits, all_misses = hits.sum() + spread[:, 0], misses.sum() + spread[:, 1]
        return float(np.quantile(all_hits / (all_hits + all_misses), TAIL))
