"""Finding the sets of records that can be resolved with no regard to any other.

Records are bound by a pair that matters, a rule, a decision, an entity id that they have had, or a
value that must be unique. A node is a record's key or, after all of those, an entity id.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, ends, numbers
from er_ml.attributes.coded import encode
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import Spread, pair_table
from er_ml.engines.stored import in_memory, share
from er_ml.engines.terms import Terms
from er_ml.jobs.basis import with_staleness
from er_ml.matching.arrays import components
from er_ml.matching.hash_index import hashes_of
from er_ml.store.database import Store
from er_ml.store.snapshot import Matches

Edges = tuple[Ints, Ints]


@dataclass(frozen=True)
class Components:
    """Each one's label, by what a table may name its members by."""

    shelf: Shelf

    def of(self, kind: str, members: Ints) -> Ints:
        """`kind` is row, old_row, key or id."""
        return self.shelf.lookup(f"by_{kind}")[members]

    def inside(self, kind: str, pairs: pa.Table) -> pa.Table:
        """The pairs that lie within one component."""
        within: Flags = np.equal(*(self.of(kind, end) for end in ends(pairs)))
        return pairs.filter(within)


def find_components(cluster: Cluster, spread: Spread, terms: Terms, store: Store) -> Terms:
    """Leaves what `Components` reads. Gives the terms with each decision's staleness judged."""
    cluster.run(partial(_gather_bonds, spread, terms), _bind_by_value)
    cluster.alone(partial(_label, terms))
    judged = {name: cluster.shelf.whole(f"judged.{name}") for name in ("ids", "records")}
    matches = Matches(terms.run, in_memory(**judged), spread.workflow)
    return replace(terms, decisions=with_staleness(store, terms.decisions, matches))


def _gather_bonds(spread: Spread, terms: Terms, part: Part) -> None:
    keys = numbers(part.kept("ids")["key"])
    judged = np.isin(keys, [key for decision in terms.decisions for key in decision.records])
    part.keep(**{f"judged.{name}": part.kept(name).filter(judged) for name in ("ids", "records")})
    for own_rows, values in _unique_values(spread, terms, part, keys):
        hashes = hashes_of(encode(values))
        held = pa.table({"hash": hashes, "row": spread.rows(part)[own_rows]}).filter(hashes != 0)
        part.send(part.by_hash(numbers(held["hash"])), held=held)
    if not (previous := terms.previous):
        return
    history = share(part, previous.folder, "history")[1]
    since = terms.delivered.step if terms.delivered else -1
    part.keep(old_history=history, undelivered=history.filter(pc.field("step") > since))
    bonds = [share(part, previous.matches.folder, "hints", ["left", "right"])[1]]
    if terms.recent is not None:
        links = share(part, previous.folder, "links", ["left", "right", "probability"])[1]
        floor = min(spread.workflow.thresholds.review, spread.workflow.thresholds.auto)
        bonds.append(links.filter(pc.field("probability") >= floor))
    part.keep(old_bonds=pa.concat_tables(pair_table(*ends(pairs)) for pairs in bonds))


def _unique_values(
    spread: Spread, terms: Terms, part: Part, keys: Ints
) -> Iterator[tuple[Ints, pa.Array]]:
    """Rows, and what each may give its golden record where two entities must not agree."""
    for name in spread.workflow.quality.unique:
        yield np.arange(len(keys)), part.kept("normalised")[name]
        spelt = part.kept("records")[name]
        for pin in (d for d in terms.decisions if d.action == "pin" and d.field == name):
            value = pa.scalar(pin.value, pa.string())
            alike = numbers(pc.equal(spelt, value).fill_null(False))
            rows = np.flatnonzero(alike | np.isin(keys, pin.records))
            yield rows, pa.repeat(value, len(rows))


def _bind_by_value(part: Part) -> None:
    if "held" in part.inbox:
        hashes, rows = map(numbers, part.received("held").columns)
        _, first, place = np.unique(hashes, return_index=True, return_inverse=True)
        part.keep(
            value_bonds=pair_table(rows[first][place], rows).filter(rows[first][place] != rows)
        )


def _label(terms: Terms, shelf: Shelf) -> None:
    keys, old_keys = shelf.column("ids", "key"), np.empty(0, np.int64)
    if terms.previous:
        old_keys = numbers(terms.previous.matches.folder.read("ids", ["key"])["key"])
    first_id = int(max(keys.max(initial=0), shelf.column("departed", "key").max(initial=0))) + 1
    edges = list(_edges(terms, shelf, keys, old_keys, first_id))
    left, right = (np.concatenate(side, dtype=np.int32) for side in zip(*edges, strict=True))
    del edges
    label = components(first_id + terms.unused_id, left, right)
    shelf.publish(by_row=label[keys], by_old_row=label[old_keys])
    shelf.publish(by_key=label[:first_id], by_id=label[first_id:])


def _edges(
    terms: Terms, shelf: Shelf, keys: Ints, old_keys: Ints, first_id: int
) -> Iterator[Edges]:
    decided = [pair for decision in terms.decisions for pair in pairwise(decision.records)]
    yield np.array([one for one, _ in decided], int), np.array([other for _, other in decided], int)
    for key_of, names in (
        (keys, ("bonds", "rule_bonds", "value_bonds")),
        (old_keys, ("old_bonds",)),
    ):
        for left, right in map(ends, shelf.pieces(*names)):
            yield key_of[left].astype(np.int32), key_of[right].astype(np.int32)
    if terms.previous:
        yield (
            old_keys,
            first_id + numbers(terms.previous.folder.read("state", ["entity"])["entity"]),
        )
    for events in (*shelf.pieces("undelivered"), terms.moves):
        for ids in (numbers(events["entity"]), numbers(events["previous"])):
            yield numbers(events["record"])[ids > 0], first_id + ids[ids > 0]
