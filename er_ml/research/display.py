"""One way to show every answer, in a notebook and in a terminal."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

lazy from IPython.display import display
lazy from jinja2 import Template

from er_ml.errors import InputError
lazy from er_ml.reporting.page import charts_page

TEMPLATE = Path(__file__).with_name("view.html")
MAIN_METRICS = (
    "entities",
    "tasks",
    "precision",
    "recall",
    "f1",
    "bcubed_f1",
    "average_precision",
    "calibration_error",
)

Row = Mapping[str, object]


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite specification. JupyterLab draws it with its own copy of Vega, so offline."""

    specification: dict[str, Any] = field(repr=False)

    def save(self, path: str | Path) -> None:
        """Write a page that opens offline."""
        page = charts_page({"chart": self.specification})
        save_text(Path(path), page, opening="".join(page.partition("</title>")[:2]), kind="chart")

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        # An output area has no width of its own for a chart to fill.
        sized = {"width": 720} if self.specification.get("width") == "container" else {}
        drawn = {key: value for key, value in self.specification.items() if key != "$schema"}
        return {"application/vnd.vegalite.v5+json": drawn | sized}


@dataclass(frozen=True)
class View:
    """Plain text and tables, which each front end escapes in its own way."""

    headline: str
    tables: Sequence[Sequence[Row]] = ()
    notes: Sequence[str] = ()

    def html(self) -> str:
        template = Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
        page: str = template.render(view=self, cell=cell)
        return page


@dataclass(frozen=True)
class Shown:
    """An answer that displays itself."""

    def view(self) -> View:
        raise NotImplementedError

    @property
    def chart(self) -> Chart | None:
        return None

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        return plain

    def _ipython_display_(self) -> None:
        display({"text/html": self.view().html(), "text/plain": repr(self)}, raw=True)  # type: ignore[no-untyped-call]
        if chart := self.chart:
            display(chart)  # type: ignore[no-untyped-call]


def save_text(path: Path, text: str, *, opening: str, kind: str) -> None:
    """Replace only an earlier file of this kind, known by its opening, and so never a source."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(opening.encode())) not in (opening.encode(), b""):
                raise InputError(f"{path} exists, and is not a {kind} from er_ml; name another")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def metrics_table(by_model: Mapping[str, Mapping[str, float]]) -> list[Row]:
    shown = [name for name in MAIN_METRICS if any(name in found for found in by_model.values())]
    return [
        {"model": model} | {name: found.get(name) for name in shown}
        for model, found in by_model.items()
    ]


def run_view(result: Mapping[str, Any]) -> View:
    """A run's result, given as its `to_dict()`."""
    kind = (
        f"Run {result['run']}"
        if result["run"]
        else "An experiment"
        if result["out"]
        else "A dry run"
    )
    model = f"version {result['model_version']}" if result["model_version"] else "unregistered"
    table = metrics_table(result["comparison"] or {model: result["metrics"]})
    where = (
        f"Results and report.html: {result['out']}" if result["out"] else "Nothing was published."
    )
    return View(f"{kind} of {result['name']}", [table], [*result["notes"], where])


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4f}"
    return str(value)


def percent(probability: float) -> str:
    """Rounding never turns a doubt into a certainty."""
    if 0.999 < probability < 1:
        return "over 99.9%"
    return "under 0.1%" if 0 < probability < 0.001 else f"{probability:.1%}"
