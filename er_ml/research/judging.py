"""Three ways to count a result's right and wrong pairs: a truth, a sample, or the model's word."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints, ends
from er_ml.errors import InputError
from er_ml.reporting.metrics import true_pair_count
from er_ml.research.intervals import Interval, Strata
from er_ml.research.sampling import Population


@dataclass(frozen=True)
class Quality:
    """Over pairs of records in one entity. A share with nothing to measure is None."""

    precision: float | None
    recall: float | None
    false_merges: float
    missed_merges: float
    precision_interval: Interval | None = None
    recall_interval: Interval | None = None

    @classmethod
    def of(cls, right: float, wrong: float, missed: float, *intervals: Interval | None) -> Self:
        precision, recall = (
            float(right / (right + errors)) if right + errors else None
            for errors in (wrong, missed)
        )
        return cls(precision, recall, float(wrong), float(missed), *intervals)


Judge = Callable[[Ints], Quality]
"""From each record's entity to the quality of those entities."""


def by_truth(truth: Ints) -> Judge:
    known, real = truth >= 0, true_pair_count(truth)

    def judge(entity: Ints) -> Quality:
        found = entity[known].astype(np.int64)
        right = true_pair_count(found * (truth.max() + 1) + truth[known])
        return Quality.of(right, true_pair_count(found) - right, real - right)

    return judge


def by_probabilities(population: Population) -> Judge:
    def judge(entity: Ints) -> Quality:
        merged, chance = entity[population.left] == entity[population.right], population.probability
        right, missed = float(chance[merged].sum()), float(chance[~merged].sum())
        return Quality.of(right, int(merged.sum()) - right, missed)

    return judge


def by_sample(sample: pa.Table) -> Judge:
    """`sample` has left, right, stratum, stratum_pairs and `match`, which is null if not known."""
    answered = sample.filter(sample["match"].is_valid())
    if len(sample["stratum"].unique()) > len(answered["stratum"].unique()):
        raise InputError(
            f"{len(answered)} answers leave a stratum of the sample with none; label some more"
        )
    (left, right), match = ends(answered), answered["match"].to_numpy()
    _, first, stratum = np.unique(answered["stratum"].to_numpy(), True, True)
    strata = Strata(stratum, answered["stratum_pairs"].to_numpy()[first])
    if (strata.sizes < np.bincount(stratum)).any():
        raise InputError("the sample has more answers than `stratum_pairs`; were rows repeated?")

    def judge(entity: Ints) -> Quality:
        merged = entity[left] == entity[right]
        hit, wrong, missed = merged & match, merged & ~match, ~merged & match
        return Quality.of(
            strata.total(hit),
            strata.total(wrong),
            strata.total(missed),
            strata.interval(hit, wrong, merged, merged),
            strata.interval(hit, missed, merged, ~merged),
        )

    return judge
