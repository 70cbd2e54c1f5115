"""Why two records scored as they did."""

from dataclasses import dataclass, replace

import numpy as np

from er_ml.arrays import Floats
from er_ml.errors import InputError
from er_ml.matching import Model, score_pairs
from er_ml.matching.fellegi_sunter import LN2
from er_ml.matching.lessons import UNSURE
from er_ml.matching.scoring import evidence_in
from er_ml.matching.splink_sql import Evidence
from er_ml.research.display import Chart, Shown, View, percent
from er_ml.research.fitted import Fitted
from er_ml.research.verdict import verdict_on
lazy from er_ml.research.charts import evidence_chart

NEGLIGIBLE_BITS, NOTEWORTHY_BITS, MENTIONED = 0.05, 0.5, 3
RIVALS = {
    "relative": "could be relatives",
    "twin": "could be twins",
    "junior": "could be parent and child of one name",
    "flatmate": "could be flatmates",
    "namesake": "could be namesakes",
    "same birthday": "may only share a birthday",
    "same given name": "may only share a given name",
    "same family name": "may only share a family name",
    "compatriot": "may only share a background",
    "co-tenant": "may only share a building",
    "branch": "could be two branches",
    "local": "may only share an area",
    "next flat": "could be two flats",
}


@dataclass(frozen=True)
class Step:
    """One term of the Fellegi-Sunter sum. Each bit doubles the odds of a match."""

    name: str
    finding: str
    bits: float


@dataclass(frozen=True)
class Scores:
    waterfall: list[Step]
    """The prior, each field, the rivals and any labels. They add up to `splink_probability`."""
    splink_probability: float
    contributions: dict[str, float]
    """The bits by which LightGBM moves that sum to `lightgbm_probability`, largest first."""
    lightgbm_probability: float


@dataclass(frozen=True)
class Explanation(Shown):
    left: str
    right: str
    values: dict[str, tuple[str | None, str | None]]
    same_entity: bool
    reason: str
    """One word, such as model, label or too_weak. docs/research.md lists them."""
    sentence: str
    probability: float | None
    """In the light of the records around them. None if they were never compared."""
    scores: Scores | None
    """None under `technique: rules`."""

    def view(self) -> View:
        records = [
            {"field": name, self.left: left, self.right: right}
            for name, (left, right) in self.values.items()
        ]
        if (scores := self.scores) is None:
            return View(self.sentence, [records])
        steps = [
            {"evidence": step.name, "finding": step.finding, "bits": f"{step.bits:+.1f}"}
            for step in scores.waterfall
            if abs(step.bits) > NEGLIGIBLE_BITS
        ]
        moves = [
            f"{n} {bits:+.1f}"
            for n, bits in scores.contributions.items()
            if abs(bits) > NEGLIGIBLE_BITS
        ]
        notes = [
            f"Splink gives the pair alone {percent(scores.splink_probability)}.",
            f"LightGBM makes that {percent(scores.lightgbm_probability)}: {', '.join(moves)} bits."
            if moves
            else "LightGBM leaves that as it is.",
        ]
        if self.probability is not None:
            notes.append(f"In the light of the records around them: {percent(self.probability)}.")
        return View(self.sentence, [records, steps], notes)

    @property
    def chart(self) -> Chart | None:
        return Chart(evidence_chart(self.scores)) if self.scores else None


def explain(fitted: Fitted, left: str, right: str) -> Explanation:
    one, other = fitted.row(left), fitted.row(right)
    if one == other:
        raise InputError(f"name two different records, not {left} twice")
    verdict, ours, theirs = verdict_on(fitted, one, other), fitted.values(one), fitted.values(other)
    found = Explanation(
        left,
        right,
        {name: (ours[name], theirs[name]) for name in ours if ours[name] or theirs[name]},
        verdict.same_entity,
        verdict.reason,
        f"{left} and {right} are {'one entity' if verdict.same_entity else 'not merged'}: "
        f"{verdict.because}.",
        verdict.probability,
        None,
    )
    if fitted.model is None:
        return found
    scores = _scores(fitted, fitted.model, one, other)
    alone = getattr(scores, f"{fitted.workflow.matching.model}_probability")
    sentence = found.sentence + in_words(scores.waterfall[1:])
    if verdict.reason == "too_weak" and alone >= fitted.workflow.thresholds.review:
        sentence += f" Alone they score {percent(alone)}, but other records compete or disagree."
    return replace(found, scores=scores, sentence=sentence)


