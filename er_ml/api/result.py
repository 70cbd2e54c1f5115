"""The results of a run, as pandas frames."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import pyarrow as pa

from er_ml.errors import InputError
from er_ml.jobs.preview import Preview
from er_ml.jobs.tables import Tables, plain
lazy from er_ml.research.display import run_view


def frame(table: pa.Table) -> pd.DataFrame:
    converted: pd.DataFrame = plain(table).to_pandas()
    return converted


def _table(name: str, doc: str) -> property:
    def read(result: Result) -> pd.DataFrame:
        if result.tables is None:
            raise InputError(f"this run published nothing, so it has no {name}")
        return frame(result.tables[name])

    return property(read, doc=doc)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a job did. Each frame is made when asked for, with hidden and hashed fields applied."""

    name: str
    job: str
    run: int | None
    """None for a dry run or an experiment."""
    out: Path | None = None
    model_version: int | None = None
    counts: dict[str, int] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list, repr=False)
    compute: dict[str, Any] = field(default_factory=dict, repr=False)
    metrics: dict[str, float] = field(default_factory=dict)
    comparison: dict[str, dict[str, float]] = field(default_factory=dict, repr=False)
    """An experiment's metrics for each model."""
    preview: Preview | None = field(default=None, repr=False)
    notes: list[str] = field(default_factory=list)
    tables: Tables | None = field(default=None, repr=False)

    mapping = _table("mapping", "Each record, with its entity id, confidence, status and rule.")
    golden = _table("golden", "Each entity's golden record.")
    auto = _table("auto", "The links that made the automatic merges.")
    review = _table("review", "The doubtful pairs, by task.")
    rejected = _table("rejected", "The input rows that were skipped.")
    invalid = _table("invalid", "The invalid and conflicting entities, with the reason.")
    changes = _table("changes", "The entities created, updated and retired since the run before.")
    pairs = _table("pairs", "Every pair that a model scored or a rule matched.")
    lineage = _table(
        "lineage", "Where each golden value of an entity of several records came from."
    )

    def _repr_html_(self) -> str:
        return run_view(self.to_dict()).html()

    def to_dict(self) -> dict[str, Any]:
        """Everything but the tables, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "tables"} | {
            "out": self.out and str(self.out),
            "preview": self.preview and asdict(self.preview),
        }
