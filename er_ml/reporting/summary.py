"""A run boiled down to metrics and charts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pyarrow as pa

from er_ml.arrays import Flags, Floats, Ints
from er_ml.reporting import metrics
lazy from er_ml.matching import Model, Resolution
lazy from er_ml.reporting import charts
lazy from er_ml.sources import Records
lazy from er_ml.survivorship import Golden
lazy from er_ml.workflow import Workflow


@dataclass(frozen=True)
class Summary:
    name: str
    description: str
    metrics: dict[str, float]
    charts: dict[str, dict[str, Any]]
    """Vega-Lite specifications that hold aggregates only."""


def measure(links: pa.Table, resolution: Resolution, truth: Ints | None = None) -> dict[str, float]:
    """Counts and, with a truth, accuracy. A metric with nothing to measure is left out."""
    entity, task = resolution.entity, np.asarray(resolution.review["task"])
    found: dict[str, float] = {
        "records": len(entity),
        "entities": int(np.count_nonzero(np.bincount(entity))),
        "auto_links": len(resolution.auto),
        "review_pairs": len(task),
        "tasks": len(np.unique(task)),
        "tasks_per_1000_records": metrics.review_load(task, len(entity)),
    }
    if truth is not None:
        found |= metrics.pairwise(entity, truth)._asdict()
        found |= {f"bcubed_{k}": v for k, v in metrics.bcubed(entity, truth)._asdict().items()}
        if len(in_review := _judged(resolution.review, truth)[1]):
            found["review_match_share"] = float(in_review.mean())
    if truth is not None and _has_model_scores(links):
        probability, is_match = _judged(links, truth)
        true_pairs = metrics.true_pair_count(truth)
        found["average_precision"] = metrics.average_precision(probability, is_match, true_pairs)
        found["calibration_error"] = metrics.calibration_error(probability, is_match)
        found["blocking_recall"] = metrics.blocking_recall(is_match, true_pairs)
    return {name: value for name, value in found.items() if not math.isnan(value)}


def summarise(
    workflow: Workflow,
    records: Records,
    links: pa.Table,
    resolution: Resolution,
    golden: Golden,
    *,
    model: Model | None = None,
    truth: Ints | None = None,
) -> Summary:
    drawn = {"routing": charts.routing(links, resolution)}
    if _has_model_scores(links):
        probability = np.asarray(links["probability"])
        drawn["probabilities"] = charts.probabilities(probability, workflow.thresholds)
    if truth is not None and _has_model_scores(links):
        judged, true_pairs = _judged(links, truth), metrics.true_pair_count(truth)
        if true_pairs:
            curve = metrics.precision_recall(*judged, true_pairs)
            drawn["precision_recall"] = charts.precision_recall(curve, workflow.thresholds)
        drawn["reliability"] = charts.reliability(metrics.reliability(*judged))
    drawn["entity_sizes"] = charts.entity_sizes(resolution.entity)
    if len(golden.lineage):
        drawn["survivorship"] = charts.survivorship(golden.lineage)
    drawn["completeness"] = charts.completeness(records, golden.values)
    if model is not None:
        drawn |= model_charts(model, workflow)
    return Summary(workflow.name, workflow.description, measure(links, resolution, truth), drawn)


def model_charts(model: Model, workflow: Workflow) -> dict[str, dict[str, Any]]:
    drawn = {}
    if workflow.matching.model == "lightgbm" and (gains := model.importance):
        drawn["importance"] = charts.importance(gains)
    return drawn | {"match_weights": charts.match_weights(model.splink_settings)}


def _has_model_scores(links: pa.Table) -> bool:
    """Rules give no real probabilities, and link a group without making all of its pairs."""
    return bool(links["rule"].null_count)


def _judged(pairs: pa.Table, truth: Ints) -> tuple[Floats, Flags]:
    covered, is_match = metrics.judge(np.asarray(pairs["left"]), np.asarray(pairs["right"]), truth)
    return np.asarray(pairs["probability"])[covered], is_match
