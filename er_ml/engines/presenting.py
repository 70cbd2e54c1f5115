"""From the small runs to pieces of the whole run's tables, with lasting ids and in order."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints, ends, numbers, pack
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.resolving import RESOLVED
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import Spread, globally
from er_ml.engines.stored import in_memory
from er_ml.engines.terms import Terms
from er_ml.jobs.search import search_index
from er_ml.jobs.tables import Tables
from er_ml.store.snapshot import Matches, Snapshot

ORDERS = {
    "row": ("state", "out.mapping"),
    "entity": ("entities", "golden", "search", "out.golden"),
    "pair": ("links",),
    "task": ("review",),
    "open_task": ("out.review",),
}
"""The tables that are sorted by each number."""
WITH_IDS = ("state", "entities", "lineage", "events")


def present(
    cluster: Cluster, spread: Spread, terms: Terms, first_id: int, key: bytes
) -> Counter[str]:
    """Leaves the snapshot's tables on the shelf, and the outputs as `out.*`. Counts the changes."""
    cluster.alone(partial(_count_off, terms, first_id, cluster.parts))
    counted = cluster.run(partial(_present, spread, terms, first_id, key), _sort)
    return sum(counted, Counter())


def _count_off(terms: Terms, first_id: int, parts: int, shelf: Shelf) -> None:
    """New entities are numbered in the order of their first rows, as in a local run."""
    founders = np.sort(shelf.column("small.founders", "row"))
    kept = shelf.column("small.entities", "entity")
    ids = np.r_[np.sort(kept[kept < terms.unused_id]), first_id + np.arange(len(founders))]
    tasks = np.sort(shelf.column("small.review", "task"))

    def cuts(ordered: Ints) -> Ints:
        return ordered[np.arange(1, parts) * len(ordered) // parts] if len(ordered) else ordered

    shelf.publish(founders=founders, entity_cuts=cuts(ids), task_cuts=cuts(tasks))


def _present(spread: Spread, terms: Terms, first_id: int, key: bytes, part: Part) -> None:
    def small(name: str) -> pa.Table:
        return part.kept(f"small.{name}")

    rows = numbers(small("rows")["row"])
    new_ids = first_id + part.shelf.lookup("founders").searchsorted(small("founders")["row"])
    folder = in_memory(**{name: small(name) for name in (*RESOLVED, "events")})
    for name in WITH_IDS:
        folder[name] = _with_new_ids(folder[name], terms.unused_id, new_ids)
    events = [small("moves"), folder["events"]]
    folder["history"] = pa.concat_tables(
        [small("undelivered"), *events] if terms.previous else events
    )
    matched = in_memory(ids=small("ids"), records=small("records"))
    snapshot = Snapshot(
        terms.run, terms.step, folder, spread.workflow, Matches(terms.run, matched, spread.workflow)
    )
    delivered = terms.delivered
    if delivered:
        then = in_memory(entities=small("old_entities"), golden=small("old_golden"))
        delivered = replace(delivered, folder=then)
    shown = Tables(snapshot, spread.workflow.output.concealed, key, lambda: delivered)

    lineage = folder["lineage"]
    origin = pa.array(rows).take(lineage["row"])
    pairs = {name: globally(folder[name], rows) for name in ("links", "auto", "review", "unaided")}
    part.keep(auto=pairs["auto"], unaided=pairs["unaided"], hints=globally(small("hints"), rows))
    part.keep(lineage=lineage.set_column(lineage.schema.get_field_index("row"), "row", origin))
    part.keep(events=folder["events"])
    part.keep(**{f"out.{name}": shown[name] for name in ("auto", "invalid", "changes")})

    def send(order: str, by: Ints, to: Ints, *tables: pa.Table) -> None:
        named = dict(zip(ORDERS[order], tables, strict=True))
        part.send(to, **named, **{order: pa.table({"by": by})})

    def between(cuts: str, values: Ints) -> Ints:
        return part.shelf.lookup(cuts).searchsorted(values, "right")

    ids, (left, right) = snapshot.entity_ids, ends(pairs["links"])
    tasks = numbers(pairs["review"]["task"])
    open_tasks = tasks[numbers(pairs["review"]["unanswered"])]
    by_entity = folder["entities"], folder["golden"], search_index(shown.values), shown.golden
    send("row", rows, spread.holder(rows), folder["state"], shown.mapping)
    send("entity", ids, between("entity_cuts", ids), *by_entity)
    send("pair", pack(left, right), spread.holder(left), pairs["links"])
    send("task", tasks, between("task_cuts", tasks), pairs["review"])
    send("open_task", open_tasks, between("task_cuts", open_tasks), shown.review)


def _with_new_ids(table: pa.Table, unused_id: int, new_ids: Ints) -> pa.Table:
    ids = numbers(table["entity"]).copy()
    is_new = ids >= unused_id
    ids[is_new] = new_ids[ids[is_new] - unused_id]
    return table.set_column(table.schema.get_field_index("entity"), "entity", pa.array(ids))


def _sort(part: Part) -> Counter[str]:
    for by, names in ORDERS.items():
        order = np.argsort(numbers(part.received(by)["by"]), kind="stable")
        part.keep(**{name: part.received(name).take(order) for name in names})
    changes = part.kept("out.changes")["change"].value_counts().to_pylist()
    return Counter({row["values"]: row["counts"] for row in changes})
