"""Giving each record its row, its lasting key and its normalised values."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Ints, numbers, positions, whole
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.reading import Layout, send_read
from er_ml.engines.spread import Spread, records_of
from er_ml.engines.stored import share
from er_ml.errors import InputError
from er_ml.identity.keys import KNOWN, differing, look_up
from er_ml.jobs.intake import refusals
from er_ml.jobs.job import Job
from er_ml.jobs.tables import plain
from er_ml.matching import prepare
from er_ml.sources import Records
from er_ml.sources.records import Votes
from er_ml.store.folder import Folder
from er_ml.survivorship import check_survivorship
from er_ml.survivorship.checks import SAMPLE_SIZE
from er_ml.survivorship.conventions import count_votes, normalised_readings, ranked_readings
from er_ml.workflow import Workflow


@dataclass(frozen=True)
class Taken:
    """What a part tells the driver about its records."""

    counts: dict[str, int]
    by_source: Ints
    last_key: int
    votes: Votes
    sample: tuple[pa.Table, pa.Table]


def take_in(job: Job, cluster: Cluster, layout: Layout) -> Spread:
    """Leaves `ids`, `records`, `normalised`, `departed` and `erased` on the shelf.

    Also `then`: each record's row in the last run, or -1, and whether it has changed since.
    """
    workflow = job.workflow
    earlier = Folder(job.published.folder.path) if job.published else None
    taken: list[Taken] = cluster.run(
        partial(_send, layout, earlier), partial(_order, workflow, earlier is not None)
    )
    ids, values = map(pa.concat_tables, zip(*(each.sample for each in taken), strict=True))
    check_survivorship(workflow, records_of(ids, values))

    counts = {name: np.array([each.counts[name] for each in taken]) for name in taken[0].counts}
    sizes, unseen, skipped = counts.pop("records"), counts.pop("unseen"), counts.pop("erased").sum()
    skipped += sum(map(len, cluster.shelf.pieces("read.rejected")))
    job.journal.count(records_total=sizes.sum() + skipped, records_skipped=skipped)
    job.journal.count(incremental=False, records_matched=sizes.sum())
    job.journal.count(**{name: count.sum() for name, count in counts.items()})

    job.journal.show("Normalising")
    votes = {key: np.sum([each.votes[key] for each in taken], 0) for key in taken[0].votes}
    source_ends = np.sum([each.by_source for each in taken], 0).cumsum()
    spread = Spread(workflow, np.cumsum([0, *sizes]), source_ends, votes)
    first_keys = np.cumsum([max(each.last_key for each in taken) + 1, *unseen])
    filled = cluster.run(partial(_normalise, spread, first_keys.tolist()))
    shares = {name: sum(f[name] for f in filled) / max(spread.count, 1) for name in filled[0]}
    return replace(spread, filled=shares)


def _send(layout: Layout, earlier: Folder | None, part: Part) -> None:
    send_read(layout, part)
    if earlier:
        rows, ids = share(part, earlier, "ids")
        present = ids.append_column("erased", pa.repeat(False, len(ids))).cast(KNOWN)
        then = share(part, earlier, "records")[1]
        part.send(layout.holder(ids), known=present, was=pa.table({"row": rows}), then=then)
        departed = share(part, earlier, "departed")[1]
        part.send(layout.holder(departed), departed=departed)


def _order(workflow: Workflow, has_earlier: bool, part: Part) -> Taken:
    records = _in_order(workflow, part.received("ids"), part.received("values"))
    present = known = KNOWN.empty_table()
    if has_earlier:
        present = part.received("known")
        known = pa.concat_tables([present, part.received("departed")])
    keys, known_keys = look_up(records, known), numbers(known["key"])
    erased = np.isin(keys, known_keys[numbers(known["erased"])])
    part.keep(erased=refusals(records, erased).cast(part.shelf.get("read.rejected").schema))
    records, keys = records.take(np.flatnonzero(~erased)), keys[~erased]

    was, changed = np.full(len(keys), -1), np.ones(len(keys), bool)
    if has_earlier:
        order = np.argsort(numbers(present["key"]))
        at = np.append(order, -1)[positions(keys, numbers(present["key"])[order])]
        was = np.r_[numbers(part.received("was")["row"]), -1][at]
        changed = differing(records.values, part.received("then"), at)
    ids = pa.table({"source": records.source, "record_id": records.record_id, "key": keys})
    part.keep(
        unnumbered=ids, records=records.values, then=pa.table({"row": was, "changed": changed})
    )
    part.keep(departed=known.filter(~np.isin(known_keys, keys)))

    counts = {
        "records": len(keys),
        "erased": int(erased.sum()),
        "unseen": int((keys == 0).sum()),
        "records_new": int((was < 0).sum()),
        "records_changed": int((changed & (was >= 0)).sum()),
        "records_deleted": len(present) - int((was >= 0).sum()),
    }
    sample = np.arange(0, len(keys), len(keys) * part.count // SAMPLE_SIZE + 1)
    readings = normalised_readings(workflow) | ranked_readings(
        workflow, records.values.column_names
    )
    votes, last_key = count_votes(records, workflow, readings), int(known_keys.max(initial=0))
    by_source = np.bincount(numbers(records.source.indices), minlength=len(workflow.sources))
    return Taken(
        counts, by_source, last_key, votes, (ids.take(sample), records.values.take(sample))
    )


def _in_order(workflow: Workflow, ids: pa.Table, values: pa.Table) -> Records:
    order = pc.sort_indices(ids, [("source", "ascending"), ("record_id", "ascending")])
    ids, names = ids.take(order), pa.array(sorted(workflow.sources))
    repeats = pc.and_(*(pc.equal(column[1:], column[:-1]) for column in ids.columns))
    for repeated in ids[1:].filter(repeats)[:1].to_pylist():
        raise InputError("source {source}: the id {record_id!r} is in two files".format(**repeated))
    source = pa.DictionaryArray.from_arrays(whole(pc.index_in(ids["source"], names)), names)
    return Records(source, whole(ids["record_id"]), values.take(order))


def _normalise(spread: Spread, first_keys: list[int], part: Part) -> dict[str, int]:
    ids = part.kept("unnumbered")
    keys = numbers(ids["key"]).copy()
    keys[keys == 0] = first_keys[part.number] + np.arange(np.count_nonzero(keys == 0))
    data = prepare(records_of(ids, part.kept("records"), spread.votes), spread.workflow)
    part.keep(ids=ids.set_column(2, "key", pa.array(keys)), normalised=plain(data.normalised))
    return {name: round(field.filled * len(data)) for name, field in data.fields.items()}
