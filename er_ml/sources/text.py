"""Typed values as the text that a person would write."""

import json
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from er_ml.arrays import whole
from er_ml.sql import query

NO_TEXT = pa.scalar(None, pa.string())


def column_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as text. Lists and structures become JSON, and NaN becomes null."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        # Printing a number is dear, and most of a column's are repeats.
        coded = whole(column).dictionary_encode()
        return _float_text(pa.chunked_array([coded.dictionary])).take(coded.indices)
    if pa.types.is_timestamp(kind):
        return _timestamp_text(column)
    if pa.types.is_nested(kind):
        cells = pa.table({"cell": column})
        return query("select to_json(cell)::varchar from cells", cells=cells).column(0)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_duration(kind):
        return _each_text(column.to_pylist())
    return column.cast(pa.string())


def frame_text(frame: pd.DataFrame) -> pa.Table:
    """A frame as text. A named index counts as a column."""
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    columns = [
        _each_text(series.where(series.notna(), None).tolist())
        if _holds_objects(series)
        else column_text(pa.chunked_array(pa.array(series)))
        for _, series in frame.items()
    ]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def value_text(value: object) -> str | None:
    """One Python value as text, for columns in which each cell has a type of its own."""
    match value:
        case None | str():
            return value
        case bool():
            return str(value).lower()
        case float():
            return None if np.isnan(value) else np.format_float_positional(value, trim="-")
        case Decimal():
            return f"{value:f}"
        case datetime() if value.time() == time.min:
            return str(value.date())
        case list() | tuple() | dict():
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
        case np.ndarray():
            return value_text(value.tolist())
        case bytes():
            return value.decode()
    return str(value)


def _holds_objects(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype):
        return True
    return series.dtype == object and pd.api.types.infer_dtype(series) != "string"


def _each_text(values: list[object]) -> pa.ChunkedArray:
    return pa.chunked_array([[value_text(value) for value in values]], pa.string())


def _float_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    numbers = column.to_numpy()
    # pandas keeps whole numbers as floats once one is missing; they are ids and phone numbers.
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**53)
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=~whole)
    others = pa.array(numbers, mask=whole | np.isnan(numbers))
    text = pc.coalesce(integers.cast(pa.string()), others.cast(pa.string()))
    scientific = pc.match_substring(text, "e").fill_null(False)
    plain = [f"{Decimal(number):f}" for number in text.filter(scientific).to_pylist()]
    return pa.chunked_array([pc.replace_with_mask(text, scientific, pa.array(plain, pa.string()))])


def _timestamp_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+(Z|[+-]|$)", r"\1")
    if pc.all(pc.match_substring_regex(text, r" 00:00:00(Z|[+-]|$)")).as_py():
        return pc.utf8_slice_codeunits(text, 0, len("yyyy-mm-dd"))
    return text
