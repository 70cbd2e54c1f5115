"""Near-copies, and then term frequencies, over all parts."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from er_ml.arrays import ends, unpack
from er_ml.attributes.coded import encode
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import FREQUENCIES, Spread, pair_table
from er_ml.jobs.frequencies import steadied
from er_ml.matching import Frequencies
from er_ml.matching.arrays import components
from er_ml.matching.frequencies import tally, worth_keeping
from er_ml.matching.hash_index import hashes_of
from er_ml.matching.lookalikes import judge, neighbours, passes


def find_lookalikes(cluster: Cluster, spread: Spread) -> None:
    """Leaves the pairs `lookalikes` on the shelf, and each row's `owner`: its first near-copy."""
    cluster.run(partial(_send_by_lead, spread), partial(_compare_neighbours, spread))
    cluster.alone(partial(_find_owners, spread.count))


def count_frequencies(cluster: Cluster, spread: Spread, earlier: Path | None) -> None:
    """`earlier` holds the frequencies of the run whose model is kept."""
    cluster.run(partial(_send_by_owner, spread), partial(_tally, spread), _add_up)
    cluster.alone(partial(_save, earlier))


def _send_by_lead(spread: Spread, part: Part) -> None:
    for number, (lead, *_) in enumerate(passes(spread.own(part).fields.values(), spread.filled)):
        rows = np.flatnonzero(lead.codes[0] >= 0)
        spread.send(part, rows, part.by_hash(hashes_of(lead.slots[0])[rows]), f"pass{number}")


def _compare_neighbours(spread: Spread, part: Part) -> None:
    close, copies = ([pair_table(*np.empty((2, 0)))] for _ in range(2))
    for number in range(len(part.inbox) // 2):
        data = spread.received(part, f"pass{number}")
        orders = passes(data.fields.values(), spread.filled)
        pairs = neighbours(orders[number])
        worthwhile, is_copy = judge(orders[0], pairs, spread.count)
        left, right = unpack(pairs)
        found = pair_table(data.rows[left], data.rows[right])
        close.append(found.filter(worthwhile))
        copies.append(found.filter(is_copy))
    part.keep(lookalikes=pa.concat_tables(close), copies=pa.concat_tables(copies))


def _find_owners(count: int, shelf: Shelf) -> None:
    shelf.publish(owner=components(count, *ends(shelf.whole("copies"))))


def _send_by_owner(spread: Spread, part: Part) -> None:
    rows = spread.rows(part)
    spread.send(part, np.arange(len(rows)), part.by_hash(part.shelf.lookup("owner")[rows]))


def _tally(spread: Spread, part: Part) -> None:
    data = spread.received(part)
    counts = tally(data.fields, data.rows.searchsorted(part.shelf.lookup("owner")[data.rows]))
    value, community = (hashes_of(encode(counts[name])) for name in ("value", "community"))
    part.send(part.by_hash(value ^ community), tally=counts)


def _add_up(part: Part) -> None:
    counts = part.received("tally")
    keys = [column.name for column in counts.schema if pa.types.is_string(column.type)]
    added = [name for name in counts.column_names if name not in keys]
    sums = counts.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in added])
    sums = sums.rename_columns(keys + added).select(counts.column_names).cast(counts.schema)
    part.keep(tally=worth_keeping(sums))


def _save(earlier: Path | None, shelf: Shelf) -> None:
    fresh = Frequencies.of(shelf.whole("tally"))
    frequencies = steadied(Frequencies.load(earlier), fresh) if earlier else fresh
    frequencies.save(shelf.path / FREQUENCIES)
