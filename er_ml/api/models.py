"""A workflow's registered model versions."""

from pathlib import Path

from er_ml.api.opening import WorkflowLike, existing_store, resolve
from er_ml.api.views import Page
from er_ml.jobs.options import Frames, Options
from er_ml.reporting.tracker import ModelVersion, Tracker
lazy from er_ml.research.differences import Difference, difference
lazy from er_ml.research.fitted import fit


class Models:
    """A version is named by its number, an alias such as `champion`, or `latest`."""

    def __init__(self, workflow: WorkflowLike, *, home: str | Path | None = None) -> None:
        self.workflow, _ = resolve(workflow, home)
        self._store = existing_store(home)

    def list(self) -> Page[ModelVersion]:
        """Oldest first."""
        with self._tracker() as tracker:
            versions = tracker.versions()
        return Page(versions, len(versions))

    def compare(
        self,
        before: int | str,
        after: int | str,
        *,
        examples: int = 3,
        sources: Frames | None = None,
    ) -> Difference:
        """The entities that would merge and split, on today's records and thresholds."""
        old, new = (
            fit(self._store, self.workflow, Options(sources=sources, model_version=version))
            for version in (before, after)
        )
        return difference(old, new, max(examples, 0))

    def promote(self, version: int | str) -> ModelVersion:
        """Make it the `champion`, which runs use where `matching.model_version` says so."""
        with self._tracker() as tracker:
            return tracker.promote(version)

    def roll_back(self) -> ModelVersion:
        """Undo the last promotion. Each further call goes one further back."""
        with self._tracker() as tracker:
            return tracker.roll_back()

    def _tracker(self) -> Tracker:
        return Tracker(self._store.home, self.workflow.name)
