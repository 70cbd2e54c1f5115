"""The pairs that quality is measured over, and a stratified sample of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from er_ml.arrays import Floats, Ints, ends, pack, unpack
from er_ml.errors import InputError
from er_ml.matching.arrays import pairs_within, rank_within, run_sizes, run_starts
from er_ml.research.fitted import Fitted
from er_ml.workflow import Thresholds

FLOOR = 0.01
"""Pairs below this are so many that a few labels could say nothing about them."""
UNMERGED_CUTS = (FLOOR, 0.05, 0.2)
MERGED_CUTS = (0.5, 0.8, 0.95, 0.99)
CUTS = np.array(UNMERGED_CUTS + MERGED_CUTS)
LARGEST_ENTITY = 1_000
"""In a larger entity, only the pairs that were compared count."""
MERGED_SHARE, AT_LEAST, SURPRISE = 0.7, 5, 0.02


@dataclass(frozen=True)
class Population:
    """The pairs at or above the floor, and those that are merged only through other records."""

    left: Ints
    right: Ints
    probability: Floats
    stratum: Ints
    """The index of the highest cut at which the pair is merged, or else that it reaches."""


def population_of(fitted: Fitted) -> Population:
    fitted.require_model("estimate from")
    links = fitted.links(0.5)
    links = links.select(["left", "right", "probability"]).filter(
        links["probability"].to_numpy() >= FLOOR
    )
    entities = [fitted.resolve(Thresholds(auto=cut, review=cut)).entity for cut in MERGED_CUTS]
    codes, first = np.unique(np.r_[pack(*ends(links)), _within(entities[0])], return_index=True)
    left, right = unpack(codes)
    probability = np.append(links["probability"].to_numpy(), 0)[np.minimum(first, len(links))]
    stratum = np.digitize(probability, UNMERGED_CUTS) - 1
    for index, entity in enumerate(entities, start=len(UNMERGED_CUTS)):
        stratum[entity[left] == entity[right]] = index
    return Population(left, right, np.maximum(probability, CUTS[stratum]), stratum)


def draw_sample(population: Population, size: int, seed: int) -> pa.Table:
    """left, right, stratum and stratum_pairs, mixed so that any first part is a sample too."""
    sizes = np.bincount(population.stratum, minlength=len(CUTS))
    if size < (fewest := AT_LEAST * len(CUTS)):
        raise InputError(f"a sample needs at least {fewest} pairs, not {size}")
    if not sizes.sum():
        raise InputError("no pair is likely enough to be sampled")
    wanted = _allocate(population, sizes, size)
    rank = rank_within(population.stratum, np.random.default_rng(seed).random(sizes.sum()))
    rows = np.flatnonzero(rank < wanted[population.stratum])
    rows = rows[np.argsort(rank[rows] / wanted[population.stratum[rows]], kind="stable")]
    stratum = population.stratum[rows]
    return pa.table(
        {
            "left": population.left[rows],
            "right": population.right[rows],
            "stratum": CUTS[stratum],
            "stratum_pairs": sizes[stratum],
        }
    )


def _allocate(population: Population, sizes: Ints, size: int) -> Ints:
    """Neyman's allocation, allowing for the model to be wrong where it is sure."""
    if size >= sizes.sum():
        return sizes
    mean = np.bincount(population.stratum, population.probability, len(CUTS)) / sizes.clip(min=1)
    mean = mean.clip(SURPRISE, 1 - SURPRISE)
    merit, merged = sizes * np.sqrt(mean * (1 - mean)), MERGED_CUTS[0] <= CUTS
    for side, share in ((merged, MERGED_SHARE), (~merged, 1 - MERGED_SHARE)):
        merit[side] *= share / (merit[side].sum() or 1)
    wanted: Ints = np.minimum(sizes, AT_LEAST)
    for _ in range(size - wanted.sum()):
        wanted[np.argmax(np.where(wanted < sizes, merit / (wanted + 0.5), -1))] += 1
    return wanted


def _within(entity: Ints) -> Ints:
    order = np.argsort(entity, kind="stable")
    starts = run_starts(entity[order])
    sizes = run_sizes(starts, len(order))
    one, other, _ = pairs_within(starts[sizes <= LARGEST_ENTITY], sizes[sizes <= LARGEST_ENTITY])
    return pack(order[one], order[other])