def waterfall(model: Model, evidence: Evidence) -> list[Step]:
    """The prior, each field and the rivals, for the evidence of one pair."""
    first = model.fellegi_sunter
    steps = [Step("prior", "any two records", first.prior_log_odds / LN2)]
    for comparison, level, weight in zip(
        first.comparisons, evidence.levels[:, 0], evidence.weights[:, 0], strict=True
    ):
        # Splink lists the blank level first, and then the others from the highest down.
        found = comparison["comparison_levels"][0 if level < 0 else -1 - level]
        steps.append(
            Step(comparison["comparison_description"], found["label_for_charts"], float(weight))
        )
    if first.rivals:
        rival = first.rivals[first.classes(evidence.weights)[1:, 0].argmax()]
        lowered = float(first.log_odds(evidence.weights)[0] / LN2) - sum(s.bits for s in steps)
        words = RIVALS.get(rival.name, f"could be: {rival.name}")
        finding = words if lowered < -NOTEWORTHY_BITS else "none is likely"
        steps.append(Step("lookalikes", finding, lowered))
    if "splink" in model.calibration:
        shift = model.shift("splink", evidence, first.log_odds(evidence.weights))
        steps.append(Step("labels", "answers about pairs like this", float(shift[0] / LN2)))
    return steps


def _scores(fitted: Fitted, model: Model, one: int, other: int) -> Scores:
    pair = score_pairs(fitted.data, model, np.array([one]), np.array([other]))
    evidence = evidence_in(pair, model)
    log_odds = model.fellegi_sunter.log_odds(evidence.weights)
    labels = {name: field.label for name, field in fitted.data.fields.items()}
    moved: dict[str, float] = {}
    for name, shift in contributions(model, evidence, log_odds).items():
        label = labels.get(name, name)
        moved[label] = moved.get(label, 0) + float(shift[0] / LN2)
    return Scores(
        waterfall(model, evidence),
        pair["splink_probability"][0].as_py(),
        dict(sorted(moved.items(), key=lambda item: -abs(item[1]))),
        pair["lightgbm_probability"][0].as_py(),
    )


def in_words(evidence: list[Step]) -> str:
    """The strongest steps on each side, as sentences that each begin with a space."""
    strongest = sorted(evidence, key=lambda step: -abs(step.bits))
    words = ""
    for opening, sign in (("For a match", 1), ("Against", -1)):
        steps = [step for step in strongest if sign * step.bits > NOTEWORTHY_BITS][:MENTIONED]
        if steps:
            words += f" {opening}: {', '.join(f'{s.name} ({s.finding})' for s in steps)}."
    return words


def contributions(model: Model, evidence: Evidence, log_odds: Floats) -> dict[str, Floats]:
    """Each field's share of the correction to one pair, in natural log-odds."""
    splink, own = (model.shift(kind, evidence, log_odds) for kind in ("splink", "lightgbm"))
    by_labels: dict[str, Floats] = {"labels": own - splink} if model.calibration else {}
    if model.trees is None or abs(log_odds[0]) >= UNSURE:
        return by_labels
    names = [*model.fellegi_sunter.field_names, "overall"]
    shares = model.trees.contributions(evidence, log_odds)
    # The veto may have cut the correction short.
    shares[-1] += model.corrections(evidence, log_odds) - own - shares.sum(axis=0)
    return dict(zip(names, shares, strict=True)) | by_labels
