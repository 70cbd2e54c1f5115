"""LightGBM, which learns corrections to the Fellegi-Sunter log-odds."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
lazy import lightgbm
lazy from lightgbm import Booster

from er_ml.arrays import Floats
from er_ml.matching.lessons import Lessons, features
from er_ml.matching.splink_sql import Evidence
from er_ml.workflow.matching import Boosting


@dataclass(frozen=True)
class Trees:
    FILE: ClassVar = "lightgbm.txt"
    text: str

    @classmethod
    def fit(cls, lessons: Lessons, names: list[str], settings: Boosting) -> Self:
        by_field = [f"{part}_{name}" for part in ("level", "weight") for name in names]
        examples = lightgbm.Dataset(
            features(lessons.evidence, lessons.log_odds, blank=np.nan),
            lessons.target,
            weight=lessons.weight,
            init_score=lessons.start,
            feature_name=[*by_field, "log_odds"],
        )
        parameters = {
            "objective": "cross_entropy",
            "num_leaves": settings.leaves,
            "learning_rate": settings.learning_rate,
            "lambda_l2": 10.0,
            "max_bin": 63,
            "deterministic": True,
            "force_col_wise": True,
            "seed": 0,
            "num_threads": 1,
            "verbose": -1,
        }
        return cls(lightgbm.train(parameters, examples, settings.trees).model_to_string())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / cls.FILE).read_text(encoding="utf-8"))

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_text(self.text, encoding="utf-8")

    def corrections(self, evidence: Evidence, log_odds: Floats) -> Floats:
        # For a lookup's few pairs, waking another thread costs more than it saves.
        threads = pa.cpu_count() if len(log_odds) > 2_000 else 1
        return self._predict(evidence, log_odds, raw_score=True, num_threads=threads)

    def contributions(self, evidence: Evidence, log_odds: Floats) -> Floats:
        """A row for each field, and one for the rest."""
        parts = self._predict(evidence, log_odds, pred_contrib=True, num_threads=1).T
        count = len(evidence.levels)
        return np.vstack([parts[:count] + parts[count : 2 * count], parts[2 * count :].sum(axis=0)])

    @property
    def parameters(self) -> dict[str, Any]:
        return {"trees": self._booster.num_trees()}

    @property
    def importance(self) -> dict[str, float]:
        """The gain from each feature."""
        gains = map(float, self._booster.feature_importance("gain"))
        return dict(zip(self._booster.feature_name(), gains, strict=True))

    def _predict(self, evidence: Evidence, log_odds: Floats, **options: Any) -> Floats:
        table = features(evidence, log_odds, blank=np.nan)
        return np.asarray(self._booster.predict(table, **options))

    @cached_property
    def _booster(self) -> Booster:
        return Booster(model_str=self.text)
