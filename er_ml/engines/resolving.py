"""Entities and golden records. Each part gets whole components, and treats them as a small run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Flags, Ints, ends, numbers
from er_ml.engines.cluster import Cluster
from er_ml.engines.components import Components
from er_ml.engines.part import Part
from er_ml.engines.spread import Spread, locally, records_of
from er_ml.engines.stored import in_memory, share
from er_ml.engines.terms import Terms
from er_ml.jobs.basis import Basis
from er_ml.jobs.grouping import group, pair_counts
from er_ml.jobs.hints import HINTS
from er_ml.jobs.intake import changed_since
from er_ml.jobs.merging import fill, golden_records, plan_merge
from er_ml.jobs.pair_tables import carried
from er_ml.jobs.preview import Preview, alarms
from er_ml.jobs.scoring import Scored
from er_ml.jobs.untouched import Earlier
from er_ml.matching import crowds
from er_ml.reporting import Summary, measure, summarise
from er_ml.sources import Records
from er_ml.sources.records import Votes
from er_ml.store.snapshot import Matches, Snapshot

RESOLVED = ("state", "links", "auto", "review", "unaided", "golden", "lineage", "entities")
CARRIED_ON = {"undelivered", "old_entities", "old_golden"}


@dataclass(frozen=True)
class Resolved:
    """What parts tell the driver. Every count adds up."""

    counts: dict[str, Counter[Any]]
    """By what they count: pairs, merges, preview, metrics, had, lost, crowds and ids."""
    overridden: set[int]
    summary: Summary | None
    """That of one part, whose charts stand for all."""

    @property
    def metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = dict(self.counts["metrics"])
        if metrics["records"]:
            metrics["tasks_per_1000_records"] = 1000 * metrics["tasks"] / metrics["records"]
        return metrics

    @property
    def preview(self) -> Preview:
        counts = self.counts
        losses = {name: (had, counts["lost"][name]) for name, had in counts["had"].items()}
        found = alarms(losses, counts["preview"]["retired_ids"], counts["ids"]["old"])
        return Preview(**counts["preview"], alarms=found)


@dataclass(frozen=True)
class Piece(Matches):
    """Some of the records, with their dates and numbers read as in the whole input."""

    votes: Votes

    @cached_property
    def records(self) -> Records:
        return records_of(self.folder["ids"], self.folder["records"], self.votes)


def resolve(cluster: Cluster, spread: Spread, terms: Terms) -> Resolved:
    """Leaves each part's small run on the shelf as `small.*`, with new ids of its own."""
    parts: list[Resolved] = cluster.run(
        partial(_deal, spread, terms), partial(_resolve, spread, terms)
    )
    counts: dict[str, Counter[Any]] = {kind: Counter() for kind in parts[0].counts}
    for part in parts:
        for kind, counted in part.counts.items():
            counts[kind].update(counted)
    summary = next((part.summary for part in parts if part.summary), None)
    return Resolved(counts, set().union(*(part.overridden for part in parts)), summary)


def _deal(spread: Spread, terms: Terms, part: Part) -> None:
    components = Components(part.shelf)

    def deal(kind: str, members: Ints, **tables: pa.Table) -> None:
        part.send(part.by_hash(components.of(kind, members)), **tables)

    def deal_pairs(kind: str, name: str, pairs: pa.Table) -> None:
        pairs = components.inside(kind, pairs)
        deal(kind, ends(pairs)[0], **{name: pairs})

    rows = spread.rows(part)
    own = {name: part.kept(name) for name in ("ids", "records", "normalised")}
    deal("row", rows, rows=pa.table({"row": rows}), **own)
    if terms.choice:
        deal_pairs("row", "pairs", part.kept("pairs"))
    if previous := terms.previous:
        rows, old_ids = share(part, previous.matches.folder, "ids")
        deal("old_row", rows, old_rows=pa.table({"row": rows}), old_ids=old_ids)
        deal("old_row", rows, old_records=share(part, previous.matches.folder, "records")[1])
        deal("old_row", rows, old_state=share(part, previous.folder, "state", ["entity"])[1])
        deal_pairs("old_row", "old_hints", share(part, previous.matches.folder, "hints")[1])
        if terms.recent is not None:
            deal_pairs("old_row", "old_links", share(part, previous.folder, "links")[1])
        undelivered = part.kept("undelivered")
        deal("key", numbers(undelivered["record"]), undelivered=undelivered)
    if delivered := terms.delivered:
        entities, golden = (share(part, delivered.folder, n)[1] for n in ("entities", "golden"))
        deal("id", numbers(entities["entity"]), old_entities=entities, old_golden=golden)


