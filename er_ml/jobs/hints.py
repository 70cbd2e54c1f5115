"""Matches that only an entity's golden record supports.

One record of an entity may hold the phone and another the birth date, so that a new record with
both resembles neither enough. No source held that mixture, so such a match is only ever a task.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, is_in, labelled, numbers, positions, whole
from er_ml.attributes.coded import codes_of
from er_ml.jobs.job import Job
from er_ml.jobs.models import Choice
from er_ml.matching import Dataset, find_pairs, link
from er_ml.store.snapshot import Matches, Snapshot
from er_ml.workflow import Source

HINTS = pa.schema({"left": pa.int32(), "right": pa.int32(), "probability": pa.float64()})
HINT_RULE = "golden record"
RARE = 100
"""A golden record is tried if it may share with a newcomer a value that at most so many have."""


def golden_hints(
    job: Job, matches: Matches, data: Dataset, choice: Choice | None, rows: Ints
) -> pa.Table:
    """Pairs of one of `rows` and a record of the entity whose golden record it fits."""
    if job.previous is None or not len(rows):
        return HINTS.empty_table()
    golden, standing_for = _mixtures(job.previous, matches, data, rows)
    if not len(golden):
        return HINTS.empty_table()
    newcomers = data.normalised.select(golden.column_names).take(rows).cast(golden.schema)
    is_new = np.arange(len(golden) + len(rows)) >= len(golden)
    source = labelled(is_new.astype(np.int32), ["golden", "new"])
    workflow = job.workflow.model_copy(update={"sources": {"golden": Source(), "new": Source()}})
    probe = Dataset.nameless(source, pa.concat_tables([golden, newcomers]), workflow)
    model, pairs = choice.model if choice else None, None
    if model:
        probe.frequencies = data.frequencies
        pairs = find_pairs(probe, model, among=np.flatnonzero(is_new))
    links = link(probe, model, pairs)
    left, right, probability = (numbers(links[name]) for name in HINTS.names)
    found = ~is_new[left] & is_new[right] & (probability >= workflow.thresholds.review)
    ends = np.sort([standing_for[left[found]], rows[right[found] - len(golden)]], axis=0)
    return pa.table([*ends, probability[found]], HINTS.names).cast(HINTS)


def _mixtures(
    previous: Snapshot, matches: Matches, data: Dataset, changed: Ints
) -> tuple[pa.Table, Ints]:
    """The normalised golden records that equal none of their records, and a present row of each."""
    place, count = positions(previous.entity, previous.entity_ids), len(previous.entity_ids)
    now = matches.rows(previous.matches.keys)
    tried = np.zeros(count, bool)
    tried[place[_sharing_rare_value(data, changed)[now]]] = True
    # The golden record of an entity that has lost or changed a record is out of date.
    tried[place[(now < 0) | np.isin(now, changed)]] = False
    rows = np.flatnonzero(tried[place])
    place, now = place[rows], now[rows]

    normalised, lineage = previous.matches.folder["normalised"], previous.folder["lineage"]
    lineage = lineage.filter(is_in(numbers(lineage["entity"]), previous.entity_ids[tried]))
    is_golden, winners = np.ones(len(rows), bool), {}
    for name in normalised.column_names:
        won = numbers(lineage.filter(pc.equal(lineage["column"], name))["row"].drop_null())
        winners[name] = np.full(count, -1)
        winners[name][place[rows.searchsorted(won)]] = won
        codes, winner = codes_of(whole(normalised[name])), winners[name][place]
        is_golden &= (winner < 0) | (codes[winner] == codes[rows])
    tried[place[is_golden]] = False
    mixed = np.flatnonzero(tried)
    member = np.zeros(count, np.int32)
    member[place] = now
    values = {
        name: normalised[name].take(pa.array(row[mixed], mask=row[mixed] < 0)).cast(pa.string())
        for name, row in winners.items()
    }
    return pa.table(values), member[mixed]


def _sharing_rare_value(data: Dataset, rows: Ints) -> Flags:
    sharing = np.zeros(len(data), bool)
    for column in data.normalised.columns:
        codes = codes_of(whole(column)) + 1
        wanted = np.bincount(codes) <= RARE
        wanted &= np.bincount(codes[rows], minlength=len(wanted)) > 0
        sharing |= wanted[codes] & (codes > 0)
    return sharing
