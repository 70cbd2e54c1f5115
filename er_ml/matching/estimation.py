"""Fitting the Fellegi-Sunter model with no labels, by expectation-maximisation."""

from dataclasses import replace
from typing import Literal

import numpy as np

from er_ml.arrays import Floats, Ints
from er_ml.attributes import Field
from er_ml.matching.arrays import sigmoid
from er_ml.matching.comparisons import comparison, levels_of
from er_ml.matching.dataset import Dataset
from er_ml.matching.fellegi_sunter import FellegiSunter, log_total
from er_ml.matching.rivals import Expected, Rival, believable, expected_rivals
from er_ml.matching.splink_sql import Evidence, compare

RANDOM_PAIRS = 60_000
SURVEYED_PAIRS, FITTED_PAIRS = 350_000, 30_000
PRIOR_MATCHES, PRIOR_RIVALS = 100, 5
"""How many pairs the expected m values and rivals count for."""
PRIOR_SHARE = 0.01
"""And what share of the matches: so that a level never seen is no absolute veto."""
PRIOR_STRANGERS = 2000
CERTAIN = 60


def _tables(model: FellegiSunter, kind: Literal["m", "u"]) -> list[Floats]:
    """Each comparison's m or u values by gamma."""
    by_gamma = (settings["comparison_levels"][:0:-1] for settings in model.comparisons)
    return [np.array([level[f"{kind}_probability"] for level in levels]) for levels in by_gamma]


def _lookup(m: Floats, u: Floats) -> Floats:
    """Bits by gamma, where -1 finds the zero at the end."""
    return np.append(np.log2(m / u), 0).astype(np.float32)


def starting_model(data: Dataset) -> FellegiSunter:
    """The types' expected m values, with u measured on random pairs."""
    fields = list(data.fields.values())
    m = [np.array([level.m for level in levels_of(field)]) for field in fields]
    u = [np.array([level.u for level in levels_of(field)]) for field in fields]
    for field, values in zip(fields, u, strict=True):
        if (field.codes[0] >= 0).any():
            frequency, rank = data.frequency_ranks[field.name]
            values[-1] = np.average(frequency[1:], weights=np.bincount(rank)[1:])
    prior = min(len(data) / 4 / max(data.possible_pairs, 1), 0.05) or 0.05
    rivals = [expected.rival for expected in expected_rivals(fields)]
    expected = FellegiSunter(prior, list(map(comparison, fields, m, u, strict=True)), rivals)

    evidence = observe(data, expected, *_random_pairs(data))
    stranger = sigmoid(-expected.log_odds(weigh(expected, evidence)))
    for index, field in enumerate(fields):
        levels, guess = evidence.levels[index], u[index]
        # Term frequency scales a level's weight pair by pair. Counting each pair by that scale
        # gives the u under which the scaled weights are still a true likelihood ratio.
        scale = np.exp2(evidence.weights[index])
        seen = np.bincount(levels + 1, stranger * scale, len(guess) + 1)[1:]
        imagined = np.maximum(PRIOR_STRANGERS, 2 / guess)
        measured = (seen + imagined * guess) / (stranger[levels >= 0].sum() + imagined)
        floors = [level.min_u for level in levels_of(field)]
        u[index] = np.append(np.clip(measured, floors, 1)[:-1], guess[-1])
    return replace(expected, comparisons=list(map(comparison, fields, m, u, strict=True)))


def observe(data: Dataset, model: FellegiSunter, left: Ints, right: Ints) -> Evidence:
    """Levels, and of the weights only what term frequency adds, which fitting leaves alone."""
    even = [np.full(len(u), u[-1]) for u in _tables(model, "u")]
    return compare(
        data, list(map(comparison, data.fields.values(), even, even, strict=True)), left, right
    )


def weigh(model: FellegiSunter, observed: Evidence) -> Floats:
    return observed.weights + _bits(_tables(model, "m"), _tables(model, "u"), observed.levels)


