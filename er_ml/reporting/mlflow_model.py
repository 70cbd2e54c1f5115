"""The script that MLflow stores with each model version, and runs to load it."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

# Logging a model runs this script too, and should not wait for the matching code to load.
lazy from er_ml.reporting.scoring import score_records


class Matcher(PythonModel):
    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        files = context.artifacts
        return score_records(model_input, Path(files["model"]), Path(files["settings"]))


set_model(Matcher())
