"""A researcher's own comparison levels, as DuckDB SQL over `{l}` and `{r}`."""

import re
from functools import lru_cache

from pydantic import Field
lazy import duckdb

from er_ml.workflow.section import Section
lazy from er_ml.sql import query

SIDE = re.compile(r"\{([lr])(?:\.(\w+))?\}")
"""A value or one of its forms. Other braces, as in a regular expression, are plain SQL."""


class OwnLevel(Section):
    label: str = Field(min_length=1, max_length=255)
    condition: str = Field(min_length=1, max_length=10_000)
    m: float | None = Field(default=None, gt=0, lt=1)
    u: float | None = Field(default=None, gt=0, lt=1)


def guarded(condition: str) -> str:
    """A value that the condition fails on does not meet it. `try` also refuses subqueries."""
    return f"try({condition})"


@lru_cache(maxsize=256)
def fault_in(condition: str, forms: tuple[str, ...]) -> str | None:
    used = set(SIDE.findall(condition))
    if unknown := sorted({form for _, form in used} - {"", *forms}):
        return f"uses the form {unknown[0]!r}, which is not among its `forms`"
    one_sided = any(form and (side, form) not in used for _, form in used for side in "lr")
    if one_sided or len({side for side, _ in used}) < 2:
        return "should compare {l} with {r}, or a form of one with that form of the other"
    test = guarded(SIDE.sub("value", condition))
    try:
        found = query(f"select {test} as met from (select '' as value) where false")
    except duckdb.Error as error:
        return f"is not SQL that DuckDB can run: {str(error).splitlines()[0]}"
    return None if found.schema.types == ["bool"] else "should be true or false for two values"
