"""Each pair's probability in the light of the pairs around it."""

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Floats, ends
from er_ml.attributes import Role
from er_ml.matching.arrays import (
    components,
    logit,
    sigmoid,
)
from er_ml.matching.barriers import Barriers
from er_ml.matching.contest import CLOSE_CONTEST, weigh_groups
from er_ml.matching.dataset import Dataset
from er_ml.matching.edges import IMPOSSIBLE, Edges
from er_ml.matching.exclusivity import PLAUSIBLE, exclusivity_penalty
from er_ml.matching.fellegi_sunter import LN2
from er_ml.matching.model import Model
from er_ml.matching.scoring import evidence_in
from er_ml.workflow import Workflow
from er_ml.workflow.matching import ModelKind

# All in natural log-odds.
CERTAIN = 8.0
"""From this up, links need no weighing unless they lead to a contradiction."""
NO_STRANGERS, OUTWEIGHED = 7.0, 0.75
TELLS_APART = (Role.GIVEN_NAME, Role.GENERATION, Role.BIRTH, Role.IDENTIFIER, Role.UNIT)
DIFFERENT_BITS = -1.5


def in_context(
    data: Dataset, model: Model, pairs: pa.Table, kind: ModelKind, barriers: Barriers
) -> pa.Table:
    """The pairs, with `probability` and `together` (in one group)."""
    count, (left, right) = len(data), ends(pairs)
    # Only a label gives a probability of exactly 0.
    barred = barriers.forbid(left, right) | (pairs[f"{kind}_probability"].to_numpy() == 0)
    own = logit(pairs[f"{kind}_probability"].to_numpy())
    own = np.where(barred, IMPOSSIBLE, own + model.sizes.pairing)
    conflict = _conflicts(data, pairs, own)
    log_odds = own + exclusivity_penalty(data, left, right, own)

    core = components(count, left[log_odds >= CERTAIN], right[log_odds >= CERTAIN])
    spoilt = core[left[(barred | conflict) & (core[left] == core[right])]]
    core = np.where(np.isin(core, spoilt), np.arange(count), core)
    plausible = _plausible(model, log_odds)
    one, other = core[left], core[right]
    region = components(count, one[plausible], other[plausible])
    together = one == other
    at = np.flatnonzero(~together & (region[one] == region[other]))

    first_log_odds = logit(pairs["lightgbm_probability"].to_numpy()[at])
    first_log_odds -= pairs["lightgbm_correction"].to_numpy()[at]
    edges, where = Edges.of(
        one[at],
        other[at],
        evidence_in(pairs, model, at),
        log_odds=log_odds[at],
        offset=log_odds[at] - model.sizes.pairing - first_log_odds,
        conflict=conflict[at],
        barred=barred[at],
    ).between(one[at], other[at])
    floor = float(logit(np.array(min(data.workflow.thresholds.auto, 0.5))))
    sizes = np.bincount(core, minlength=count)
    weighed, joined = weigh_groups(data.rows, sizes, edges, model, floor)
    log_odds[together] = log_odds[together].clip(min=CERTAIN)
    # Two equally good partners split the odds, and both deserve a steward's look.
    tied = (own > 0) & (log_odds < own) & (log_odds > -np.log(CLOSE_CONTEST))
    log_odds[at], together[at] = weighed[where], joined[where]
    tied &= log_odds > -2 * np.log(CLOSE_CONTEST)
    log_odds[tied] = log_odds[tied].clip(min=0)
    pairs = pairs.append_column("probability", pa.array(sigmoid(log_odds)))
    return pairs.append_column("together", pa.array(together))


def binding(workflow: Workflow, model: Model, pairs: pa.Table) -> Flags:
    """The pairs that can bear on another, or be routed anywhere.

    Records that these connect come out the same whether or not the rest are there.
    """
    probability = pairs[f"{workflow.matching.model}_probability"].to_numpy()
    own = logit(probability) + model.sizes.pairing
    routed = sigmoid(own) >= min(workflow.thresholds.review, workflow.thresholds.auto)
    binds: Flags = _plausible(model, own) | routed
    return binds


def _plausible(model: Model, log_odds: Floats) -> Flags:
    return log_odds + max(model.sizes.joining - model.sizes.pairing, 0) > PLAUSIBLE


def _conflicts(data: Dataset, pairs: pa.Table, log_odds: Floats) -> Flags:
    """Pairs that are no strangers, differ as relatives or flats do, and may well be such."""
    differ = np.zeros(len(pairs), bool)
    for name, role in data.roles.items():
        if role in TELLS_APART:
            differ |= pairs[f"weight_{name}"].to_numpy() < DIFFERENT_BITS
    related = pairs["match_weight"].to_numpy() * LN2 > NO_STRANGERS
    conflict: Flags = differ & related & (log_odds < OUTWEIGHED)
    return conflict
