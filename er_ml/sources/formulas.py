"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Ints, numbers, text_bytes

STARTS = "=+-@\t\r"
# Apostrophes already in front count too, so that taking one off always restores the cell.
FORMULA = f"^'*[{re.escape(STARTS)}]"
NUMBER_OR_PHONE = r"(?i)^'*[+-][\d ().,/-]*(\d ?(e[+-]?|x|ext\.? ?)\d+)?$"


def escape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return _changed(column, "'" + STARTS, lambda cells: pc.binary_join_element_wise("'", cells, ""))


def unescape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return _changed(column, "'", lambda cells: pc.utf8_slice_codeunits(cells, 1))


def _changed(
    column: pa.ChunkedArray, starts: str, change: Callable[[pa.Array], pa.Array]
) -> pa.ChunkedArray:
    """The column with a change to those formulas that begin with one of these characters."""

    def changed(chunk: pa.Array) -> pa.Array:
        suspects = np.flatnonzero(np.isin(_first_bytes(chunk), list(starts.encode()), kind="table"))
        cells = chunk.take(suspects)
        is_harmless = pc.match_substring_regex(cells, NUMBER_OR_PHONE)
        is_formula = pc.and_not(pc.match_substring_regex(cells, FORMULA), is_harmless)
        if not is_formula.true_count:
            return chunk
        chosen = np.zeros(len(chunk), bool)
        chosen[suspects] = numbers(is_formula.fill_null(False))
        return pc.replace_with_mask(chunk, chosen, change(cells.filter(is_formula)))

    return pa.chunked_array(list(map(changed, column.chunks)), column.type)


def _first_bytes(cells: pa.Array) -> Ints:
    """Ten times as fast as any test of text. For an empty cell it gives another's byte."""
    bounds, content = text_bytes(cells)
    return content.take(bounds[:-1], mode="clip") if len(content) else np.zeros(len(cells), int)
