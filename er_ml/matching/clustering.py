"""Growing groups of records, best merges first."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from er_ml.arrays import Floats, Ints
from er_ml.matching.arrays import rank_within, scattered
from er_ml.matching.edges import Edges
from er_ml.matching.model import Model

STAGES = (9.0, 4.5, 2.0)
"""Log-odds. Sure merges go first everywhere, so that doubtful ones are judged on grown groups."""
SETTLED_SIZE = 4
"""A group takes in one neighbour at a time, and one more for each this many records it has."""


@dataclass(frozen=True)
class Tree:
    """The merges that were made: for each node, the one that took it in, and how surely."""

    parent: Ints
    log_odds: Floats
    """Never above that of an earlier merge on either side, so any cut of the tree is sound."""
    round: Ints

    @property
    def group(self) -> Ints:
        root = self.parent
        while ((above := root[root]) != root).any():
            root = above
        return root

    def joining(self, left: Ints, right: Ints) -> Floats:
        """The log-odds of the merge that put each pair in one group. All must be in one."""
        result, open_pairs = np.empty(len(left)), np.arange(len(left))
        while len(open_pairs):
            left_first = self.round[left] <= self.round[right]
            earlier, later = np.where(left_first, left, right), np.where(left_first, right, left)
            apart = self.parent[earlier] != later
            result[open_pairs] = self.log_odds[earlier]
            left, right, open_pairs = self.parent[earlier][apart], later[apart], open_pairs[apart]
        return result


def grow(rows: Ints, size: Ints, edges: Edges, model: Model, floor: float) -> Tree:
    """Merge while the log-odds reach `floor`. Ties go by `rows`, which has one for each node.

    Nodes beyond those are never merged. They stand for other
    groups that a node could have joined, and their odds count against each merge that it makes.
    """
    count = len(rows)
    tree = Tree(np.arange(count), np.full(count, np.inf), np.full(count, np.iinfo(np.int32).max))
    edges, size, weakest = deepcopy(edges), size.copy(), np.full(count, np.inf)
    plain, rounds = edges.log_odds(model, size), 0
    for stage in (*(stage for stage in STAGES if stage > floor), floor):
        while True:
            log_odds = _against_outsiders(count, edges, plain)
            good = np.flatnonzero(log_odds >= stage)
            if not len(good):
                break
            taken, taker, which = _next_merges(
                edges.left[good], edges.right[good], log_odds[good], size, rows
            )
            sure = np.minimum(log_odds[good[which]], np.minimum(weakest[taken], weakest[taker]))
            tree.parent[taken], tree.log_odds[taken], tree.round[taken] = taker, sure, rounds
            np.add.at(size, taker, size[taken])
            np.minimum.at(weakest, taker, sure)
            _follow_merges(edges, plain, taken, taker, model, size)
            rounds += 1
    return tree


def _against_outsiders(count: int, edges: Edges, log_odds: Floats) -> Floats:
    outside = edges.right >= count
    if not outside.any():
        return log_odds
    odds = np.exp(log_odds[outside].astype(np.float64).clip(max=700))
    elsewhere = np.bincount(edges.left[outside], odds, count + 1)
    rivalry = np.log1p(elsewhere[edges.left] + elsewhere[edges.right.clip(max=count)])
    return np.where(outside, -np.inf, log_odds - rivalry)


def _next_merges(
    left: Ints, right: Ints, log_odds: Floats, size: Ints, rows: Ints
) -> tuple[Ints, Ints, Ints]:
    """Groups that are each other's best, and small groups whose best is a settled one."""
    # Ties fall in a scattered order, or a chain of equal links would merge one link a round.
    score = log_odds + scattered(rows[left], rows[right]) * 1e-12
    swap = size[left] < size[right]
    large, small = np.where(swap, right, left), np.where(swap, left, right)
    best = np.full(len(size), -np.inf)
    np.maximum.at(best, np.r_[left, right], np.tile(score, 2))
    asking = np.flatnonzero(score == best[small])
    asking = asking[np.unique(small[asking], return_index=True)[1]]
    has_room = rank_within(large[asking], score[asking]) < size[large[asking]] // SETTLED_SIZE
    asking = asking[has_room | (score[asking] == best[large[asking]])]
    asking = asking[~np.isin(large[asking], small[asking])]
    return small[asking], large[asking], asking


def _follow_merges(
    edges: Edges, log_odds: Floats, taken: Ints, taker: Ints, model: Model, size: Ints
) -> None:
    """Edges that now coincide are summed in the place of the last. The others lead nowhere."""
    to = np.arange(len(size))
    to[taken] = taker
    involved = np.zeros(len(size), bool)
    involved[taken] = involved[taker] = True
    touched = np.flatnonzero(involved[edges.left] | involved[edges.right])
    left, right = to[edges.left[touched]], to[edges.right[touched]]
    moved = touched[left != right]
    changed, where = edges.take(moved).between(left[left != right], right[left != right])
    place = np.zeros(len(changed.left), np.intp)
    np.maximum.at(place, where, moved)
    edges.left[touched], edges.right[touched], log_odds[touched] = 0, 0, -np.inf
    edges.left[place], edges.right[place] = changed.left, changed.right
    edges.sums[:, place], log_odds[place] = changed.sums, changed.log_odds(model, size)
