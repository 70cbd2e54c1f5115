"""From scored pairs and decisions to entities and tasks."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, first_rows, numbers, pack
from er_ml.errors import InputError
from er_ml.identity.backlog import backlog
from er_ml.identity.binding import by_row, covered, decided_rows
from er_ml.identity.keys import span
from er_ml.identity.ledger import Decision
from er_ml.identity.live import Live
from er_ml.identity.regrouping import broken
from er_ml.jobs.basis import Basis
from er_ml.jobs.constrained import route_decided, undecided_links
from er_ml.jobs.hints import HINT_RULE
from er_ml.jobs.job import Job
from er_ml.jobs.scoring import Scored
from er_ml.jobs.untouched import Earlier, steady_links
from er_ml.matching import Resolution, route
from er_ml.matching.barriers import Barriers
from er_ml.matching.routing import STEWARD
from er_ml.store.snapshot import Matches
from er_ml.workflow import Workflow

PAIRS = pa.schema(
    {"left": pa.int32(), "right": pa.int32(), "probability": pa.float64(), "rule": pa.string()}
)


@dataclass(frozen=True)
class Grouping:
    links: pa.Table
    resolution: Resolution
    """Its `review` holds only the pairs that wait for an answer."""
    doubtful: pa.Table
    """task, left, right, probability, rule, unanswered. An undone answer reopens its pairs."""
    unaided: pa.Table
    """The automatic links as they would be with no decisions: what an undoing goes back to."""
    overridden: list[Decision]
    ruled_out: int
    """How many of the scored pairs a `never` rule keeps apart."""
    rescored: Flags | None = None
    """As `Scored` has it."""


def group(scored: Scored, basis: Basis, earlier: Earlier | None, *, overriding: bool) -> Grouping:
    """When `overriding`, the decisions marked as overridable give way to the matching."""
    matches, data, workflow = scored.matches, scored.data, scored.data.workflow
    firm = [d for d in basis.decisions if not (overriding and d.overridable)]
    links, resolution, constraints = route_decided(scored, firm, basis.ids_in(matches))
    steady = steady_links(scored, basis, earlier, links, resolution.entity) if earlier else None
    if steady is not None:
        links, resolution = steady, route(data, steady, workflow.thresholds, constraints)
    unaided, free_links = _plain(resolution.auto), links
    if basis.decisions:
        free_links, affected = undecided_links(
            scored, links, decided_rows(basis.decisions, matches)
        )
        alone = _plain(route(data, free_links, workflow.thresholds).auto)
        unaided = pa.concat_tables([unaided.filter(~affected[numbers(unaided["left"])]), alone])
    matches.folder.release("pairs")

    rows = decided_rows(basis.decisions, matches)
    entity = by_row(matches.keys[rows], resolution.entity[rows])
    lost = [d for d in basis.decisions if d.action != "pin" and broken(d, entity)]
    for decision in lost:
        if not (overriding and decision.overridable):
            raise InputError(f"{decision} cannot hold under this workflow; undo it, and run again")
    lost += [d for d in basis.decisions if d.action == "pin" and overriding and d.overridable]
    gone = {decision.id for decision in lost}
    standing = [decision for decision in basis.decisions if decision.id not in gone]
    doubtful = _doubtful(workflow, matches, free_links, resolution, standing)
    return Grouping(
        links, with_open(resolution, doubtful), doubtful, unaided, lost, ruled_out(scored, links)
    )


def as_they_stand(job: Job, basis: Basis) -> Grouping:
    """The present entities and tasks, with no matching."""
    assert job.entry and job.previous
    folder, entity = job.previous.folder, basis.entity
    with job.store.reading():
        unanswered = backlog(Live(job.store, job.entry, job.previous)).unanswered
    doubtful = folder["review"].drop_columns("unanswered")
    doubtful = doubtful.append_column("unanswered", pa.array(unanswered))
    moved = entity != job.previous.entity
    auto, state = folder["auto"], folder["state"]
    counts = json.loads(job.store.value("select counts from runs where id = ?", job.previous.run))
    barred = counts["no_match_pairs_by_rules"]
    resolution = Resolution(
        entity=first_rows(entity),
        confidence=np.where(moved, 1, numbers(state["confidence"])),
        rule=pc.if_else(moved, STEWARD, state["rule"].cast(pa.string())).combine_chunks(),
        auto=auto.filter(entity[numbers(auto["left"])] == entity[numbers(auto["right"])]),
        review=doubtful,
        no_match_count=counts["no_match_pairs_by_model"] + barred,
    )
    resolution = with_open(resolution, doubtful)
    return Grouping(folder["links"], resolution, doubtful, folder["unaided"], [], barred)


def without_tasks(grouping: Grouping) -> Grouping:
    none = grouping.doubtful[:0]
    return replace(grouping, resolution=with_open(grouping.resolution, none), doubtful=none)


def pair_counts(grouping: Grouping) -> dict[str, int]:
    resolution, counts = grouping.resolution, {}
    for name, pairs in {"auto": resolution.auto, "review": resolution.review}.items():
        by_model = counts[f"{name}_pairs_by_model"] = pairs["rule"].null_count
        counts[f"{name}_pairs_by_rules"] = len(pairs) - by_model
    return counts | {
        "no_match_pairs_by_model": max(0, resolution.no_match_count - grouping.ruled_out),
        "no_match_pairs_by_rules": grouping.ruled_out,
        "tasks": len(resolution.review["task"].unique()),
    }


def ruled_out(scored: Scored, links: pa.Table) -> int:
    if all(rule.outcome != "never" for rule in scored.data.workflow.matching.rules):
        return 0
    return int(Barriers(scored.data).forbid(numbers(links["left"]), numbers(links["right"])).sum())


def _plain(pairs: pa.Table) -> pa.Table:
    return pairs.select(PAIRS.names).cast(PAIRS)


def with_open(resolution: Resolution, doubtful: pa.Table) -> Resolution:
    return replace(resolution, review=doubtful.filter(doubtful["unanswered"]))


def _doubtful(
    workflow: Workflow,
    matches: Matches,
    links: pa.Table,
    resolution: Resolution,
    decisions: list[Decision],
) -> pa.Table:
    """The routed tasks, and one for each two entities that a hint or an answered link joins."""
    entity, rows = resolution.entity, decided_rows(decisions, matches)
    holder = by_row(rows, entity[rows])

    def ends(pairs: pa.Table) -> tuple[Ints, Ints]:
        return entity[numbers(pairs["left"])], entity[numbers(pairs["right"])]

    hints = matches.folder["hints"]
    extra = hints.append_column("rule", pa.repeat(HINT_RULE, len(hints)))
    for name, source in workflow.sources.items():
        if source.duplicate_free and len(extra):
            taken = entity[span(matches.records, name)]
            extra = extra.filter(~np.isin(ends(extra), taken).all(axis=0))
    if decisions:
        strong = links.filter(numbers(links["probability"]) >= workflow.thresholds.review)
        answered = strong.filter(covered(*ends(strong), decisions, matches, holder))
        extra = pa.concat_tables([_plain(answered), _plain(extra)])
    routed, between = resolution.review, pack(*ends(extra))
    is_news = np.not_equal(*ends(extra)) & ~np.isin(between, pack(*ends(routed)))
    pairs = pa.concat_tables([_plain(routed), _plain(extra).filter(is_news)])

    groups = np.concatenate([-1 - numbers(routed["task"]).astype(np.int64), between[is_news]])
    distinct, place = np.unique(groups, return_inverse=True)
    names = np.full(len(distinct), np.iinfo(np.int64).max)
    keys = (matches.keys[numbers(pairs[side])] for side in ("left", "right"))
    np.minimum.at(names, place, pack(*keys))
    fresh = [decision for decision in decisions if not decision.stale]
    unanswered = ~covered(*ends(pairs), fresh, matches, holder)
    table = pairs.add_column(0, "task", pa.array(names[place]))
    table = table.append_column("unanswered", pa.array(unanswered))
    return table.take(np.argsort(names[place], kind="stable"))
