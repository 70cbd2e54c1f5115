"""Routing under stewards' decisions."""

from collections import defaultdict
from itertools import product

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, ends, numbers
from er_ml.identity.binding import decided_pairs
from er_ml.identity.ledger import Decision
from er_ml.jobs.scoring import Scored
from er_ml.matching import Constraints, Resolution, link, route
from er_ml.matching.arrays import components

MAX_FOLLOWERS = 100


def route_decided(
    scored: Scored, decisions: list[Decision], previous: Ints
) -> tuple[pa.Table, Resolution, Constraints]:
    """The links and their routes. `previous` is each row's present entity id, or 0.

    When a steward parts two records, the rest of their entity follows one or the other. Such a
    follower fits both equally, and would be sent back to review by every run. So it keeps the side
    that the steward saw it take, for as long as it still matches that side.
    """
    same, different = decided_pairs(decisions, scored.matches)
    named = np.unique(different)
    side = np.where(np.isin(previous, previous[named]), previous, 0)
    while True:
        derived = np.array(_across(different, side), np.int32).reshape(-1, 2)
        constraints = Constraints(same, np.concatenate([different, derived]))
        links = _link(scored, scored.pairs, constraints)
        resolution = route(scored.data, links, scored.data.workflow.thresholds, constraints)
        place = side << 32 | resolution.entity
        strayed = (side > 0) & ~np.isin(place, place[named])
        if not strayed.any():
            return links, resolution, constraints
        side[strayed] = 0


def undecided_links(scored: Scored, links: pa.Table, decided: Ints) -> tuple[pa.Table, Flags]:
    """The links around the decided rows as if nothing were decided, and the rows that they span."""
    component = components(len(scored.matches.keys), *ends(links))
    affected = np.isin(component, component[decided])
    pairs = scored.pairs
    if pairs is not None:
        pairs = pairs.filter(affected[numbers(pairs["left"])])
    free = _link(scored, pairs, None)
    return free.filter(affected[numbers(free["left"])]), affected


def _link(scored: Scored, pairs: pa.Table | None, constraints: Constraints | None) -> pa.Table:
    return link(scored.data, scored.choice.model if scored.choice else None, pairs, constraints)


def _across(different: Ints, side: Ints) -> list[list[int]]:
    """Every pair of rows between two sides that are held apart."""
    members = defaultdict(list)
    for row in np.flatnonzero(side).tolist():
        members[side[row]].append(row)
    return [
        sorted(pair)
        for one, other in np.unique(np.sort(side[different]), axis=0)
        if one != other
        for pair in product(members[one][:MAX_FOLLOWERS], members[other][:MAX_FOLLOWERS])
    ]
