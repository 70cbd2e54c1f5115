"""Joining nodes along links, best first, as far as a constraint allows."""

from collections.abc import Callable

import numpy as np

from er_ml.arrays import Flags, Ints, pack
from er_ml.matching.arrays import components

Separate = Callable[[Ints, Ints, Ints, Ints], Flags]
"""Given each node's group, the nodes still in play and pairs of groups: which must stay apart."""


def join(group: Ints, left: Ints, right: Ints, separate: Separate) -> Ints:
    """The groups after taking the links in order and skipping those that `separate` forbids.

    A link that comes first for both of its groups waits on no other, so all such go in one round.
    """
    group, playing = group.copy(), np.arange(len(group))
    while len(left):
        one, other = group[left], group[right]
        first = np.sort(np.unique(pack(one, other), return_index=True)[1])
        first = first[one[first] != other[first]]
        if not len(first):
            break
        playing = playing[np.isin(group[playing], np.r_[one[first], other[first]])]
        first = first[~separate(group, playing, one[first], other[first])]
        left, right, one, other = left[first], right[first], one[first], other[first]
        labels, earliest = np.unique(np.c_[one, other].ravel(), return_index=True)
        ready = np.bincount(earliest // 2, minlength=len(one)) == 2
        renamed = labels.copy()
        renamed[np.searchsorted(labels, np.maximum(one, other)[ready])] = np.minimum(one, other)[
            ready
        ]
        playing = playing[np.isin(group[playing], labels)]
        group[playing] = renamed[np.searchsorted(labels, group[playing])]
    return group


def spanning(count: int, left: Ints, right: Ints) -> Ints:
    """The links, given best first, that connect something new: a best spanning forest."""
    chosen, at = np.zeros(len(left), bool), np.arange(len(left))
    while len(at):
        first = np.full(count, len(at))
        np.minimum.at(first, np.r_[left, right], np.tile(np.arange(len(at)), 2))
        first = first[first < len(at)]
        chosen[at[first]] = True
        group = components(count, left[first], right[first])
        left, right = group[left], group[right]
        at, left, right = at[left != right], left[left != right], right[left != right]
    return np.flatnonzero(chosen)
