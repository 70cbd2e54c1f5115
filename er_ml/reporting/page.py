"""The report: one HTML file that opens offline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy from jinja2 import Template
lazy from splink.internals.html_utils import load_chart_libraries

lazy from er_ml.reporting.summary import Summary

TEMPLATE = Path(__file__).with_name("report.html")

# For each metric on show: its label, and the format of its value.
COUNTS = {
    "records": ("Records", ",.0f"),
    "entities": ("Entities", ",.0f"),
    "merged": ("Duplicates merged", ",.0f"),
    "tasks": ("Tasks to review", ",.0f"),
    "tasks_per_1000_records": ("Tasks per 1,000 records", ",.1f"),
}
ACCURACY = {
    "precision": ("Pairwise precision", ".4f"),
    "recall": ("Pairwise recall", ".4f"),
    "f1": ("Pairwise F1", ".4f"),
    "bcubed_f1": ("B-cubed F1", ".4f"),
    "calibration_error": ("Calibration error", ".4f"),
}
SECTIONS = {
    "Matching": ("routing", "probabilities"),
    "Against the truth": ("precision_recall", "reliability"),
    "Golden records": ("entity_sizes", "survivorship", "completeness"),
    "The model": ("importance", "match_weights"),
}


def write_report(summary: Summary, path: Path, *, facts: Mapping[str, str] | None = None) -> None:
    """`facts` are shown under the title, such as the run and the model version."""
    metrics = summary.metrics | {"merged": summary.metrics["records"] - summary.metrics["entities"]}
    figures = {"": _figures(COUNTS, metrics), "Against the truth": _figures(ACCURACY, metrics)}
    page = _render(
        summary.name, summary.charts, figures, description=summary.description, facts=facts or {}
    )
    path.write_text(page, encoding="utf-8")


def charts_page(charts: Mapping[str, dict[str, Any]]) -> str:
    return _render("Charts", charts, {})


def _figures(shown: Mapping[str, tuple[str, str]], metrics: Mapping[str, float]) -> dict[str, str]:
    return {label: f"{metrics[n]:{form}}" for n, (label, form) in shown.items() if n in metrics}


def _render(
    title: str,
    charts: Mapping[str, dict[str, Any]],
    figures: Mapping[str, Mapping[str, str]],
    **header: object,
) -> str:
    heading_of = {name: heading for heading, names in SECTIONS.items() for name in names}
    sections: dict[str, dict[str, Any]] = {heading: {} for heading in ("", *SECTIONS)}
    for name, chart in charts.items():
        sections[heading_of.get(name, "")][name] = chart
    template = Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    page: str = template.render(
        title=title, sections=sections, figures=figures, scripts=load_chart_libraries(), **header
    )
    return page
