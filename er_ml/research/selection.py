"""Active learning: the pairs whose answers would teach the most."""

import numpy as np
import pyarrow as pa

from er_ml.arrays import Floats, Ints, ends, is_in, pack
from er_ml.errors import InputError
from er_ml.matching import score_pairs
from er_ml.matching.calibration import Terms, precision
from er_ml.matching.scoring import evidence_in
from er_ml.matching.teaching import one_per_merge
from er_ml.research.fitted import Fitted

HOPELESS, SHORTLIST = 0.005, 2_000


def choose_pairs(fitted: Fitted, count: int, asked: Ints) -> pa.Table:
    """left, right and probability, best first. `asked` are packed pairs to leave out.

    A pair is worth its doubt, times how little the answers so far say about pairs like it, and
    more when many pairs hang on it. Each choice counts as answered, so the next one differs.
    """
    fitted.require_model("choose pairs by")
    if count < 1:
        raise InputError(f"the number of pairs to label should be at least 1, not {count}")
    links, asked = fitted.links(0.5), np.sort(asked)
    links = links.select(["left", "right", "probability", "rule", "match_weight"])
    probability, answered = links["probability"].to_numpy(), is_in(pack(*ends(links)), asked)
    doubt = probability * (1 - probability) * links["rule"].is_null().to_numpy() * ~answered
    rows = np.flatnonzero(doubt > HOPELESS)
    kept, stake = one_per_merge(links.take(rows), fitted.resolution.entity)
    rows, random = rows[kept], np.random.default_rng(0)
    luck = np.sqrt(doubt[rows] * stake) * random.random(len(rows))
    shortlist = np.argsort(-luck)[: max(SHORTLIST, count)]
    rows, stake = rows[shortlist], stake[shortlist]

    before = random.permutation(np.flatnonzero(answered))[:SHORTLIST]
    table, alone = _terms(fitted, links.take(np.r_[rows, before]))
    covariance = np.linalg.inv(precision(table[len(rows) :], alone[len(rows) :]))
    order = _most_telling(table[: len(rows)], covariance, doubt[rows], np.sqrt(stake), count)
    return links.select(["left", "right", "probability"]).take(rows[order])


def _terms(fitted: Fitted, links: pa.Table) -> tuple[Floats, Floats]:
    """The pairs as the labels' regression sees them, and the probability of each alone."""
    assert fitted.model is not None
    first, pairs = fitted.model.fellegi_sunter, score_pairs(fitted.data, fitted.model, *ends(links))
    evidence = evidence_in(pairs, fitted.model)
    table = Terms.of(first).table(evidence, first.log_odds(evidence.weights))
    return table, pairs["lightgbm_probability"].to_numpy()


def _most_telling(
    table: Floats, covariance: Floats, doubt: Floats, weight: Floats, count: int
) -> Ints:
    """Greedily, the rows that would most narrow the regression's coefficients."""
    pull, order = table @ covariance, np.empty(min(count, len(table)), np.int64)
    variance, worth = np.einsum("ij,ij->i", pull, table), doubt * weight
    for place in range(len(order)):
        order[place] = row = np.argmax(np.where(worth > 0, worth * variance, -1))
        shared = np.einsum("ij,j->i", table, pull[row])
        gain = doubt[row] / (1 + doubt[row] * variance[row])
        pull -= np.outer(gain * shared, pull[row])
        variance -= gain * shared**2
        worth[row] = 0
    return order
