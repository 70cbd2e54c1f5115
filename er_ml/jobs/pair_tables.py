"""Carrying tables of pairs from one run's rows to another's."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, in_parallel, numbers, pack, with_ends
from er_ml.store.snapshot import Matches


def renumbered(pairs: pa.Table, earlier: Matches, matches: Matches) -> pa.Table:
    """An earlier run's pairs in the present rows. `left` is -1 if a record is gone."""
    rows = matches.rows(earlier.keys)
    left, right = rows[numbers(pairs["left"])], rows[numbers(pairs["right"])]
    return with_ends(pairs, np.minimum(left, right), np.maximum(left, right))


def carried(
    earlier: Matches,
    name: str,
    matches: Matches,
    *,
    without: Flags,
    columns: list[str] | None = None,
) -> pa.Table:
    return surviving(earlier.folder.read(name, columns), earlier, matches, without=without)


def surviving(pairs: pa.Table, earlier: Matches, matches: Matches, *, without: Flags) -> pa.Table:
    """An earlier run's pairs, less those of absent or excluded records."""
    pairs = renumbered(pairs, earlier, matches)
    excluded = np.append(without, True)
    return pairs.filter(~(excluded[numbers(pairs["left"])] | excluded[numbers(pairs["right"])]))


def updated(
    pairs: pa.Table,
    earlier: Matches,
    matches: Matches,
    is_replaced: Callable[[Ints, Ints], Flags],
    new: pa.Table,
) -> pa.Table:
    """An earlier run's pairs, with `new` for those that they replace. It copies them only once."""
    pairs = renumbered(pairs, earlier, matches)
    left, right = numbers(pairs["left"]), numbers(pairs["right"])
    stays = np.r_[(left >= 0) & ~is_replaced(left, right), np.ones(len(new), bool)]
    return _ordered(pa.concat_tables([pairs, _like(new, pairs)]), np.flatnonzero(stays))


def in_order(pairs: pa.Table, more: pa.Table) -> pa.Table:
    """Both tables as one, by left and then right, with each pair once."""
    return _ordered(
        pa.concat_tables([pairs, _like(more, pairs)]), np.arange(len(pairs) + len(more))
    )


def _like(pairs: pa.Table, other: pa.Table) -> pa.Table:
    return pairs.select(other.column_names).cast(other.schema)


def _ordered(pairs: pa.Table, rows: Ints) -> pa.Table:
    codes = pack(numbers(pairs["left"]), numbers(pairs["right"]))[rows]
    order = pa.array(rows[np.unique(codes, return_index=True)[1]])
    return pa.table(in_parallel(lambda c: c.take(order), pairs.columns), schema=pairs.schema)
