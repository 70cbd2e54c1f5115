"""What every reader returns: rows of text that know their line, and the rows set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from er_ml.errors import InputError
from er_ml.sources.limits import check_cells, check_width
from er_ml.sources.text import NO_TEXT, column_text

REJECTED = pa.schema({"line": pa.int64(), "reason": pa.string()})
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"
"""Every kind of space, and the invisible characters that exports leave around a value."""


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    """Trimmed text, null where blank, under distinct names. No row is wholly blank."""
    lines: pa.Int64Array
    """Where each row starts in its file; its number from 1, if the input has no lines."""
    rejected: pa.Table
    """Columns: line, reason. A reason never quotes a value, which might be a hidden one."""

    @classmethod
    def of(
        cls, table: pa.Table, lines: ArrayLike | None = None, rejected: pa.Table | None = None
    ) -> Self:
        """Tidy a table of any types, as it was read."""
        check_width(table.num_columns)
        numbers = pa.array(np.arange(len(table)) + 1 if lines is None else lines, pa.int64())
        columns = {}
        for position, name in enumerate(_distinct_names(table.column_names)):
            column = _tidy(name, table.column(position))
            check_cells(name, column, numbers)
            if name or column.null_count < len(column):
                columns[name or f"column_{position + 1}"] = column
        if not columns:
            raise InputError("has no columns")
        rows = cls(pa.table(columns), numbers, rejected or REJECTED.empty_table())
        return rows._without(reduce(pc.and_, map(pc.is_null, columns.values())))

    def reject(self, bad: pa.ChunkedArray, reason: str) -> Self:
        """Move the rows marked `bad` to the rejected ones."""
        lines = pc.filter(self.lines, bad)
        added = pa.table([lines, pa.repeat(reason, len(lines))], schema=REJECTED)
        rejected = pa.concat_tables([self.rejected, added]).sort_by("line")
        return type(self)(self.table, self.lines, rejected)._without(bad)

    def _without(self, dropped: pa.ChunkedArray) -> Self:
        if not pc.any(dropped).as_py():
            return self
        kept = pc.invert(dropped).combine_chunks()
        return type(self)(self.table.filter(kept), self.lines.filter(kept), self.rejected)


def _distinct_names(header: Sequence[str]) -> list[str]:
    names = [name.strip() for name in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"has {count} columns called {name!r}; give each a name of its own")
    return names


def _tidy(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        text = pc.utf8_trim(column_text(column), PADDING)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise InputError(f"column {name!r} holds {column.type} that is not text") from None
    blank = pc.equal(text, "")
    return pc.if_else(blank, NO_TEXT, text) if pc.any(blank).as_py() else text
