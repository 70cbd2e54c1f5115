"""Grouping records twice, so that one with two good homes is given to neither."""

import numpy as np

from er_ml.arrays import Flags, Floats, Ints
from er_ml.matching.clustering import grow
from er_ml.matching.edges import Edges
from er_ml.matching.model import Model

TEMPTING = -3.0
"""Log-odds from which another group is a real alternative."""
CLOSE_CONTEST = 4
"""A candidate with at least one in this many of its competitors' odds is given even odds."""


def weigh_groups(
    rows: Ints, size: Ints, edges: Edges, model: Model, floor: float
) -> tuple[Floats, Flags]:
    """For each edge, the log-odds that its ends are one entity, and whether they were grouped."""
    count = len(size)
    tree = grow(rows, size, edges, model, floor)
    group = tree.group
    together = group[edges.left] == group[edges.right]
    log_odds = np.empty(len(together))
    log_odds[together] = tree.joining(edges.left[together], edges.right[together])

    # Now that the groups are known, grow again those whose members had somewhere else to go.
    across = np.flatnonzero(~together)
    member = np.r_[edges.left[across], edges.right[across]]
    elsewhere = group[np.r_[edges.right[across], edges.left[across]]]
    options, _ = edges.take(np.tile(across, 2)).between(member, count + elsewhere)
    sizes = np.r_[size, np.bincount(group, size, count).astype(size.dtype)]
    tempted = options.left[options.log_odds(model, sizes) > TEMPTING]
    contested = np.isin(group, group[tempted])
    again = np.flatnonzero(together & contested[edges.left])
    options = options.take(np.flatnonzero(contested[options.left]))
    tree = grow(rows, sizes, edges.take(again).joined(options), model, floor)
    group = np.where(contested, tree.group, group)
    together = group[edges.left] == group[edges.right]
    again = again[together[again]]
    log_odds[again] = tree.joining(edges.left[again], edges.right[again])

    apart = np.flatnonzero(~together)
    between, where = edges.take(apart).between(group[edges.left[apart]], group[edges.right[apart]])
    sizes = np.bincount(group, size, count).astype(size.dtype)
    log_odds[apart] = _shared_out(between, between.log_odds(model, sizes))[where]
    return log_odds, together


def _shared_out(between: Edges, log_odds: Floats) -> Floats:
    """Log-odds for groups that stayed apart, each against the others that they might join."""
    log_odds = log_odds.astype(np.float64).clip(max=30)
    odds = np.exp(log_odds)
    total = np.bincount(np.r_[between.left, between.right], np.tile(odds, 2))
    others = (total[between.left] + total[between.right] - 2 * odds).clip(min=0)
    shared: Floats = log_odds - np.log1p(others)
    # A tie splits the odds, which alone would hide a record with two good homes from review.
    return np.where(odds >= 1 + others / CLOSE_CONTEST, shared.clip(min=0), shared)