def _random_pairs(data: Dataset) -> tuple[Ints, Ints]:
    count = min(RANDOM_PAIRS, len(data) ** 2 // 2)
    left, right = np.random.default_rng(0).integers(max(len(data), 1), size=(2, count))
    group = data.lookalikes.group
    keep = (group[left] != group[right]) & data.may_pair(left, right)
    return left[keep], right[keep]


def fit(
    data: Dataset,
    start: FellegiSunter,
    evidence: Evidence,
    answers: Floats,
    *,
    scale: float = 1.0,
    rounds: int = 25,
    context: Floats | float = 0.0,
) -> FellegiSunter:
    """Fit m, the prior and the rivals to candidate pairs, whose `evidence` is from `observe`.

    `answers` is 1 or 0 for a labelled pair, else NaN. Each pair stands for `scale` of the input's.
    `context` is what other pairs add to each one's log-odds.
    """
    m, u = _tables(start, "m"), _tables(start, "u")
    fields = list(data.fields.values())
    expectations, model = expected_rivals(fields), start
    certainty = (np.nan_to_num(2 * answers - 1) * CERTAIN + context).astype(np.float32)

    def judged(observed: Evidence, certainty: Floats) -> tuple[Floats, Floats]:
        """Each field's weight, and each pair's probability of being in each class."""
        weights = observed.weights + _bits(m, u, observed.levels)
        classes = model.classes(weights)
        classes[0] += certainty
        return weights, np.exp(classes - log_total(classes))

    step = len(answers) // SURVEYED_PAIRS + 1
    surveyed = evidence.take(np.arange(0, len(answers), step)) if step > 1 else evidence
    for done in range(rounds):
        if done in (0, 3):
            rows, stands_for = _telling(judged(surveyed, certainty[::step])[1])
            sample, sample_certainty = surveyed.take(rows), certainty[::step][rows]
        weights, probabilities = judged(sample, sample_certainty)
        match, *others = probabilities * stands_for
        m = [_smoothed(field, row, match) for field, row in zip(fields, sample.levels, strict=True)]
        likelihoods, matches = np.exp2(weights), float(match.sum())
        counts = {it.name: float(row.sum()) for it, row in zip(model.rivals, others, strict=True)}
        rivals = [
            replace(
                rival,
                ratio=_ratio(expected, count, matches),
                shares=_shares(rival, expected, belongs, likelihoods, sample.levels),
            )
            for rival, expected, belongs, count in zip(
                model.rivals, expectations, others, believable(counts), strict=True
            )
        ]
        prior = min((matches * scale * step + 0.5) / (data.possible_pairs + 10), 0.5)
        model = replace(model, prior=prior, rivals=rivals)
    return replace(model, comparisons=list(map(comparison, fields, m, u, strict=True)))


def _telling(probabilities: Floats) -> tuple[Ints, Floats]:
    """A sample that favours the pairs that move an estimate, and how many each one stands for."""
    match, rival = probabilities[0], probabilities[1:].sum(axis=0)
    worth = match / 2 + 2 * np.sqrt(match * (1 - match).clip(min=0)) + rival / 10 + 0.005
    chance = (worth * (FITTED_PAIRS / max(worth.sum(), 1))).clip(max=1)
    rows = np.flatnonzero(np.diff(np.cumsum(chance, dtype=np.float64).astype(int), prepend=0))
    return rows, 1 / chance[rows]


def _bits(m: list[Floats], u: list[Floats], levels: Ints) -> Floats:
    return np.array([_lookup(*values).take(row) for *values, row in zip(m, u, levels, strict=True)])


def _smoothed(field: Field, levels: Ints, match: Floats) -> Floats:
    """The field's m values, given each pair's level and its probability of being a match."""
    known = levels_of(field)
    expected = np.array([level.m for level in known])
    # A level's first pair is left out: it would be vouching for itself.
    counts = (np.bincount(levels + 1, match, len(known) + 1)[1:] - 1).clip(min=0)
    prior = PRIOR_MATCHES + PRIOR_SHARE * counts.sum()
    smoothed: Floats = (counts + prior * expected) / (counts.sum() + prior)
    smoothed = smoothed.clip(max=[level.max_m for level in known])
    smoothed /= smoothed.sum()
    return smoothed


def _ratio(expected: Expected, count: float, matches: float) -> float:
    # A rare class is not shown to be absent until there are matches enough to expect a few of it.
    imagined = max(PRIOR_RIVALS, 4 / expected.rival.ratio)
    return max((count + imagined * expected.rival.ratio) / (matches + imagined), expected.min_ratio)


def _shares(
    rival: Rival, expected: Expected, belongs: Floats, likelihoods: Floats, levels: Ints
) -> tuple[float, ...]:
    members = np.flatnonzero(belongs > 1e-3)
    shares = list(rival.shares)
    for index in np.flatnonzero(shares):
        agreeing = shares[index] * likelihoods[index, members]
        weight = belongs[members] * (levels[index, members] >= 0)
        shared = (weight * agreeing / (1 - shares[index] + agreeing)).sum()
        imagined = PRIOR_MATCHES * expected.rival.shares[index]
        share = (shared + imagined) / (weight.sum() + PRIOR_MATCHES)
        shares[index] = float(np.clip(share, *expected.share_limits[index]))
    return tuple(shares)
