"""Running the SQL that Splink generates, once for each distinct input that our pairs give it."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from splink import SettingsCreator

from er_ml.arrays import Floats, Ints, in_parallel
from er_ml.attributes import Field
from er_ml.attributes.coded import codes_of
from er_ml.matching.arrays import combined
from er_ml.matching.comparisons import input_columns
from er_ml.matching.dataset import Dataset
from er_ml.sql import query

BATCH_PAIRS = 500_000
SIMILARITY = re.compile(r"jaro_winkler_similarity\(\w+, \w+\)")


@dataclass(frozen=True)
class Evidence:
    """What each field says of each pair: one row per field, one column per pair."""

    levels: Ints
    """Splink's gamma: -1 for blank, 0 for different, highest for equal."""
    weights: Floats
    """Splink's match weight in bits, term frequency included."""

    def take(self, pairs: Ints) -> Self:
        return type(self)(self.levels.take(pairs, axis=1), self.weights.take(pairs, axis=1))


def compare(
    data: Dataset,
    comparisons: list[dict[str, Any]],
    left: Ints,
    right: Ints,
    known_levels: Ints | None = None,
) -> Evidence:
    """Levels and weights for the pairs. With `known_levels`, no value is compared again."""
    shape = len(comparisons), len(left)
    levels = np.empty(shape, np.int8) if known_levels is None else known_levels
    evidence = Evidence(levels, np.empty(shape, np.float32))
    if not len(left):
        return evidence
    frequencies = data.frequency_ranks

    def fill(index: int) -> None:
        comparison = comparisons[index]
        field = data.fields[comparison["output_column_name"]]
        frequency, rank = frequencies[field.name]
        weights = weight_table(json.dumps(comparison), frequency.tobytes())
        other = data.fields[field.other] if field.other and known_levels is None else None
        swaps = _swaps(field, other) if other else None
        for start in range(0, len(left), BATCH_PAIRS):
            at = slice(start, start + BATCH_PAIRS)
            if known_levels is None:
                levels[index, at] = _levels(data, field, comparison, swaps, left[at], right[at])
            # Splink goes by the commoner of the two values.
            cell = (levels[index, at] + np.int64(1)) * len(frequency)
            cell += np.maximum(rank.take(left[at]), rank.take(right[at]))
            evidence.weights[index, at] = weights.take(cell)

    in_parallel(fill, range(len(comparisons)))
    return evidence


def _levels(
    data: Dataset,
    field: Field,
    comparison: dict[str, Any],
    swaps: Ints | None,
    left: Ints,
    right: Ints,
) -> Ints:
    """Codes tell blank and equal values. Only the rest need their text compared."""
    ours, theirs = ([codes.take(rows) for codes in field.codes] for rows in (left, right))
    filled = (np.max(ours, axis=0) | np.max(theirs, axis=0)) >= 0
    equal = (ours[0] == theirs[0]) & (ours[0] >= 0)
    levels: Ints = equal * np.int8(len(comparison["comparison_levels"]) - 1) - np.int8(1)
    if not len(todo := np.flatnonzero(filled & ~equal)):
        return levels
    left, right = left[todo], right[todo]
    ours, theirs = [codes[todo] for codes in ours], [codes[todo] for codes in theirs]
    key: list[Ints] = [
        ours[0].astype(np.int64) << 32 | theirs[0].view(np.uint32),
        *ours[1:],
        *theirs[1:],
    ]
    if swaps is not None:
        key[0] = np.where(_crossed(field, swaps, left, right), -2 - todo << 32, key[0])
    alike: Ints = codes_of(pa.array(key[0]).dictionary_encode())
    alike = combined([alike, *key[1:]], len(todo)) if key[1:] else alike
    example = np.empty(alike.max() + 1, np.int64)
    example[alike] = np.arange(len(alike))
    columns = {
        f"{name}_{side}": column
        for side, rows in (("l", left[example]), ("r", right[example]))
        for name, column in input_columns(data, field, rows)
    }
    found = query(_level_query(level_sql(comparison)), pairs=pa.table(columns))
    levels[todo] = found.column(0).to_numpy().astype(np.int8)[alike]
    return levels


def _swaps(field: Field, other: Field) -> Ints:
    """Each record's value in the other field, as this field's code, or -2."""
    as_ours: Ints = np.r_[pc.index_in(other.values, field.values).fill_null(-2).to_numpy(), -2]
    return as_ours[other.codes[0]]


def _crossed(field: Field, swaps: Ints, left: Ints, right: Ints) -> Any:
    """Pairs in which a value stands in the other record's other field: only they depend on it."""
    return np.any(
        [
            codes.take(one) == swaps.take(another)
            for codes in field.codes
            for one, another in ((left, right), (right, left))
        ],
        axis=0,
    )


def _level_query(case: str) -> str:
    """DuckDB would work out a similarity anew in each branch that asks for it."""
    repeated = [call for call, times in Counter(SIMILARITY.findall(case)).items() if times > 1]
    for number, call in enumerate(repeated):
        case = case.replace(call, f"similarity{number}")
    shared = "".join(f", {call} as similarity{number}" for number, call in enumerate(repeated))
    return f"select {case} from (select * {shared} from pairs)"


@lru_cache(maxsize=256)
def weight_table(comparison: str, frequencies: bytes) -> Floats:
    """The weight of every level, from blank up, at each of the frequencies."""
    settings, frequency = json.loads(comparison), np.frombuffer(frequencies)
    name, levels = settings["output_column_name"], len(settings["comparison_levels"])
    tiled = pa.array(np.tile(frequency, levels), from_pandas=True)
    gamma = np.repeat(np.arange(levels, dtype=np.int8) - 1, len(frequency))
    cells = pa.table({f"gamma_{name}": gamma, f"tf_{name}_l": tiled, f"tf_{name}_r": tiled})
    total = f"(mw_{name} + mw_tf_adj_{name})::float"
    found = query(f"select {total} from (select {_weight_sql(settings)} from cells)", cells=cells)
    weights: Floats = found.column(0).to_numpy()
    return weights


def level_sql(comparison: dict[str, Any]) -> str:
    """Splink's CASE from values to gamma. `predict` runs it after joins that cost more than it."""
    kept = ("sql_condition", "is_null_level")
    levels = [{key: it[key] for key in kept if key in it} for it in comparison["comparison_levels"]]
    return str(_built(comparison["output_column_name"], json.dumps(levels))._case_statement)


def _weight_sql(comparison: dict[str, Any]) -> str:
    """Splink's CASE statements from gamma and term frequencies to weights."""
    *levels, different = comparison["comparison_levels"]
    # Splink would spend half a second parsing conditions, only to find which level is `equal`.
    levels = [*(level | {"sql_condition": "true"} for level in levels), different]
    built = _built(comparison["output_column_name"], json.dumps(levels))
    for level in built.comparison_levels:
        level._u_probability_corresponding_to_exact_match = lambda _: levels[1]["u_probability"]
    return ", ".join(built._columns_to_select_for_match_weight_parts(False, False))


@lru_cache(maxsize=256)
def _built(name: str, levels: str) -> Any:
    comparison = {"output_column_name": name, "comparison_levels": json.loads(levels)}
    settings = SettingsCreator(link_type="dedupe_only", comparisons=[comparison])
    return settings.get_settings("duckdb").comparisons[0]
