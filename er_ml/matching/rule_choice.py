"""Choosing the few blocking rules that find nearly all matches of a large input."""

import numpy as np

from er_ml.arrays import Floats, Ints, is_in
from er_ml.matching.blocking import BlockingRule

MAX_RULES = 30
MAX_PAIRS_PER_MATCH = 100
MAX_PAIRS_PER_ANCHOR = 12
CHEAP_PAIRS = 1_000_000
"""Up to this many pairs in all, any rule that finds something new is worth its cost."""
SORT_COST = 0.2
"""What running one more rule costs, counted in pairs per anchor."""


def choose_rules(
    made: dict[BlockingRule, Ints], pairs: Ints, probability: Floats, anchors: int, scale: float
) -> list[BlockingRule]:
    """Pick greedily by new matches found per pair made.

    `made` holds each rule's pairs around the anchor records; `pairs` are those that were scored.
    Each stands for `scale` pairs of the whole input.
    """
    likely = probability > 0.05
    matches, missing = pairs[likely], probability[likely].copy()
    rules = [rule for rule in made if len(made[rule]) <= MAX_PAIRS_PER_ANCHOR * anchors]
    if not rules:
        return []
    finds = np.array([is_in(matches, np.sort(made[rule])) for rule in rules], np.float32)
    cost = np.array([len(made[rule]) for rule in rules]) - finds.sum(axis=1) + SORT_COST * anchors
    chosen: list[BlockingRule] = []
    spent = 0.0
    while len(chosen) < MAX_RULES:
        value = finds @ missing / cost
        best = int(np.argmax(value))
        spent += len(made[rules[best]]) * scale
        if value[best] <= (1 / MAX_PAIRS_PER_MATCH if spent > CHEAP_PAIRS else 0):
            break
        chosen.append(rules[best])
        missing[finds[best] > 0] = 0
    # A sample with few matches cannot show which rules the rest of the input will need.
    if len(matches) < 200:
        cheapest = [rules[i] for i in np.argsort(cost, kind="stable") if rules[i] not in chosen]
        chosen += cheapest[: MAX_RULES - len(chosen)]
    return chosen
