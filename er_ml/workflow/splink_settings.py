"""A researcher's Splink settings, as levels of the attributes that they compare."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

lazy from splink import SettingsCreator
lazy from sqlglot import exp, parse_one

from er_ml.errors import suggestion


def own_levels(given: Any, folder: Path, attributes: Collection[str]) -> dict[str, dict[str, Any]]:
    """By attribute, the keys that it takes from a file, dict or `SettingsCreator`."""
    found: dict[str, dict[str, Any]] = {}
    for comparison in _comparisons(given, folder):
        levels = [
            level for level in comparison["comparison_levels"] if "is_null_level" not in level
        ]
        otherwise = [level for level in levels if level["sql_condition"].strip().upper() == "ELSE"]
        read = [
            (level, *_read(level["sql_condition"])) for level in levels if level not in otherwise
        ]
        columns = sorted({column for _, _, used in read for column in used})
        name = comparison["output_column_name"]
        if len(columns) != 1:
            raise ValueError(f"the comparison {name} reads {len(columns)} columns; it may read one")
        if (column := columns[0]) not in attributes:
            hint = suggestion(column, attributes)
            raise ValueError(f"a comparison reads {column!r}, which is no attribute; {hint}")
        if column in found:
            raise ValueError(f"two comparisons read {column!r}; give it one")
        found[column] = {
            "levels": [
                {
                    "label": level.get("label_for_charts") or level["sql_condition"][:255],
                    "condition": condition,
                    "m": level.get("m_probability"),
                    "u": level.get("u_probability"),
                }
                for level, condition, _ in read
                if condition not in ("{l} = {r}", "{r} = {l}")
            ],
            "m_different": otherwise[0].get("m_probability") if otherwise else None,
        }
    return found


def _comparisons(given: Any, folder: Path) -> Iterator[dict[str, Any]]:
    try:
        if isinstance(given, str | Path):
            given = json.loads((folder / given).read_bytes())
        creator = SettingsCreator.from_path_or_dict(given) if isinstance(given, dict) else given
        for comparison in creator.get_settings("duckdb").comparisons:
            yield comparison.as_dict()
    except Exception as error:
        raise ValueError(f"cannot be read as Splink settings: {error}") from None


def _read(condition: str) -> tuple[str, set[str]]:
    """The condition over `{l}` and `{r}`, and the columns that they stand for."""
    tree, columns = parse_one(condition, dialect="duckdb"), set()
    for column in list(tree.find_all(exp.Column)):
        name, _, side = column.name.rpartition("_")
        if side in ("l", "r"):
            columns.add(name)
            column.replace(exp.Var(this=f"{{{side}}}"))
    return tree.sql(dialect="duckdb", normalize_functions="lower"), columns