def _resolve(spread: Spread, terms: Terms, part: Part) -> Resolved:
    workflow, rows = spread.workflow, numbers(part.received("rows")["row"])
    ids, records, normalised = map(part.received, ("ids", "records", "normalised"))
    data = spread.dataset(rows, ids, normalised)
    folder = in_memory(ids=ids, records=records, normalised=data.normalised)
    matches, last = Piece(terms.run, folder, workflow, spread.votes), _last(terms, part)
    folder["hints"] = HINTS.empty_table()
    if last:
        changed = changed_since(matches, last.matches)
        folder["hints"] = carried(last.matches, "hints", matches, without=changed)
    if terms.choice:
        folder["pairs"] = locally(part.received("pairs"), rows)

    basis = _basis(terms, part, last)
    earlier = Earlier(last, terms.recent) if last and terms.recent is not None else None
    grouping = group(Scored(matches, data, terms.choice), basis, earlier, overriding=True)
    plan, small = plan_merge(workflow, None, matches, grouping, basis), in_memory()
    entity = plan.ids.entities(terms.unused_id)
    golden = golden_records(workflow, matches, grouping, basis, entity)
    events, merges = fill(
        small, workflow, matches, grouping, basis, plan, golden, entity, terms.run, NO_ROWS
    )

    founders = rows[np.unique(plan.ids.group, return_index=True)[1]][plan.ids.kept == 0]
    touched = np.isin(basis.entity, [numbers(events["entity"]), numbers(events["previous"])])
    tables = {name: small[name] for name in RESOLVED} | {
        "rows": pa.table({"row": rows}),
        "ids": ids,
        "records": records,
        "hints": folder["hints"],
        "moves": basis.moves,
        "events": events,
        "founders": pa.table({"row": founders}),
        "touched": pa.table({"key": basis.keys[touched]}),
    }
    tables |= {name: part.received(name) for name in part.inbox.keys() & CARRIED_ON}
    part.keep(**{f"small.{name}": table for name, table in tables.items()})

    links, resolution, summary = grouping.links, grouping.resolution, None
    if 0 in rows[:1]:
        model = terms.choice.model if terms.choice else None
        summary = summarise(workflow, matches.records, links, resolution, golden, model=model)
    had = last.matches.records.source if last else ids["source"][:0]
    pairs = pair_counts(grouping)
    if terms.choice:
        # Over all parts, this adds the pairs between components, which none was dealt.
        pairs["no_match_pairs_by_model"] += len(part.kept("pairs")) - len(folder["pairs"])
    counts: dict[str, Mapping[Any, Any]] = {
        "pairs": pairs,
        "merges": merges,
        "preview": {name: n for name, n in vars(plan.preview).items() if name != "alarms"},
        "metrics": measure(links, resolution),
        "had": _by_value(had),
        "lost": _by_value(had.filter(matches.rows(basis.keys) < 0)),
        "crowds": {(c["rule"], c["attribute"]): c["records"] for c in crowds(data).to_pylist()},
        "ids": {"old": len(np.unique(basis.entity)), "new": len(founders)},
    }
    overridden = {decision.id for decision in grouping.overridden}
    return Resolved({kind: Counter(n) for kind, n in counts.items()}, overridden, summary)


def _last(terms: Terms, part: Part) -> Snapshot | None:
    """The previous run, as far as these components go."""
    if terms.previous is None:
        return None
    rows = numbers(part.received("old_rows")["row"])
    matched = in_memory(ids=part.received("old_ids"), records=part.received("old_records"))
    matched["hints"] = locally(part.received("old_hints"), rows)
    published = in_memory(state=part.received("old_state"))
    if terms.recent is not None:
        published["links"] = locally(part.received("old_links"), rows)
    matches = replace(terms.previous.matches, folder=matched)
    return replace(terms.previous, folder=published, matches=matches)


def _basis(terms: Terms, part: Part, last: Snapshot | None) -> Basis:
    def is_here(keys: Ints) -> Flags:
        return np.equal(part.by_hash(Components(part.shelf).of("key", keys)), part.number)

    moves = terms.moves.filter(is_here(numbers(terms.moves["record"])))
    first_keys = np.array([decision.records[0] for decision in terms.decisions], int)
    decisions = list(compress(terms.decisions, is_here(first_keys)))
    none: Ints = np.zeros(0, np.int64)
    keys, entity = none, none
    if last:
        keys, entity = last.matches.keys, last.entity.copy()
        entity[last.matches.rows(numbers(moves["record"]))] = numbers(moves["entity"])
    return Basis(terms.step, decisions, keys, entity, moves)


def _by_value(column: pa.Array) -> dict[str, int]:
    return {row["values"]: row["counts"] for row in column.value_counts().to_pylist()}
