"""What one run is asked to do, and the settings that follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

lazy import pandas as pd

from er_ml.errors import InputError, suggestion
from er_ml.workflow import Matching, Thresholds, Workflow, load_thresholds
from er_ml.workflow.compute import Compute
from er_ml.workflow.loading import validated
lazy from er_ml.jobs.preview import Preview

JobName = Literal["match_and_merge", "match", "merge", "survivorship", "reset"]
# A dataclass evaluates its annotations, and these aliases keep that from loading anything.
type TableLike = str | Path | pd.DataFrame
type Frames = Mapping[str, pd.DataFrame]
type Confirm = bool | Callable[[Preview], bool]

MODEL_OPTIONS = ("model", "model_version", "retrain", "labels")
_MATCHING = {"sources", "incremental", "full", "model_version", "retrain", "labels"}
_ROUTING = {"auto", "review", "thresholds", "model"}
_PUBLISHING = {"out", "dry_run", "truth"}
USED_BY = {
    "match_and_merge": _MATCHING | _ROUTING | _PUBLISHING,
    "match": _MATCHING | _ROUTING | {"truth"},
    "merge": _ROUTING | _PUBLISHING,
    "survivorship": _PUBLISHING,
    "reset": set(),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """`er_ml.run` describes each."""

    job: JobName = "match_and_merge"
    sources: Frames | None = None
    out: str | Path | None = None
    auto: float | str | None = None
    review: float | str | None = None
    thresholds: str | Path | None = None
    model: str | None = None
    model_version: int | str | None = None
    retrain: bool = False
    labels: TableLike | None = None
    truth: TableLike | None = None
    incremental: bool = False
    full: bool = False
    dry_run: bool = False
    confirm: Confirm = False
    engine: str | None = None
    workers: int | None = None
    memory: int | str | None = None
    timeout_minutes: float | None = None
    user: str | None = None
    progress: Callable[[str, float], None] | None = None

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: v for name, v in values.items() if v is not None and v is not False}


def settings_for(workflow: Workflow, options: Options) -> Workflow:
    """The workflow with the options laid over it. An option that could do nothing is refused."""
    given = options.given()
    _refuse_idle(workflow, options.job, given)
    for name in ("labels", "truth"):
        if isinstance(file := given.get(name), str | Path) and not Path(file).exists():
            raise InputError(f"cannot read {file}, given as the {name}: there is no such file")

    def section(name: str, kind: type[Matching | Compute], *keys: str) -> Matching | Compute:
        own = getattr(workflow, name).model_dump(exclude_unset=True)
        chosen = {key: given[key] for key in keys if key in given}
        return validated(kind, own | chosen, origin="an option")

    return workflow.model_copy(
        update={
            "matching": section("matching", Matching, "model", "model_version"),
            "compute": section("compute", Compute, *Compute.model_fields),
            "thresholds": _thresholds(workflow, options.thresholds, given),
        }
    )


def _refuse_idle(workflow: Workflow, job: str, given: dict[str, Any]) -> None:
    def flag(name: str) -> str:
        return "--" + name.replace("_", "-")

    if job not in USED_BY:
        raise InputError(f"there is no job {job!r}; {suggestion(job, USED_BY)}")
    for name in given:
        if name in USED_BY["match_and_merge"] - USED_BY[job]:
            raise InputError(f"the {job} job has no use for {flag(name)}")
        if name in MODEL_OPTIONS and workflow.matching.technique == "rules":
            raise InputError(f"`technique: rules` has no model, so no use for {flag(name)}")
    training = [name for name in ("retrain", "labels") if name in given]
    if "incremental" in given and (clash := training + ["full"] * ("full" in given)):
        raise InputError(f"--incremental cannot be combined with {flag(clash[0])}")
    if training and (version := given.get("model_version", workflow.matching.model_version)):
        raise InputError(f"{flag(training[0])} trains a new model, but version {version} is named")


def _thresholds(workflow: Workflow, file: str | Path | None, given: dict[str, Any]) -> Thresholds:
    """The workflow's, then the file's, then the options'."""
    thresholds = workflow.thresholds
    from_file = load_thresholds(file).model_dump(exclude_unset=True) if file else {}
    for layer in (from_file, {key: given[key] for key in ("auto", "review") if key in given}):
        chosen = validated(Thresholds, {"auto": thresholds.auto} | layer, origin="an option")
        # Lowering `auto` alone takes an inherited `review` down with it.
        review = chosen.review if "review" in layer else min(thresholds.review, chosen.auto)
        thresholds = Thresholds(auto=chosen.auto, review=review)
    return thresholds
