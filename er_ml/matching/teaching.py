"""Labels at work: they recalibrate both models, and they settle their own pairs."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, ends, is_in, pack, unpack
from er_ml.matching.arrays import combined, components, logit, rank_within
from er_ml.matching.barriers import Barriers
from er_ml.matching.calibration import REACH, Terms, regress
from er_ml.matching.context import in_context
from er_ml.matching.dataset import Dataset
from er_ml.matching.labels import Labels, two_sided
from er_ml.matching.model import Model
from er_ml.matching.scoring import evidence_in, score_pairs, scored
from er_ml.workflow.matching import ModelKind

MOST_LABELS = 50_000
PASSES = 2
"""A correction also moves each pair's rivals, so it is fitted again in the light of that."""
NEAR, HOPS = 0.01, 2
"""The records around a labelled pair are those within so many links of this probability."""


def calibrated(
    data: Dataset, model: Model, pairs: pa.Table, labels: Labels
) -> tuple[Model, pa.Table]:
    """The model and its pairs, with the errors that the labels reveal corrected."""
    if not len(labels.pairs):
        return model, pairs
    model = replace(model, label_count=len(labels.pairs))
    around = pairs.filter(_around(len(data), pairs, labels))
    for _ in range(PASSES):
        fitted = {kind: _fitted(data, model, around, kind, labels) for kind in get_args(ModelKind)}
        model = replace(model, calibration={kind: it for kind, it in fitted.items() if it})
        around = scored(model, *ends(around), evidence_in(around, model))
    return model, scored(model, *ends(pairs), evidence_in(pairs, model))


def _fitted(
    data: Dataset, model: Model, pairs: pa.Table, kind: ModelKind, labels: Labels
) -> list[float] | None:
    asked, first = _telling(data, model, pairs, kind, labels), model.fellegi_sunter
    answers, evidence = labels.answers(pack(*ends(asked))), evidence_in(asked, model)
    if not two_sided(answers):
        return model.calibration.get(kind)
    log_odds = first.log_odds(evidence.weights)
    start = logit(asked["probability"].to_numpy()) - model.shift(kind, evidence, log_odds)
    return list(map(float, regress(Terms.of(first).table(evidence, log_odds), start, answers)))


def _around(count: int, pairs: pa.Table, labels: Labels) -> Flags:
    left, right = ends(pairs)
    linked = np.flatnonzero(pairs["lightgbm_probability"].to_numpy() > NEAR)
    near = np.zeros(count, bool)
    near[np.concatenate(unpack(labels.pairs))] = True
    for _ in range(HOPS):
        rows = linked[near[left[linked]] | near[right[linked]]]
        near[left[rows]] = near[right[rows]] = True
    touching: Flags = near[left] | near[right]
    return touching


def _telling(
    data: Dataset, model: Model, pairs: pa.Table, kind: ModelKind, labels: Labels
) -> pa.Table:
    """The labelled pairs to learn from, in context: alone, each would be blamed for its rivals."""
    links = in_context(data, model, pairs, kind, Barriers(data))
    (left, right), together = ends(links), links["together"].to_numpy()
    group = components(len(data), left[together], right[together])
    # An answer against long odds is likelier a slip, or a one-off, than a lesson.
    doubtful = np.abs(logit(links["probability"].to_numpy())) < REACH
    links = links.filter(doubtful & is_in(pack(left, right), labels.pairs))
    rows, _ = one_per_merge(links, group)
    return links.take(np.random.default_rng(0).permutation(rows)[:MOST_LABELS])


def one_per_merge(links: pa.Table, group: Ints) -> tuple[Ints, Ints]:
    """The likest pair of each merge, made or not, and how many pairs stand or fall with it."""
    one, other = (group[end] for end in ends(links))
    # Within a group, the pairs that one merge brought together have its probability.
    step = np.unique(links["probability"].to_numpy() * (one == other), return_inverse=True)[1]
    merge = combined([np.minimum(one, other), np.maximum(one, other), step], len(links))
    best = np.flatnonzero(rank_within(merge, links["match_weight"].to_numpy()) == 0)
    return best, np.bincount(merge)[merge[best]]


def settled(data: Dataset, model: Model, pairs: pa.Table, labels: pa.Table) -> pa.Table:
    """The pairs, with a probability of exactly 1 or 0 for each labelled one, compared or not."""
    known = Labels.of(labels)
    missed = known.pairs[~np.isin(known.pairs, pack(*ends(pairs)))]
    if len(missed):
        pairs = pa.concat_tables([pairs, score_pairs(data, model, *unpack(missed))])
        pairs = pairs.take(np.argsort(pack(*ends(pairs))))
    answers = known.answers(pack(*ends(pairs)))
    rows = np.flatnonzero(~np.isnan(answers))
    log_odds = model.fellegi_sunter.log_odds(evidence_in(pairs.take(rows), model).weights)
    for name, values in {
        "splink_probability": answers[rows],
        "lightgbm_probability": answers[rows],
        "lightgbm_correction": logit(answers[rows]) - log_odds,
    }.items():
        column = pairs[name].to_numpy().copy()
        column[rows] = values
        pairs = pairs.set_column(pairs.column_names.index(name), name, pa.array(column))
    return pairs
