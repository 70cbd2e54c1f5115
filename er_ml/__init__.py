"""Entity resolution with no labels and no tuning.

Each name is imported on first use, so that `import er_ml` costs nothing.
"""

lazy from er_ml.api.bench import Bench
lazy from er_ml.api.jobs import experiment, run, watch
lazy from er_ml.api.models import Models
lazy from er_ml.api.project import Project, workflows
lazy from er_ml.api.result import Result
lazy from er_ml.api.studying import check, init, simulate_labels, sweep
lazy from er_ml.errors import Conflict, InputError, NotFound, RunFailed
lazy from er_ml.jobs.preview import ConfirmationNeeded
lazy from er_ml.workflow import Workflow, load_workflow

__all__ = [
    "Bench",
    "ConfirmationNeeded",
    "Conflict",
    "InputError",
    "Models",
    "NotFound",
    "Project",
    "Result",
    "RunFailed",
    "Workflow",
    "check",
    "experiment",
    "init",
    "load_workflow",
    "run",
    "simulate_labels",
    "sweep",
    "watch",
    "workflows",
]
