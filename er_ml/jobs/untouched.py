"""Leaving alone the entities that nothing has touched.

A pair is weighed among its neighbours, so one new record can tip a borderline entity far away.
Other systems would lose an id for no new fact about it. Such entities keep their earlier links.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, ends, first_rows, numbers, pack, positions
from er_ml.identity.binding import decided_rows
from er_ml.identity.ledger import Decision, Ledger
from er_ml.jobs.basis import Basis
from er_ml.jobs.intake import changed_since
from er_ml.jobs.job import Job
from er_ml.jobs.models import Choice
from er_ml.jobs.pair_tables import in_order, renumbered
from er_ml.jobs.scoring import Scored, scores_alike
from er_ml.matching.arrays import components
from er_ml.store.snapshot import Snapshot

SAME_WEIGHT = 0.01


@dataclass(frozen=True)
class Earlier:
    """The published run, if it was routed as this one will be."""

    snapshot: Snapshot
    recent: list[Decision]
    """Every decision made or undone since."""


def earlier_of(job: Job, choice: Choice | None) -> Earlier | None:
    if not (job.entry and job.previous and _routed_alike(job, choice, job.previous)):
        return None
    recent = Ledger(job.store, job.entry.id).where("step > ?", job.previous.step)
    return Earlier(job.previous, recent)


def steady_links(
    scored: Scored, basis: Basis, earlier: Earlier, links: pa.Table, entity: Ints
) -> pa.Table | None:
    """Links under which no untouched entity regroups, or None if these are such already."""
    previous, thresholds = earlier.snapshot, scored.data.workflow.thresholds
    matches, ids = scored.matches, basis.ids_in(scored.matches)
    rows = np.arange(len(ids))
    before = first_rows(np.where(ids > 0, ids, -1 - rows))
    # An episode is the records that one regrouping involves.
    episode = components(len(rows), np.r_[rows, rows], np.r_[before, entity])

    def within(flags: Flags | Ints) -> Flags:
        marked = np.zeros(len(episode), bool)
        marked[episode[flags]] = True
        return marked[episode]

    if not (held := within(before != entity) & ~within(ids == 0)).any():
        return None
    changed = scored.rescored
    if changed is None:
        changed = changed_since(matches, previous.matches)
    bereaved = np.isin(ids, basis.entity[matches.rows(basis.keys) < 0])
    held &= ~within(changed | bereaved)
    held &= ~within(decided_rows([*basis.decisions, *earlier.recent], matches))
    if not held.any():
        return None

    def held_ends(table: pa.Table) -> Flags:
        flags: Flags = np.append(held, False)[np.stack(ends(table))]
        return flags

    old = renumbered(previous.folder.read("links"), previous.matches, matches)
    old, new = (table.filter(held_ends(table).any(axis=0)) for table in (old, links))
    floor = min(thresholds.review, thresholds.auto)
    for one, other in ((old, new), (new, old)):
        held &= ~within(_with_news(one, other, changed, floor))
    kept = old.filter(held_ends(old).all(axis=0))
    return in_order(kept, links.filter(~held_ends(links).all(axis=0)))


def _with_news(links: pa.Table, others: pa.Table, changed: Flags, floor: float) -> Ints:
    """The rows with a link worth a review that the other run lacked, or scored on other values."""
    links = links.filter(numbers(links["probability"]) >= floor)
    left, right = ends(links)
    codes = pack(*ends(others))
    order = np.argsort(codes)
    found = np.append(order, -1)[positions(pack(left, right), codes[order])]
    weight = np.nan_to_num(numbers(links["match_weight"]))
    then = np.append(np.nan_to_num(numbers(others["match_weight"])), np.inf)[found]
    news = (np.abs(weight - then) > SAME_WEIGHT) | changed[left] | changed[right]
    rows: Ints = np.r_[left[news], right[news]]
    return rows[rows >= 0]


def _routed_alike(job: Job, choice: Choice | None, previous: Snapshot) -> bool:
    then, now = previous.workflow, job.workflow
    return (
        choice is not None
        and choice.version == job.model_version(previous.run)
        and job.staged_job != "reset"
        and scores_alike(then, now)
        and then.thresholds.model_dump() == now.thresholds.model_dump()
        and then.matching.model_dump(exclude={"model_version"})
        == now.matching.model_dump(exclude={"model_version"})
        and [s.duplicate_free for s in then.sources.values()]
        == [s.duplicate_free for s in now.sources.values()]
    )
