"""Training both models, with no labels or with some."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from er_ml.arrays import Floats, Ints, ends, pack, unpack
from er_ml.matching.arrays import components, logit, sigmoid
from er_ml.matching.barriers import Barriers
from er_ml.matching.blocking import BlockingRule, best_pairs, pairs_by_rule, possible_rules
from er_ml.matching.context import in_context
from er_ml.matching.dataset import Dataset
from er_ml.matching.entity_sizes import SizePrior
from er_ml.matching.estimation import fit, observe, starting_model, weigh
from er_ml.matching.exclusivity import exclusivity_penalty
from er_ml.matching.fellegi_sunter import FellegiSunter
from er_ml.matching.labels import Labels
from er_ml.matching.lessons import Lessons
from er_ml.matching.model import Model, attribute_settings, training_settings
from er_ml.matching.rule_choice import choose_rules
from er_ml.matching.scoring import candidates, evidence_in, rough_weight, scored
from er_ml.matching.splink_sql import compare
from er_ml.matching.stock_em import fit_with_splink
from er_ml.matching.teaching import calibrated

LARGE = 25_000
"""Above this many records, blocking rules are chosen on a sample."""
ANCHORS = 8_000
REFIT = 2
"""Rounds of EM under competition. Many more would drift, as the competition is held fixed."""
STUDIED_PAIRS = 40_000
"""About how many likely pairs are weighed in context, for LightGBM to learn from."""


def train(data: Dataset, labels: pa.Table | None = None) -> tuple[Model, pa.Table]:
    """A model, and the pairs that `find_pairs` would give with it.

    `labels` has the rows `left` and `right`, and `match`, true or false.
    """
    taught = Labels.of(labels)
    known, start = taught.to_fit_on(), starting_model(data)
    rules, screen = possible_rules(data), None
    if len(data) > LARGE:
        rules, screen = _learn_blocking(data, start, rules, known)
    pairs = candidates(data, rules, screen)
    left, right = unpack(pairs)
    evidence, answers = observe(data, start, left, right), known.answers(pairs)
    if data.workflow.matching.estimation == "splink_em":
        first = fit_with_splink(data, start)
    else:
        first = fit(data, start, evidence, answers)
        if (data.exclusive_source >= 0).any():
            context = _competition(data, left, right, first.log_odds(weigh(first, evidence)))
            first = fit(data, first, evidence, answers, rounds=REFIT, context=context)
    evidence = compare(data, first.comparisons, left, right, evidence.levels)
    settings = attribute_settings(data.workflow), training_settings(data.workflow)
    model = Model(first, rules, screen, len(data), *settings)
    log_odds = first.log_odds(evidence.weights)
    studied, in_sample = _sample(len(data), left, right, log_odds, answers)
    sample = scored(model, left[in_sample], right[in_sample], evidence.take(in_sample))
    model = _learn_from_context(data, model, sample, studied, known)
    return calibrated(data, model, scored(model, left, right, evidence, log_odds), taught)


def _competition(data: Dataset, left: Ints, right: Ints, log_odds: Floats) -> Floats:
    """What pairs gain from having no competitor, where a record has one partner in a source.

    It tells a match with a wrong birth date from two namesakes, who have partners of their own.
    Losses are left out: every run takes them off anyway, and a fit to them grows too timid.
    """
    won = log_odds + exclusivity_penalty(data, left, right, log_odds) > 0
    pairing = SizePrior.of(components(len(data), left[won], right[won])).pairing
    return (pairing + exclusivity_penalty(data, left, right, log_odds + pairing)).clip(min=0)


def _learn_blocking(
    data: Dataset, start: FellegiSunter, rules: list[BlockingRule], known: Labels
) -> tuple[list[BlockingRule], float]:
    """Try every rule around some anchor records, and see which ones find their matches."""
    anchors = np.zeros(len(data), bool)
    anchors[np.random.default_rng(0).choice(len(data), ANCHORS, replace=False)] = True
    found = pairs_by_rule(data, rules, anchors)
    pairs = best_pairs(found, anchors)
    left, right = unpack(pairs)
    evidence = observe(data, start, left, right)
    scale = 1 / (1 - (1 - ANCHORS / len(data)) ** 2)
    sketch = fit(data, start, evidence, known.answers(pairs), scale=scale, rounds=8)
    probability = sigmoid(sketch.log_odds(weigh(sketch, evidence)))
    made = {rule: pairs for rule, (pairs, _) in zip(rules, found, strict=True)}
    likely = probability > 0.2
    rough = rough_weight(data, left[likely], right[likely])
    screen = float(np.quantile(rough, 0.001)) if len(rough) >= 200 else 0.0
    return choose_rules(made, pairs, probability, ANCHORS, scale), screen


def _sample(
    count: int, left: Ints, right: Ints, log_odds: Floats, answers: Floats
) -> tuple[Ints, Ints]:
    """Whole neighbourhoods of records, and the pairs that touch them or have a label."""
    likely = log_odds > 0
    neighbourhood = components(count, left[likely], right[likely])
    share = STUDIED_PAIRS / max(int((log_odds > -3).sum()), 1)
    chosen = (np.random.default_rng(0).random(count) < share)[neighbourhood]
    return np.flatnonzero(chosen), np.flatnonzero(chosen[left] | chosen[right] | ~np.isnan(answers))


def _learn_from_context(
    data: Dataset, model: Model, pairs: pa.Table, studied: Ints, known: Labels
) -> Model:
    """Add the size prior, and trees that learn what whole groups reveal about single pairs."""
    barriers = Barriers(data)
    links = in_context(data, model, pairs, "splink", barriers)
    together = links["together"].to_numpy()
    group = components(len(data), *(end[together] for end in ends(links)))
    model = replace(model, sizes=SizePrior.of(group[studied]))

    links = in_context(data, model, pairs, "splink", barriers)
    left, right = ends(pairs)
    log_odds = logit(pairs["splink_probability"].to_numpy())
    # What every run works out anyway is not to be learnt: a pair's loss to its competitors or,
    # where records do not compete, its gain from the size prior.
    penalty = exclusivity_penalty(data, left, right, log_odds + model.sizes.pairing)
    start = log_odds + (penalty if penalty.any() else max(model.sizes.pairing, 0))
    lessons = Lessons.of(
        evidence_in(pairs, model),
        log_odds,
        start,
        links["probability"].to_numpy(),
        known.answers(pack(left, right)),
    )
    return replace(model, label_count=len(known.pairs)).taught(lessons, data.workflow.matching)
