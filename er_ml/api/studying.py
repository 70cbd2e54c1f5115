"""Before the first run, and beyond it: drafting a workflow, profiling its data, and sweeps."""

from collections.abc import Callable
from pathlib import Path

lazy import pandas as pd
lazy from ruamel.yaml import YAML

from er_ml.api.opening import WorkflowLike, resolve
from er_ml.errors import InputError
from er_ml.jobs.options import Frames, TableLike
from er_ml.store.database import Store
from er_ml.workflow import Workflow, parse_workflow
lazy from er_ml.research.answers import answered_from
lazy from er_ml.research.drafting import draft_workflow
lazy from er_ml.research.profiling import Profile, profile
lazy from er_ml.research.sweeping import Sweep, run_sweep
lazy from er_ml.sources import read_sources


def init(
    *files: str | Path,
    path: str | Path = "workflow.yaml",
    region: str | None = None,
    overwrite: bool = False,
) -> Workflow:
    """Write a commented workflow for these files, with ids and types guessed, and return it."""
    path, sources = Path(path), list(map(Path, files))
    if path.resolve() in map(Path.resolve, sources):
        raise InputError(f"{path} is one of the sources; write the workflow somewhere else")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already; move it, or pass --overwrite")
    text = draft_workflow(sources, path.parent, region)
    workflow = parse_workflow(YAML(typ="base").load(text), folder=path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return workflow


def check(
    workflow: WorkflowLike,
    *,
    sources: Frames | None = None,
    home: str | Path | None = None,
) -> Profile:
    """Validate the workflow against its sources, and profile them. It writes nothing."""
    settings, _ = resolve(workflow, home)
    return profile(settings, *read_sources(settings, sources))


def sweep(
    path: str | Path,
    *,
    progress: Callable[[str, float], None] | None = None,
    home: str | Path | None = None,
) -> Sweep:
    """Run every variant in a sweep file, each as a nested MLflow run."""
    return run_sweep(Store(home), Path(path), progress)


def simulate_labels(pairs: pd.DataFrame, truth: TableLike) -> pd.DataFrame:
    """The pairs with `match` filled in as a person who knew the truth would: 1, 0 or `unsure`."""
    return pairs.assign(match=answered_from(pairs, truth).to_pylist())
