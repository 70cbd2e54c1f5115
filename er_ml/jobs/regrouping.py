"""Routing again only where something has happened.

A pair is weighed among the records that plausible links join it to, and no further. So the
published links, entities and tasks still hold wherever such a component has no news.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, ends, numbers
from er_ml.identity.binding import decided_rows
from er_ml.jobs.basis import Basis
from er_ml.jobs.grouping import Grouping, group, ruled_out, with_open
from er_ml.jobs.pair_tables import surviving, updated
from er_ml.jobs.scoring import Scored
from er_ml.jobs.untouched import Earlier
from er_ml.matching import Resolution
from er_ml.matching.arrays import components

PLAUSIBLE = 0.001


def regroup(scored: Scored, basis: Basis, earlier: Earlier | None, *, overriding: bool) -> Grouping:
    """As `group`, which it leaves the whole input to unless the run is incremental."""
    matches, rules = scored.matches, scored.data.workflow.matching.rules
    # A rule's links come from all records at once, since a crowd silences it.
    links_by_rule = any(rule.outcome != "never" for rule in rules)
    if earlier is None or scored.rescored is None or scored.pairs is None or links_by_rule:
        return group(scored, basis, earlier, overriding=overriding)

    affected = _affected(scored, scored.pairs, scored.rescored, basis, earlier)
    left, right = ends(scored.pairs)
    local = np.append(affected, True)[matches.rows(basis.keys)]
    part = group(
        replace(scored, only=scored.pairs.filter(affected[left] & affected[right])),
        replace(basis, keys=basis.keys[local], entity=basis.entity[local]),
        earlier,
        overriding=overriding,
    )
    return _joined(part, affected, scored, earlier)


def _affected(
    scored: Scored, pairs: pa.Table, rescored: Flags, basis: Basis, earlier: Earlier
) -> Flags:
    """The components that hold a rescored or decided record, or have lost one."""
    matches, last, workflow = scored.matches, earlier.snapshot, scored.data.workflow
    links, count = last.folder["links"], len(matches.keys)
    # All deleted records stand as one more row.
    now = matches.rows(last.matches.keys)
    now = np.where(now < 0, count, now)
    odds = (
        numbers(links[name]) for name in ("probability", f"{workflow.matching.model}_probability")
    )
    plausible = np.fmax(*odds) >= min(PLAUSIBLE, workflow.thresholds.review)
    left, right = ends(pairs)
    fresh = rescored[left] | rescored[right]
    edges = [
        [now[end[plausible]] for end in ends(links)],
        *([now[end] for end in ends(last.folder[name])] for name in ("auto", "review")),
        [left[fresh], right[fresh]],
        list(ends(matches.folder["hints"])),
    ]
    component = components(count + 1, *map(np.concatenate, zip(*edges, strict=True)))
    decided = decided_rows([*basis.decisions, *earlier.recent], matches)
    touched = np.zeros(count + 1, bool)
    touched[component[np.r_[np.flatnonzero(rescored), decided, count]]] = True
    return touched[component[:-1]]


def _joined(part: Grouping, affected: Flags, scored: Scored, earlier: Earlier) -> Grouping:
    """The new grouping of the affected records, and the published one of the others."""
    matches, last, new = scored.matches, earlier.snapshot, part.resolution
    assert scored.rescored is not None

    def both(name: str, pairs: pa.Table) -> pa.Table:
        old = surviving(last.folder[name], last.matches, matches, without=affected)
        return pa.concat_tables([old, pairs.filter(affected[numbers(pairs["left"])])])

    def is_replaced(left: Ints, right: Ints) -> Flags:
        assert scored.rescored is not None
        return (affected[left] & affected[right]) | scored.rescored[left] | scored.rescored[right]

    links = updated(last.folder["links"], last.matches, matches, is_replaced, part.links)
    last.folder.release("links")
    auto = both("auto", new.auto.cast(last.folder["auto"].schema))
    doubtful = both("review", part.doubtful).sort_by("task")
    state = last.folder["state"].take(np.maximum(last.matches.rows(matches.keys), 0))
    floor = min(scored.data.workflow.thresholds.review, scored.data.workflow.thresholds.auto)
    resolution = Resolution(
        entity=components(len(affected), *ends(auto)),
        confidence=np.where(affected, new.confidence, numbers(state["confidence"])),
        rule=new.rule,
        auto=auto,
        review=doubtful,
        no_match_count=int(np.count_nonzero(numbers(links["probability"]) < floor)),
    )
    return Grouping(
        links,
        with_open(resolution, doubtful),
        doubtful,
        both("unaided", part.unaided),
        part.overridden,
        ruled_out(scored, links),
    )
