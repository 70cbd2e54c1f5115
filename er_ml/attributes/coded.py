"""Columns as integer codes into their distinct values, so that each value is worked on once."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from er_ml.arrays import whole
from er_ml.sources.text import NO_TEXT

Transform = Callable[[pa.Array], pa.Array]
"""Text in, text out, value for value."""


def encode(column: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    if isinstance(column, pa.ChunkedArray):
        column = whole(column)
    return column if pa.types.is_dictionary(column.type) else column.dictionary_encode()


def codes_of(column: pa.DictionaryArray) -> NDArray[np.int32]:
    """Each row's code, or -1 where it is blank."""
    codes: NDArray[np.int32] = column.indices.fill_null(-1).to_numpy()
    return codes


def recode(column: pa.Array | pa.ChunkedArray, transform: Transform) -> pa.DictionaryArray:
    """Transform the distinct values. Those that come out alike share a code; empty is blank."""
    column = encode(column)
    values = transform(column.dictionary)
    if values.equals(column.dictionary):
        return column
    return encode(blank_where(pc.equal(values, ""), values)).take(column.indices)


def blank_where(unwanted: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, NO_TEXT, values)


def share_codes(columns: Sequence[pa.DictionaryArray]) -> list[pa.DictionaryArray]:
    """The same columns over one dictionary, so that equal codes mean equal values across them."""
    if len(columns) == 1:
        return list(columns)
    return list(pa.chunked_array(columns).unify_dictionaries().chunks)


def first_filled(columns: Sequence[pa.DictionaryArray]) -> pa.DictionaryArray:
    """Row by row, the first value that is not blank."""
    filled = [column for column in columns if column.null_count < len(column)] or columns[:1]
    if len(filled) == 1:
        return filled[0]
    shared = share_codes(filled)
    indices = pc.coalesce(*(column.indices for column in shared))
    return pa.DictionaryArray.from_arrays(indices, shared[0].dictionary)


def each(function: Callable[[str], str | None]) -> Transform:
    """A transform from a function that only exists for one value at a time."""
    return lambda values: pa.array(
        [None if value is None else function(value) for value in values.to_pylist()], pa.string()
    )
