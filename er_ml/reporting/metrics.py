"""How good a result is, as plain functions over arrays.

`entity` and `truth` label each record. A truth of -1 leaves the record, and its pairs, out of every
metric. `probability` and `is_match` describe scored pairs. Nothing to measure gives NaN.
"""

from typing import NamedTuple

import numpy as np

from er_ml.arrays import Flags, Floats, Ints

CALIBRATION_FLOOR = 0.05
"""Hopeless pairs are so many, and so easy, that they would make any model look calibrated."""


class Scores(NamedTuple):
    precision: float
    recall: float
    f1: float


class Curve(NamedTuple):
    """Precision and recall at each distinct probability, from the highest down."""

    threshold: Floats
    precision: Floats
    recall: Floats


class Reliability(NamedTuple):
    """For each tenth of the probability scale that has pairs: what was said, and what was so."""

    predicted: Floats
    observed: Floats
    pairs: Ints


def pairwise(entity: Ints, truth: Ints) -> Scores:
    """Scores over pairs of records in one entity, counted without making the pairs."""
    found, real, both = (_pairs_within(group) for group in _groups(entity, truth))
    return Scores(_share(both, found), _share(both, real), _share(2 * both, found + real))


def bcubed(entity: Ints, truth: Ints) -> Scores:
    """Scores averaged over records, so that a few large entities do not outweigh the rest."""
    found, real, both = (np.bincount(group)[group] for group in _groups(entity, truth))
    precision, recall = (_share((both / size).sum(), len(both)) for size in (found, real))
    return Scores(precision, recall, _share(2 * precision * recall, precision + recall))


def true_pair_count(truth: Ints) -> int:
    return _pairs_within(_numbered(truth[truth >= 0]))


def judge(left: Ints, right: Ints, truth: Ints) -> tuple[Flags, Flags]:
    """Which pairs the truth covers, and which of the covered ones are matches."""
    covered = (truth[left] >= 0) & (truth[right] >= 0)
    return covered, (truth[left] == truth[right])[covered]


def blocking_recall(is_match: Flags, true_pairs: int) -> float:
    """The share of true pairs that were compared at all."""
    return _share(int(is_match.sum()), true_pairs)


def precision_recall(probability: Floats, is_match: Flags, true_pairs: int) -> Curve:
    """Recall is out of all true pairs, those that blocking missed included."""
    threshold, level = np.unique(probability, return_inverse=True)
    taken = np.bincount(level)[::-1].cumsum()
    right = np.bincount(level, weights=is_match)[::-1].cumsum()
    return Curve(threshold[::-1], right / taken, right / (true_pairs or np.nan))


def average_precision(probability: Floats, is_match: Flags, true_pairs: int) -> float:
    curve = precision_recall(probability, is_match, true_pairs)
    return float(np.diff(curve.recall, prepend=0) @ curve.precision) if true_pairs else np.nan


def reliability(probability: Floats, is_match: Flags) -> Reliability:
    scored = probability > CALIBRATION_FLOOR
    tenth = np.minimum(probability[scored] * 10, 9).astype(int)
    pairs = np.bincount(tenth)
    predicted, observed = (
        np.bincount(tenth, weights=values[scored])[pairs > 0] / pairs[pairs > 0]
        for values in (probability, is_match)
    )
    return Reliability(predicted, observed, pairs[pairs > 0])


def calibration_error(probability: Floats, is_match: Flags) -> float:
    """The expected calibration error over ten equal bins, of the pairs above the floor."""
    predicted, observed, pairs = reliability(probability, is_match)
    return _share((np.abs(predicted - observed) * pairs).sum(), int(pairs.sum()))


def review_load(task: Ints, record_count: int) -> float:
    """Tasks for each 1,000 records, given the task of each doubtful pair."""
    return _share(1000 * len(np.unique(task)), record_count)


def _groups(entity: Ints, truth: Ints) -> tuple[Ints, Ints, Ints]:
    """For each covered record: its entity, its true entity, and the overlap of the two."""
    found, real = _numbered(entity[truth >= 0]), _numbered(truth[truth >= 0])
    return found, real, _numbered(found.astype(np.int64) * len(real) + real)


def _numbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _pairs_within(group: Ints) -> int:
    sizes = np.bincount(group)
    return int((sizes * (sizes - 1) // 2).sum())


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
