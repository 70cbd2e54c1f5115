"""The bench's charts, in the style of the report's."""

import altair as alt
import numpy as np

from er_ml.reporting.style import AMBER, BLUE, GREY, INK, Specification
from er_ml.research.altair_style import chart_of, finish
lazy from er_ml.research.explaining import Scores
lazy from er_ml.research.tuning import Trial

RED, VIOLET = "#d1604f", "#8e6bbf"


def evidence_chart(scores: Scores) -> Specification:
    steps = {f"{s.name}: {s.finding}": s.bits for s in scores.waterfall if abs(s.bits) >= 0.05}
    kinds = ["For a match" if bits > 0 else "Against" for bits in steps.values()]
    if abs(correction := sum(scores.contributions.values())) >= 0.05:
        steps["LightGBM's correction"], kinds = correction, [*kinds, "LightGBM"]
    bits = np.array(list(steps.values()))
    end = np.append(bits.cumsum(), bits.sum())
    start = np.append(end[:-1] - bits, 0)
    base = chart_of(
        step=[*steps, "total"],
        kind=[*kinds, "Total"],
        start=start,
        end=end,
        right=np.maximum(start, end),
        bits=end - start,
    ).encode(alt.Y("step:N", sort=None, title=None, axis={"labelLimit": 320}))
    colours = {"For a match": BLUE, "Against": RED, "LightGBM": VIOLET, "Total": INK}
    scale = {"domain": list(colours), "range": list(colours.values())}
    bars = base.mark_bar(size=16).encode(
        alt.X("start:Q", title="Match weight in bits; 0 is even odds", scale={"padding": 36}),
        alt.X2("end:Q"),
        alt.Color("kind:N", scale=scale, legend=None),
    )
    labels = base.mark_text(align="left", dx=5).encode(
        alt.X("right:Q"), alt.Text("bits:Q", format="+.1f")
    )
    even = chart_of(start=[0]).mark_rule(color=GREY).encode(alt.X("start:Q"))
    caption = "Each bit doubles the odds that the two records match."
    return finish(even + bars + labels, "Evidence", caption, rows=len(end))


def trade_off(trials: list[Trial], chosen: float) -> Specification:
    points = [
        (f"{trial.auto:g}", name, share, *(interval or (share, share)))
        for trial in trials
        for name, share, interval in (
            ("Precision", trial.quality.precision, trial.quality.precision_interval),
            ("Recall", trial.quality.recall, trial.quality.recall_interval),
        )
    ]
    names = ("auto", "measure", "share", "low", "high")
    base = chart_of(**dict(zip(names, zip(*points, strict=True), strict=True))).encode(
        alt.X("auto:O", sort=None, title="auto", axis={"labelAngle": 0}),
        alt.Color("measure:N", scale={"range": [BLUE, AMBER]}, legend={"symbolOpacity": 1}),
    )
    axis: Specification = {
        "title": None,
        "scale": {"zero": False},
        "axis": {"format": "~%", "tickCount": 5},
    }
    band = base.mark_area(opacity=0.15).encode(alt.Y("low:Q", **axis), alt.Y2("high:Q"))
    tooltip = ["auto:O", "measure:N", alt.Tooltip("share:Q", format=".2%")]
    line = base.mark_line(point=True).encode(alt.Y("share:Q", **axis), tooltip=tooltip)
    mark = chart_of(auto=[f"{chosen:g}"]).mark_rule(color=INK, strokeDash=[4, 3])
    caption = "Of the automatic merges, at each threshold. The dashed line is the recommendation."
    return finish(band + line + mark.encode(alt.X("auto:O", sort=None)), "The trade-off", caption)
