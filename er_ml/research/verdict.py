"""Why two records did or did not end in one entity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import breadth_first_order

from er_ml.arrays import Ints, ends, pack
from er_ml.matching.barriers import Barriers
from er_ml.matching.rule_checks import clauses_of
from er_ml.research.display import percent
from er_ml.research.fitted import Fitted

MENTIONED = 3

Link = dict[str, Any]
Reason = tuple[str, str]


@dataclass(frozen=True)
class Verdict:
    same_entity: bool
    reason: str
    because: str
    probability: float | None


def verdict_on(fitted: Fitted, one: int, other: int) -> Verdict:
    entity, links = fitted.resolution.entity, fitted.links(fitted.workflow.thresholds.auto)
    own = (pc.field("left") == min(one, other)) & (pc.field("right") == max(one, other))
    link = next(iter(links.filter(own).to_pylist()), None)
    same = bool(entity[one] == entity[other])
    reason, because = (_merged if same else _apart)(fitted, one, other, link)
    return Verdict(same, reason, because, link["probability"] if link else None)


def _merged(fitted: Fitted, one: int, other: int, link: Link | None) -> Reason:
    auto = fitted.workflow.thresholds.auto
    if _listed(fitted.constraints.same, one, other):
        return "decision", "a person decided that they are the same"
    if _labelled_same(fitted, one, other):
        return "label", "they are labelled as the same"
    if link and link["together"] and link["probability"] >= auto:
        merging = [rule.name for rule in fitted.workflow.matching.rules if rule.outcome == "auto"]
        if link["rule"] in merging:
            return "rule", f"the rule {link['rule']} matches them"
        return "model", f"{_chance(link)} reaches auto ({auto:g})"
    between = _between(fitted, one, other)
    if not between:
        return "through_others", "a person's decision joined their entities"
    more = f" and {len(between) - MENTIONED} more" if len(between) > MENTIONED else ""
    names = ", ".join(map(fitted.name, between[:MENTIONED]))
    return "through_others", f"they are joined through {names}{more}"


def _apart(fitted: Fitted, one: int, other: int, link: Link | None) -> Reason:
    if barred := _barrier(fitted, one, other):
        return barred
    thresholds, entity = fitted.workflow.thresholds, fitted.resolution.entity
    if _listed(entity[np.column_stack(ends(fitted.resolution.review))], entity[one], entity[other]):
        if link and link["rule"]:
            why = f"the rule {link['rule']} matches them"
        elif link and link["probability"] >= thresholds.auto:
            why = f"{_chance(link)} is high, but their groups do not hold together"
        elif link and link["probability"] >= thresholds.review:
            why = f"{_chance(link)} is below auto ({thresholds.auto:g})"
        else:
            why = "other records of their entities may match"
        return "review", f"{why}, so they wait for review"
    if link:
        return "too_weak", f"{_chance(link)} is below review ({thresholds.review:g})"
    if fitted.model is None:
        return "never_compared", "no rule matches them"
    return "never_compared", "blocking did not pair them, so they were never compared"


def _barrier(fitted: Fitted, one: int, other: int) -> Reason | None:
    data, entity = fitted.data, fitted.resolution.entity
    left, right = np.array([one]), np.array([other])
    if _listed(entity[fitted.constraints.different.reshape(-1, 2)], entity[one], entity[other]):
        return "decision", "a person decided that their entities are different"
    if fitted.labels is not None:
        apart = np.column_stack(ends(fitted.labels.filter(~pc.field("match"))))
        if _listed(entity[apart], entity[one], entity[other]):
            return "label", "records of their entities are labelled as different"
    for rule in fitted.workflow.matching.rules:
        if rule.outcome == "never" and any(c.holds(left, right)[0] for c in clauses_of(rule, data)):
            return "rule", f"the rule {rule.name} forbids it"
    if not data.may_pair(left, right)[0]:
        return "constraint", "both come from one source that is declared free of duplicates"
    rows = np.flatnonzero(np.isin(entity, entity[[one, other]]))
    if Barriers(data).separate(entity, rows, entity[left], entity[right])[0]:
        causes = "a duplicate-free source, a never rule or one_to_one"
        return "constraint", f"{causes} keeps apart other records of their two entities"
    return None


def _labelled_same(fitted: Fitted, one: int, other: int) -> bool:
    if fitted.labels is None:
        return False
    return _listed(np.column_stack(ends(fitted.labels.filter(pc.field("match")))), one, other)


def _between(fitted: Fitted, one: int, other: int) -> list[int]:
    """The records on the path of merging links from one to the other."""
    auto, count = fitted.resolution.auto, len(fitted.data)
    graph = coo_array((np.ones(len(auto)), ends(auto)), shape=(count, count))
    _, towards_other = breadth_first_order(graph.tocsr(), other, directed=False)
    path = []
    while (one := int(towards_other[one])) not in (other, -9999):
        path.append(one)
    return path


def _listed(pairs: Ints, one: Any, other: Any) -> bool:
    return bool((pack(*pairs.reshape(-1, 2).T) == pack(np.array(one), np.array(other))).any())


def _chance(link: Link) -> str:
    return f"their probability ({percent(link['probability'])})"
