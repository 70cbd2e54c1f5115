"""Blocking and scoring. A pair ends up in the part that holds its left record."""

from functools import partial

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Ints, distinct, ends, numbers, pack, unpack, with_ends
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import Spread, globally, locally, with_frequencies
from er_ml.engines.stored import share
from er_ml.matching import Model, score_pairs
from er_ml.matching.blocking import Blocked, best_pairs, block_keys, pairs_in_blocks
from er_ml.matching.context import binding
from er_ml.matching.scoring import rough_weight
from er_ml.matching.teaching import settled
from er_ml.store.folder import Folder

CARRIED = {"pairs": ["left", "right"], "labels": ["left", "right", "match"]}
"""What a run takes over from one with the same model, as far as the records are unchanged."""


def block(cluster: Cluster, spread: Spread, model: Model, earlier: Folder | None) -> None:
    """Leaves `candidates` on the shelf. `earlier` has the pairs of a run with the same model."""
    if earlier:
        cluster.alone(partial(_find_unchanged, earlier))
    cluster.run(
        partial(_send_keys, spread, model),
        partial(_pair_up, spread, model),
        partial(_choose, spread, model, earlier),
        _collect,
    )


def score(cluster: Cluster, spread: Spread, model: Model) -> None:
    """Leaves `pairs` on the shelf, and as `bonds` those that bear on others."""
    cluster.run(partial(_ask, spread), partial(_answer, spread), partial(_score, spread, model))


def _find_unchanged(earlier: Folder, shelf: Shelf) -> None:
    unchanged = np.flatnonzero(~shelf.column("then", "changed"))
    row_now = np.full(len(earlier.read("ids")), -1, np.int32)
    row_now[shelf.column("then", "row")[unchanged]] = unchanged
    shelf.publish(row_now=row_now)


def _send_keys(spread: Spread, model: Model, part: Part) -> None:
    data = spread.own(part)
    for number, (rows, hashes) in enumerate(block_keys(data, model.blocking)):
        keys = pa.table({"row": data.rows[rows], "hash": hashes})
        part.send(part.by_hash(hashes), **{f"rule{number}": keys})


def _pair_up(spread: Spread, model: Model, part: Part) -> None:
    found: list[Blocked] = [(np.empty(0, np.int64), np.empty(0, np.int8))]
    for number in range(len(model.blocking)):
        found.append(pairs_in_blocks(*map(numbers, part.received(f"rule{number}").columns)))
    pairs, sizes = map(np.concatenate, zip(*found, strict=True))
    allowed = spread.may_pair(*unpack(pairs))
    found_pairs = pa.table({"pair": pairs, "size": sizes}).filter(allowed)
    one, other = map(spread.holder, unpack(pairs[allowed]))
    part.send(one, found=found_pairs)
    if model.screen is None:
        # Each of the two records chooses its own best pairs.
        part.send(other[one != other], found=found_pairs.filter(one != other))


def _choose(spread: Spread, model: Model, earlier: Folder | None, part: Part) -> None:
    pairs, sizes = map(numbers, part.received("found").columns)
    if model.screen is None:
        own = np.zeros(spread.count, bool)
        own[spread.rows(part)] = True
        pairs = best_pairs([(pairs, sizes)], own)
    left, right = ends(part.kept("lookalikes"))
    fresh = distinct(np.r_[pairs, pack(left, right)[spread.may_pair(left, right)]])
    part.send(spread.holder(fresh >> 32), fresh=pa.table({"pair": fresh}))
    for name, columns in CARRIED.items():
        if earlier and earlier.file(name).exists():
            old = share(part, earlier, name, columns)[1]
            left, right = (part.shelf.lookup("row_now")[end] for end in ends(old))
            both = (left >= 0) & (right >= 0)
            old = with_ends(old, left, right).filter(both)
            part.send(spread.holder(left[both]), **{name: old})


def _collect(part: Part) -> None:
    old = [pack(*ends(part.received(name))) for name in CARRIED if name in part.inbox]
    carried = np.concatenate([NO_ROWS, *old], dtype=np.int64)
    pairs = distinct(np.r_[numbers(part.received("fresh")["pair"]), carried])
    part.keep(candidates=pa.table({"pair": pairs, "carried": np.isin(pairs, carried)}))
    if "labels" in part.inbox:
        part.keep(labels=part.received("labels"))


def _candidates(part: Part) -> tuple[Ints, Ints]:
    return unpack(numbers(part.kept("candidates")["pair"]))


def _ask(spread: Spread, part: Part) -> None:
    rows = distinct(np.concatenate(_candidates(part)))
    asker = np.full(len(rows), part.number, np.int32)
    part.send(spread.holder(rows), wanted=pa.table({"row": rows, "by": asker}))


def _answer(spread: Spread, part: Part) -> None:
    rows, asker = map(numbers, part.received("wanted").columns)
    spread.send(part, rows - spread.starts[part.number], asker)


def _score(spread: Spread, model: Model, part: Part) -> None:
    data = with_frequencies(spread.received(part), part.shelf)
    left, right = map(data.rows.searchsorted, _candidates(part))
    if model.screen is not None:
        passes = rough_weight(data, left, right) >= model.screen
        passes |= numbers(part.kept("candidates")["carried"])
        left, right = left[passes], right[passes]
    pairs = score_pairs(data, model, left, right)
    if part.shelf.has("labels"):
        pairs = settled(data, model, pairs, locally(part.kept("labels"), data.rows))
    pairs = globally(pairs, data.rows)
    bonds = pairs.select(["left", "right"]).filter(binding(spread.workflow, model, pairs))
    part.keep(pairs=pairs, bonds=bonds)
