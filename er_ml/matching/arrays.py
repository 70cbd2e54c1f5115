"""NumPy building blocks for groups of rows and sets of pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from er_ml.arrays import Floats, Ints, in_parallel, numbers, order_by, pack


def in_parts(function: Callable[[slice], Floats], length: int, size: int) -> Floats:
    """The function's results for each part of a range, joined. Parts fit the processor's cache."""
    if length <= size:
        return function(slice(None))
    parts = (slice(start, start + size) for start in range(0, length, size))
    return np.concatenate(in_parallel(function, parts))


def run_starts(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)])


def run_sizes(starts: Ints, total: int) -> Ints:
    return np.diff(starts, append=total)


def scattered(left: Ints, right: Ints) -> Ints:
    """A fixed shuffle of pairs of rows, below a million, to break ties with."""
    return pack(left, right) % 999_983 * 7919 % 999_983


def spread(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Every position of every range, and the range that it belongs to."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner], owner


def pairs_within(starts: Ints, sizes: Ints) -> tuple[Ints, Ints, Ints]:
    """Every two positions of each range, and the range that they belong to."""
    first, owner = spread(starts, sizes)
    second, which = spread(first + 1, (starts + sizes)[owner] - first - 1)
    return first[which], second, owner[which]


def rank_within(groups: Ints, score: NDArray[Any]) -> Ints:
    """Each item's place in its group, 0 for the highest score. Ties keep their order."""
    order = order_by(groups, -score)
    starts = run_starts(groups[order])
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - np.repeat(starts, run_sizes(starts, len(order)))
    return rank


def combined(columns: Sequence[Ints], length: int) -> Ints:
    """One dense code for each distinct row of the columns, whose own codes start at -1."""
    code: Ints = np.zeros(length, np.int64)
    for column in columns:
        # Numbering is the dear part, so it waits until the next column would not fit.
        width = int(column.max(initial=0)) + 2
        if int(code.max(initial=0)) >= 2**62 // width:
            code = _numbered(code)
        code = code.astype(np.int64, copy=False) * width + (column + 1)
    return _numbered(code)


def _numbered(values: Ints) -> Ints:
    return numbers(pa.array(values).dictionary_encode().indices)


def components(count: int, left: Ints, right: Ints) -> Ints:
    """For each node, the smallest node that it is connected to."""
    label: Ints = np.arange(count, dtype=np.int32)
    while len(left):
        np.minimum.at(label, np.maximum(left, right), np.minimum(left, right))
        while ((above := label[label]) != label).any():
            label = above
        left, right = label[left], label[right]
        left, right = left[left != right], right[left != right]
    return label


def sigmoid(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-log_odds.astype(np.float64).clip(-700, 700)))
    return probability


def logit(probability: Floats) -> Floats:
    probability = probability.clip(1e-300, 1 - 1e-15)
    log_odds: Floats = np.log(probability / (1 - probability))
    return log_odds
