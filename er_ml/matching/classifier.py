"""A researcher's scikit-learn classifier in LightGBM's place, kept with skops: no pickle."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
lazy import skops.io
lazy from sklearn.base import BaseEstimator, is_classifier
lazy from sklearn.calibration import CalibratedClassifierCV

from er_ml.arrays import Floats
from er_ml.errors import InputError
from er_ml.matching.arrays import logit, sigmoid
from er_ml.matching.lessons import UNSURE, Lessons, features
from er_ml.matching.splink_sql import Evidence
from er_ml.workflow.own_code import Estimator

MIN_EXAMPLES = 10_000
MIN_OF_EACH = 5


@dataclass(frozen=True)
class Classifier:
    FILE: ClassVar = "classifier.skops"
    content: bytes

    @classmethod
    def fit(cls, lessons: Lessons, settings: Estimator) -> Self | None:
        """Not every classifier takes weights or soft targets, so verdicts are drawn by both."""
        estimator, random = unfitted(settings), np.random.default_rng(0)
        count = max(len(lessons.target), MIN_EXAMPLES)
        rows = random.choice(len(lessons.target), count, p=lessons.weight / lessons.weight.sum())
        # It has no starting score, so what every run adds later is taken off its targets.
        target = sigmoid(logit(lessons.target) - lessons.start + lessons.log_odds)
        verdicts = random.random(count) < target[rows]
        if np.bincount(verdicts, minlength=2).min() < MIN_OF_EACH:
            return None
        try:
            estimator.fit(features(lessons.evidence, lessons.log_odds)[rows], verdicts.astype(int))
        except Exception as error:
            raise InputError(f"{settings.make} could not be fitted: {error}") from error
        fitted = cls(skops.io.dumps(estimator))
        _ = fitted._estimator  # One that cannot be loaded again must fail before it is registered.
        return fitted

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / cls.FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(self.content)

    def corrections(self, evidence: Evidence, log_odds: Floats) -> Floats:
        probability = self._estimator.predict_proba(features(evidence, log_odds))[:, 1]
        own: Floats = logit(probability.astype(float)).clip(-UNSURE, UNSURE)
        return own - log_odds

    def contributions(self, evidence: Evidence, log_odds: Floats) -> Floats:
        """A row for each field, and one for the rest: here, everything."""
        return np.vstack([np.zeros_like(evidence.weights), self.corrections(evidence, log_odds)])

    @property
    def parameters(self) -> dict[str, Any]:
        return {"classifier": type(self._estimator).__name__}

    @property
    def importance(self) -> dict[str, float]:
        return {}

    @cached_property
    def _estimator(self) -> Any:
        unknown = skops.io.get_untrusted_types(data=self.content)
        if foreign := [name for name in unknown if not name.startswith(("sklearn.", "numpy."))]:
            raise InputError(
                f"the classifier holds {', '.join(foreign)}; only scikit-learn's own parts are kept"
            )
        return skops.io.loads(self.content, trusted=unknown)


def unfitted(settings: Estimator) -> Any:
    """The classifier, seeded so that runs repeat, and calibrated if it gives no probabilities."""
    estimator = settings.build()
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(f"{settings.make} does not make a scikit-learn classifier")
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, 0))
    if hasattr(estimator, "predict_proba"):
        return estimator
    return CalibratedClassifierCV(estimator, ensemble=False)
