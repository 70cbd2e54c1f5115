"""Small steps between Arrow and NumPy."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

NO_ROWS: Ints = np.empty(0, np.int32)
WORTH_THREADS = 1000


def numbers(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    array: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    return array


def whole(column: pa.ChunkedArray) -> pa.Array:
    """A column in one piece, copied only if it is in several."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text_bytes(texts: pa.Array) -> tuple[Ints, Ints]:
    """Where each text starts, and then where the last ends; and the bytes. Nothing is copied."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32, len(texts) + 1, 4 * texts.offset)
    return bounds, np.frombuffer(content or b"", np.uint8)


def take(table: pa.Table, rows: Ints) -> pa.Table:
    """Arrow's own `take` first joins a column's chunks, which would read the whole table."""
    starts = np.cumsum([0, *map(len, batches := table.to_batches())])
    order = np.argsort(rows, kind="stable")
    cuts = rows[order].searchsorted(starts)
    parts = [
        batch.take(rows[order[cuts[n] : cuts[n + 1]]] - starts[n])
        for n, batch in enumerate(batches)
        if cuts[n] < cuts[n + 1]
    ]
    return pa.Table.from_batches(parts, table.schema).take(np.argsort(order))


def labelled(codes: ArrayLike, names: Sequence[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(pa.array(codes), pa.array(names, pa.string()))


def positions(values: Ints, ordered: Ints) -> Ints:
    """Where each value stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    first, span = int(ordered[0]), int(ordered[-1]) - int(ordered[0]) + 1
    if span <= 4 * len(values):
        # Among dense numbers, such as ids, a table is ten times as fast as searching.
        table = np.full(span + 2, -1)
        table[ordered[::-1] - first + 1] = np.arange(len(ordered))[::-1]
        found: Ints = table.take(values.astype(np.int64, copy=False) - (first - 1), mode="clip")
        return found
    found = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[found] == values, found, -1)


def is_in(values: Ints, ordered: Ints) -> Flags:
    return positions(values, ordered) >= 0


def pack(left: Ints, right: Ints) -> Ints:
    """One number for each unordered pair of numbers below 2**31."""
    codes: Ints = np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)
    return codes


def unpack(pairs: Ints) -> tuple[Ints, Ints]:
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def ends(pairs: pa.Table) -> tuple[Ints, Ints]:
    return numbers(pairs["left"]), numbers(pairs["right"])


def with_ends(pairs: pa.Table, left: Ints, right: Ints) -> pa.Table:
    for side, end in (("left", left), ("right", right)):
        place = pairs.column_names.index(side)
        pairs = pairs.set_column(place, side, pa.array(end, pa.int32()))
    return pairs


def order_by(*keys: NDArray[Any]) -> Ints:
    """The stable order by the first key, then the next, and so on. Each is cut to 32 bits.

    With key and place in one integer, NumPy sorts several times as fast as it arg-sorts.
    """
    order = places = np.arange(len(keys[0]))
    for key in reversed(keys):
        if key.dtype.kind == "f":
            # A float's bits, flipped if it is negative, sort as it does.
            key = key.astype(np.float32).view(np.int32)
            key ^= key >> 31 & 0x7FFFFFFF
        both = key[order].astype(np.int64, copy=False) << 32 | places
        both.sort()
        order = order[both & 0xFFFFFFFF]
    return order


def first_rows(labels: Ints) -> Ints:
    """For each row, the first that has its label."""
    place = positions(labels, names := distinct(labels))
    first = np.full(len(names), len(labels), np.int32)
    np.minimum.at(first, place, np.arange(len(labels), dtype=np.int32))
    return first[place]


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Arrow and NumPy release Python's lock, so threads keep every worker busy."""
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel_if_large[T, R](work: Callable[[T], R], items: Iterable[T], rows: int) -> list[R]:
    """For work that a lookup also does on a few rows, where starting threads would cost most."""
    return in_parallel(work, items) if rows >= WORTH_THREADS else list(map(work, items))


def distinct(values: Ints) -> Ints:
    """Sorted and without repeats. On large arrays, far faster than `np.unique`."""
    ordered: Ints = np.sort(values)
    is_first: Flags = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
    return ordered[is_first]
