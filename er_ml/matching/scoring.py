"""Finding and scoring pairs. A score depends on the two records and the frequencies alone."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Floats, Ints, distinct, ends, pack, unpack, with_ends
from er_ml.matching.arrays import in_parts, sigmoid
from er_ml.matching.blocking import BlockingRule, best_pairs, pairs_by_rule
from er_ml.matching.dataset import Dataset
from er_ml.matching.lookalikes import find_lookalikes
from er_ml.matching.model import Model
from er_ml.matching.splink_sql import Evidence, compare


def find_pairs(data: Dataset, model: Model, among: Ints | None = None) -> pa.Table:
    """Block and score. With `among`, only the pairs that touch one of those rows."""
    if among is None:
        return score_pairs(data, model, *unpack(candidates(data, model.blocking, model.screen)))
    wanted = np.bincount(among, minlength=len(data)) > 0
    found = unpack(_blocked(data, model.blocking, model.screen, wanted))
    # Only the records of these pairs need their frequencies looked up.
    rows, places = np.unique(found, return_inverse=True)
    few = data.take(rows)
    pairs = score_pairs(few, model, *unpack(_screened(few, pack(*places), model.screen)))
    return with_ends(pairs, *(rows[end] for end in ends(pairs)))


def score_pairs(data: Dataset, model: Model, left: Ints, right: Ints) -> pa.Table:
    """Both models' probabilities for the given rows, with each field's level and weight."""
    left, right = np.minimum(left, right), np.maximum(left, right)
    evidence = compare(data, model.fellegi_sunter.comparisons, left, right)
    return scored(model, left, right, evidence)


def scored(
    model: Model, left: Ints, right: Ints, evidence: Evidence, log_odds: Floats | None = None
) -> pa.Table:
    """The table of pairs. Give the first model's `log_odds` if they are known already."""
    first = model.fellegi_sunter
    log_odds = first.log_odds(evidence.weights) if log_odds is None else log_odds
    correction = model.corrections(evidence, log_odds)
    columns = {
        "left": left.astype(np.int32),
        "right": right.astype(np.int32),
        "match_weight": first.match_weight(evidence.weights),
        "splink_probability": sigmoid(log_odds + model.shift("splink", evidence, log_odds)),
        "lightgbm_probability": sigmoid(log_odds + correction),
        "lightgbm_correction": correction,
    }
    for name, levels, weights in zip(
        first.field_names, evidence.levels, evidence.weights, strict=True
    ):
        columns |= {f"level_{name}": levels, f"weight_{name}": weights}
    return pa.table(columns)


def evidence_in(pairs: pa.Table, model: Model, rows: Ints | slice = slice(None)) -> Evidence:
    def of(part: str) -> Any:
        names = model.fellegi_sunter.field_names
        return np.array([pairs[f"{part}_{name}"].to_numpy()[rows] for name in names])

    return Evidence(of("level"), of("weight"))


def candidates(data: Dataset, rules: Sequence[BlockingRule], screen: float | None) -> Ints:
    """Packed pairs worth comparing: each record's best, or on a large input all that pass."""
    return _screened(data, _blocked(data, rules, screen), screen)


def _blocked(
    data: Dataset, rules: Sequence[BlockingRule], screen: float | None, among: Flags | None = None
) -> Ints:
    if screen is None:
        found = [best_pairs(pairs_by_rule(data, rules))]
    else:
        found = [pairs for pairs, _ in pairs_by_rule(data, rules, among)]
    fields = list(data.fields.values())
    close = (data.lookalikes if among is None else find_lookalikes(fields, len(data), among)).pairs
    pairs = distinct(np.concatenate([close[data.may_pair(*unpack(close))], *found]))
    if among is not None:
        left, right = unpack(pairs)
        pairs = pairs[among[left] | among[right]]
    return pairs


def _screened(data: Dataset, pairs: Ints, screen: float | None) -> Ints:
    return pairs if screen is None else pairs[rough_weight(data, *unpack(pairs)) >= screen]


def rough_weight(data: Dataset, left: Ints, right: Ints) -> Floats:
    """Bits of evidence from equal and unequal codes alone: no text is touched."""
    ranks = data.frequency_ranks

    def of(part: slice) -> Floats:
        one, other = left[part].astype(np.intp), right[part].astype(np.intp)
        total = np.zeros(len(one), np.float32)
        for field in data.fields.values():
            frequency, rank = ranks[field.name]
            bits = -np.log2(np.nan_to_num(frequency, nan=field.kind.u_equal), dtype=np.float32)
            equal = np.zeros(len(one), bool)
            for ours, theirs in product((codes.take(one) for codes in field.codes), field.codes):
                equal |= (ours == theirs.take(other)) & (ours >= 0)
            total += equal * bits.take(rank.take(one))
        return total

    return in_parts(of, len(left), 1 << 18)
