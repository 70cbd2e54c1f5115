"""Each field's levels as a Splink comparison, and the columns that its SQL reads."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import pyarrow as pa

from er_ml.arrays import Floats, Ints
from er_ml.attributes import Field, Level
from er_ml.matching.dataset import Dataset

FUZZY_FREQUENCY_WEIGHT = 0.7
RAREST_FUZZY = 1 / 30
"""A near miss between rare values counts as if they were at least this common, against the mean."""


def levels_of(field: Field) -> list[Level]:
    """Every level but blank, from different up to equal: a level's place is Splink's gamma."""
    kind = field.kind
    m_equal = 1 - kind.m_different - sum(level.m for level in kind.levels)
    u_different = max(1 - kind.u_equal - sum(level.u for level in kind.levels), 0.01)
    crosswise = len(field.slots) > 1
    elsewhere = Level("equal in another attribute", "{l} = {r}", m_equal / 3, kind.u_equal, False)
    return [
        Level(
            "different", "ELSE", kind.m_different, u_different, False, max_m=kind.max_m_different
        ),
        *reversed(kind.levels),
        *([elsewhere] if crosswise else []),
        Level("equal", "{l} = {r}", m_equal - crosswise * elsewhere.m, kind.u_equal),
    ]


class _Side:
    """Stands for `{l}` or `{r}` in a level's condition."""

    def __init__(self, field: Field, slot: int, side: str) -> None:
        self._field, self._slot, self._side = field, slot, side

    def __format__(self, _: str) -> str:
        return f"{_column(self._field, self._slot)}_{self._side}"

    def __getattr__(self, form: str) -> str:
        column = self._field.other if form == "other" else _column(self._field, self._slot, form)
        return f"{column}_{self._side}"


def _column(field: Field, slot: int, form: str = "") -> str:
    return field.name + (f"_alt{slot}" if slot else "") + (f"_{form}" if form else "")


def comparison(field: Field, m: Floats, u: Floats) -> dict[str, Any]:
    """Splink's settings for one field, given m and u by gamma."""
    slots = range(len(field.slots))
    sides = [(_Side(field, i, "l"), _Side(field, j, "r")) for i, j in product(slots, slots)]
    blank = " or ".join(
        "(" + " and ".join(f"{_Side(field, slot, side)} is null" for slot in slots) + ")"
        for side in "lr"
    )
    levels: list[dict[str, Any]] = []
    for gamma, level in enumerate(levels_of(field)):
        is_equal = gamma == len(m) - 1
        tests = [level.condition.format(l=left, r=right) for left, right in sides]
        several = len(tests) > 1 and gamma > 0 and not is_equal
        settings = {
            "label_for_charts": level.label,
            "sql_condition": " or ".join(f"({test})" for test in tests) if several else tests[0],
            "m_probability": float(m[gamma]),
            "u_probability": float(u[gamma]),
        }
        if is_equal:
            settings["tf_adjustment_column"] = field.name
        elif level.by_frequency:
            settings["tf_adjustment_column"] = field.name
            settings["tf_adjustment_weight"] = FUZZY_FREQUENCY_WEIGHT
            settings["tf_minimum_u_value"] = float(u[-1]) * RAREST_FUZZY
        levels.insert(0, settings)
    return {
        "output_column_name": field.name,
        "comparison_description": field.label,
        "comparison_levels": [
            {"label_for_charts": "blank", "sql_condition": blank, "is_null_level": True},
            *levels,
        ],
    }


def input_columns(
    data: Dataset, field: Field, rows: Ints | None = None
) -> Iterator[tuple[str, pa.Array]]:
    """Every column of text that the field's comparison reads, for these rows or for all."""

    def codes(column: pa.DictionaryArray) -> pa.Array:
        return column.indices if rows is None else column.indices.take(rows)

    conditions = " ".join(level.condition for level in field.kind.levels)
    for slot, own in enumerate(map(codes, field.slots)):
        yield _column(field, slot), field.values.take(own)
        for form in field.kind.derived:
            if f"{{l.{form}}}" in conditions or f"{{r.{form}}}" in conditions:
                yield _column(field, slot, form), field.derived(form, own)
    if field.other:
        other = data.fields[field.other]
        yield field.other, other.values.take(codes(other.slots[0]))
