"""Each function counts one thing and puts it in its design, as a Vega-Lite specification."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy from splink import SettingsCreator

from er_ml.arrays import Floats, Ints
from er_ml.reporting.metrics import CALIBRATION_FLOOR, Curve, Reliability
from er_ml.reporting.style import AMBER, BLUE, INK, ROUTES, STYLE, Specification, framed
lazy from er_ml.matching import Resolution
lazy from er_ml.sources import Records
lazy from er_ml.workflow import Thresholds

DESIGNS = Path(__file__).with_name("designs.json")
HISTOGRAM_BINS, CURVE_POINTS, TOP_FEATURES = 40, 200, 12
SIZE_BANDS = {"1": 1, "2": 2, "3": 3, "4": 4, "5": 5, "6-10": 6, "11-100": 11, "over 100": 101}


def routing(links: pa.Table, resolution: Resolution) -> Specification:
    left, right = (resolution.entity[np.asarray(links[end])] for end in ("left", "right"))
    merged, in_review = int((left == right).sum()), len(resolution.review)
    counts = [merged, in_review, len(links) - merged - in_review]
    chart = _filled(
        "routing", rows={"route": ["Compared", *ROUTES], "pairs": [len(links), *counts]}
    )
    return framed(chart, "Routing", "What became of the pairs of records that were compared.")


def probabilities(probability: Floats, thresholds: Thresholds) -> Specification:
    cuts = {"review": min(thresholds.review, thresholds.auto), "auto": thresholds.auto}
    # No bar may straddle a threshold, and one of 1 still needs a bar to its right.
    even = np.arange(HISTOGRAM_BINS) / HISTOGRAM_BINS
    start = np.union1d(even, list(cuts.values()))
    end = np.maximum(np.append(start[1:], 1), start + 0.004)
    pairs = np.histogram(probability, np.append(start, np.inf))[0]
    band = np.array(list(ROUTES))[(start < cuts["auto"]).astype(int) + (start < cuts["review"])]
    chart = _filled(
        "probabilities",
        rows={"start": start, "end": end, "pairs": pairs, "band": band},
        cuts={"start": list(cuts.values()), "label": [f"{n} {p:g}" for n, p in cuts.items()]},
    )
    caption = "A sure model leaves few pairs between the two thresholds."
    return framed(chart, "Match probabilities", caption)


def precision_recall(curve: Curve, thresholds: Thresholds) -> Specification:
    cuts = {"review": thresholds.review, "auto": thresholds.auto}
    at = {name: int((curve.threshold >= cut).sum()) - 1 for name, cut in cuts.items()}
    at = {name: index for name, index in at.items() if index >= 0}
    # A good model's curve hugs the corner, so the axes close in on where the thresholds lie.
    weaker = np.minimum(curve.precision, curve.recall)
    worst = weaker[list(at.values())].min(initial=0.995) if at else 0
    floor = max(0.0, float(1 - 4 * (1 - worst)))
    near = np.flatnonzero(weaker >= floor)
    # Even steps along the curve's length keep its shape, however many pairs it has.
    length = curve.recall[near] + np.abs(np.diff(curve.precision[near], prepend=1)).cumsum()
    steps = np.linspace(length.min(initial=1), length.max(initial=0), min(CURVE_POINTS, len(near)))
    shown = near[np.unique(np.searchsorted(length, steps).clip(max=len(near) - 1))]

    def points(indices: Ints) -> dict[str, Any]:
        return {name: values[indices] for name, values in curve._asdict().items()}

    marked = points(np.array(list(at.values()), int)) | {"cut": list(at)}
    chart = _filled("precision_recall", rows=points(shown), cuts=marked)
    chart["params"] = [{"name": "lowest", "value": floor}]
    caption = "Of pairs, at each threshold. True pairs never compared count as missed."
    return framed(chart, "Precision and recall", caption)


def reliability(bins: Reliability) -> Specification:
    ideal = {"predicted": [0, 1], "observed": [0, 1]}
    caption = (
        f"Pairs above {CALIBRATION_FLOOR}, larger dots for more. "
        "On the diagonal, a probability means what it says."
    )
    return framed(_filled("reliability", rows=bins._asdict(), ideal=ideal), "Reliability", caption)


def entity_sizes(entity: Ints) -> Specification:
    sizes = np.bincount(entity)
    entities = np.histogram(sizes, [*SIZE_BANDS.values(), np.inf])[0]
    chart = _filled("entity_sizes", rows={"size": list(SIZE_BANDS), "entities": entities})
    caption = f"Records in the largest entity: {sizes.max(initial=0):,}."
    return framed(chart, "Entity sizes", caption)


def survivorship(lineage: pa.Table) -> Specification:
    keys = ["column", "strategy", "conflict"]
    counts = lineage.group_by(keys, use_threads=False).aggregate([([], "count_all")]).to_pydict()
    reasons = [
        strategy if conflict or strategy == "pin" else "no conflict"
        for strategy, conflict in zip(counts["strategy"], counts["conflict"], strict=True)
    ]
    palette = (BLUE, AMBER, "#2f9e8f", "#8e6bbf", "#d1604f", "#7fb2e5", "#7a8b2e", "#c2609b", INK)
    colours = dict(zip(sorted(set(reasons) - {"no conflict"}), palette, strict=False))
    rows = {"column": counts["column"], "reason": reasons, "values": counts["count_all"]}
    rows["colour"] = [colours.get(reason, "#d3dae2") for reason in reasons]
    caption = "In entities of several records: the strategy that settled each conflict."
    return framed(
        _filled("survivorship", rows=rows), "Survivorship", caption, rows=len(set(counts["column"]))
    )


def completeness(records: Records, golden: pa.Table) -> Specification:
    source = np.asarray(records.source.indices)
    names = records.source.dictionary.to_pylist()
    sizes = np.bincount(source, minlength=len(names))
    cells = []
    for column in golden.column_names:
        for name, start, size in zip(names, sizes.cumsum() - sizes, sizes, strict=True):
            if size:
                blank = records.values[column].slice(start, size).null_count
                cells.append((name, column, 1 - blank / size))
        cells.append(("golden records", column, 1 - golden[column].null_count / (len(golden) or 1)))
    table, column, share = zip(*cells, strict=True)
    chart = _filled("completeness", rows={"source": table, "column": column, "filled": share})
    caption = "The share of records with a value, in each source and after merging."
    return framed(chart, "Completeness", caption, rows=golden.num_columns)


def importance(gains: Mapping[str, float]) -> Specification:
    top = sorted(gains, key=lambda name: -gains[name])[:TOP_FEATURES]
    total = sum(gains.values()) or 1
    rows = {"feature": top, "share": [gains[name] / total for name in top]}
    caption = (
        "The features that LightGBM leans on most to correct Splink's model, by share of gain."
    )
    return framed(_filled("importance", rows=rows), "LightGBM", caption, rows=len(top))


def match_weights(splink_settings: dict[str, Any]) -> Specification:
    """Splink's own chart, in the report's colours."""
    settings = SettingsCreator.from_path_or_dict(splink_settings).get_settings("duckdb")
    chart: Specification = settings.match_weights_chart().chart_dict
    for part in chart["vconcat"]:
        # Zooming would catch the wheel of someone who is scrolling down the page.
        del part["params"]
        part["width"] = 740
        part["encoding"]["color"]["scale"]["range"] = ["#d1604f", "#d3dae2", BLUE]
        part["encoding"]["color"]["legend"] = None
    prior, levels = chart["vconcat"]
    prior["encoding"]["x"]["axis"] |= {"labels": True, "orient": "top"}
    levels["height"] = {"step": 15}
    caption = "Splink's Fellegi-Sunter model: each point of weight doubles the odds of a match."
    return chart | {
        "title": {"text": "Match weights", "subtitle": caption},
        "config": chart["config"] | STYLE | {"header": {"title": None, "labelFontSize": 12}},
    }


def _filled(design: str, **datasets: Mapping[str, Any]) -> Specification:
    chart: Specification = json.loads(DESIGNS.read_text(encoding="utf-8"))[design]
    return chart | {"datasets": {name: pa.table(d).to_pylist() for name, d in datasets.items()}}
