"""What labels are worth, measured on entities that the model never learnt from."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, Ints, ends
from er_ml.errors import InputError
from er_ml.jobs.models import train_with
from er_ml.matching import train
from er_ml.matching.arrays import components
from er_ml.reporting import measure
from er_ml.research.display import Shown, View, metrics_table
from er_ml.research.fitted import Fitted
from er_ml.research.judging import Quality

MODELS = ("splink", "lightgbm")


@dataclass(frozen=True)
class Evaluation(Shown):
    headline: str
    metrics: dict[str, dict[str, float]]
    """For each model, by name."""
    notes: tuple[str, ...] = ()

    def view(self) -> View:
        return View(self.headline, [metrics_table(self.metrics)], self.notes)


def against_truth(fitted: Fitted, truth: Ints) -> Evaluation:
    return Evaluation("Against the truth:", _both(fitted, truth))


def held_out(fitted: Fitted, labels: pa.Table | Ints, share: float, seed: int) -> Evaluation:
    """Learn from the labels of most entities, and score both models on the rest."""
    fitted.require_model("learn")
    if not 0 < share < 1:
        raise InputError(f"the share to hold out should be between 0 and 1, not {share}")
    model, pairs = train(fitted.data)
    unaided = replace(fitted, model=model, pairs=pairs)
    notes: tuple[str, ...] = ()
    if isinstance(labels, np.ndarray):
        test = _chosen(labels, labels >= 0, share, seed)
        learnt, kept = np.where(test, -1, labels), np.where(test, labels, -1)
        size = f"{test.sum():,} records"
    else:
        learnt, kept = split_pairs(labels, unaided.resolution.entity, share, seed)
        size = f"{len(kept):,} pairs"
        notes = ("Actively chosen pairs are the hard ones: these figures only compare models.",)
    if not all(len(it) if isinstance(it, pa.Table) else it.max() >= 0 for it in (learnt, kept)):
        raise InputError("there are too few labels to hold some out; label some more")
    model, pairs, _ = train_with(fitted.data, learnt)
    taught = _both(replace(fitted, model=model, pairs=pairs), kept)
    metrics = _both(unaided, kept) | {f"{m} with labels": found for m, found in taught.items()}
    return Evaluation(f"On {size} of entities that were held out:", metrics, notes)


def split_pairs(
    labels: pa.Table, entity: Ints, share: float, seed: int
) -> tuple[pa.Table, pa.Table]:
    """Pairs to learn from and pairs to test on. One that straddles the two sides is dropped.

    Records that the labels or the model put together count as one entity.
    """
    left, right = ends(labels)
    same = labels["match"].to_numpy()
    entity = components(len(entity), entity[left[same]], entity[right[same]])[entity]
    test = _chosen(entity, np.isin(np.arange(len(entity)), np.r_[left, right]), share, seed)
    return labels.filter(~test[left] & ~test[right]), labels.filter(test[left] & test[right])


def _chosen(entity: Ints, labelled: Flags, share: float, seed: int) -> Flags:
    """The records of a random share of the labelled entities."""
    entities = np.random.default_rng(seed).permutation(np.unique(entity[labelled]))
    return np.isin(entity, entities[: round(share * len(entities))])


def _both(fitted: Fitted, truth: pa.Table | Ints) -> dict[str, dict[str, float]]:
    workflow, metrics = fitted.workflow, {}
    for model in MODELS if fitted.model else ("rules",):
        matching = workflow.matching.model_copy(update={"model": model} if fitted.model else {})
        variant = fitted.under(workflow.model_copy(update={"matching": matching}))
        if isinstance(truth, np.ndarray):
            links = variant.links(workflow.thresholds.auto)
            metrics[model] = measure(links, variant.resolution, truth)
        else:
            metrics[model] = _on_pairs(variant.resolution.entity, truth)
    return metrics


def _on_pairs(entity: Ints, labels: pa.Table) -> dict[str, float]:
    left, right = ends(labels)
    merged, match = entity[left] == entity[right], labels["match"].to_numpy()
    right_ones = (merged & match).sum()
    quality = Quality.of(right_ones, merged.sum() - right_ones, match.sum() - right_ones)
    f1 = float(2 * right_ones / (merged.sum() + match.sum())) if (merged | match).any() else None
    found = {"precision": quality.precision, "recall": quality.recall, "f1": f1}
    return {name: value for name, value in found.items() if value is not None}
