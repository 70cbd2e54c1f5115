"""A trained model, and its form on disk: JSON and text, with no personal values."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from er_ml.arrays import Floats
from er_ml.errors import InputError
from er_ml.matching.blocking import BlockingRule
from er_ml.matching.boosting import Trees
from er_ml.matching.calibration import Terms
from er_ml.matching.classifier import Classifier
from er_ml.matching.entity_sizes import SizePrior
from er_ml.matching.fellegi_sunter import FellegiSunter
from er_ml.matching.labels import MANY_LABELS
from er_ml.matching.lessons import UNSURE, Lessons
from er_ml.matching.rivals import Rival
from er_ml.matching.splink_sql import Evidence
from er_ml.workflow import Matching, Workflow
from er_ml.workflow.matching import ModelKind

FORMAT = 1
MODEL_FILE = "model.json"
VETO = 2.5
"""The most that a second model taught by no person may add: too little to lift 0.5 to 0.95."""


def attribute_settings(workflow: Workflow) -> dict[str, Any]:
    """What decides the fields that a model compares."""
    return {
        "attributes": [
            [name, str(attribute.type), workflow.match_key(name), attribute.own_settings]
            for name, attribute in workflow.attributes.items()
        ],
        **workflow.matching.model_dump(include={"normalize", "compare"}),
    }


def training_settings(workflow: Workflow) -> dict[str, Any]:
    """What else decides the outcome of training."""
    sources = workflow.sources
    return {
        **workflow.matching.model_dump(include={"estimation", "lightgbm", "classifier"}),
        "duplicate_free": sorted(name for name in sources if sources[name].duplicate_free),
    }


@dataclass(frozen=True)
class Model:
    fellegi_sunter: FellegiSunter
    blocking: list[BlockingRule]
    screen: float | None
    """On large inputs, the rough weight below which a pair is not worth comparing."""
    record_count: int
    attributes: dict[str, Any]
    training: dict[str, Any]
    sizes: SizePrior = field(default_factory=SizePrior)
    trees: Trees | Classifier | None = None
    """The second model, which corrects the first. None where there was too little to learn from."""
    label_count: int = 0
    calibration: dict[str, list[float]] = field(default_factory=dict)
    """For each of the two models, what labels say about its errors."""

    def taught(self, lessons: Lessons | None, settings: Matching) -> Self:
        """With a second model that has learnt these lessons."""
        if lessons is None:
            return self
        if settings.classifier:
            return replace(self, trees=Classifier.fit(lessons, settings.classifier))
        names = self.fellegi_sunter.field_names
        return replace(self, trees=Trees.fit(lessons, names, settings.lightgbm))

    def corrections(self, evidence: Evidence, log_odds: Floats) -> Floats:
        """What the second model, and the labels, add to each pair's log-odds."""
        correction: Floats = np.zeros(len(log_odds), np.float32)
        unsure = np.flatnonzero(np.abs(log_odds) < UNSURE)
        if self.trees is not None and len(unsure):
            correction[unsure] = self.trees.corrections(evidence.take(unsure), log_odds[unsure])
        if self.label_count < MANY_LABELS:
            correction = correction.clip(max=VETO)
        return correction + self.shift("lightgbm", evidence, log_odds)

    def shift(self, kind: ModelKind, evidence: Evidence, log_odds: Floats) -> Floats:
        """What the labels add to one model's log-odds, given the first model's."""
        if kind not in self.calibration:
            return np.zeros(len(log_odds), np.float32)
        coefficients = np.array(self.calibration[kind])
        return Terms.of(self.fellegi_sunter).times(coefficients, evidence, log_odds)

    @property
    def splink_settings(self) -> dict[str, Any]:
        return {
            "link_type": "dedupe_only",
            "sql_dialect": "duckdb",
            "probability_two_random_records_match": self.fellegi_sunter.prior,
            "comparisons": self.fellegi_sunter.comparisons,
        }

    @property
    def parameters(self) -> dict[str, Any]:
        """What was learnt, in brief."""
        return {
            "prior": self.fellegi_sunter.prior,
            "labels": self.label_count,
            "blocking_rules": len(self.blocking),
            **(self.trees.parameters if self.trees else {"trees": 0}),
            **{f"rival.{rival.name}": rival.ratio for rival in self.fellegi_sunter.rivals},
        }

    @property
    def importance(self) -> dict[str, float]:
        return self.trees.importance if self.trees else {}

    def misfit(self, workflow: Workflow) -> str | None:
        """Why the model cannot score this workflow's records, if it cannot."""
        now = attribute_settings(workflow)
        before, after = (
            {row[0]: row for row in side["attributes"]} for side in (self.attributes, now)
        )
        if changed := sorted(
            name for name in before | after if before.get(name) != after.get(name)
        ):
            return f"these attributes were added, removed or changed: {', '.join(changed)}"
        if _by_type(before) != _by_type(after):
            return "attributes of one type are in another order"
        return _changed(self.attributes, now | {"attributes": self.attributes["attributes"]})

    def outdated(self, workflow: Workflow, record_count: int) -> str | None:
        """Why a run should train afresh, if it should."""
        if reason := self.misfit(workflow) or _changed(self.training, training_settings(workflow)):
            return reason
        if (
            record_count != self.record_count
            and not 0.5 < record_count / max(self.record_count, 1) < 2
        ):
            return f"the records have gone from {self.record_count:,} to {record_count:,}"
        return None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        content = {"format": FORMAT, **asdict(self)}
        if content.pop("trees") and self.trees:
            self.trees.save(folder)
        (folder / MODEL_FILE).write_text(json.dumps(content, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        content = json.loads((folder / MODEL_FILE).read_bytes())
        if content.pop("format") > FORMAT:
            raise InputError(f"the model in {folder} was made by a newer er_ml; upgrade to use it")
        first = content.pop("fellegi_sunter")
        rivals = [Rival(**saved | {"shares": tuple(saved["shares"])}) for saved in first["rivals"]]
        kept = (kind.load(folder) for kind in (Trees, Classifier) if (folder / kind.FILE).exists())
        return cls(
            FellegiSunter(**first | {"rivals": rivals}),
            [tuple(rule) for rule in content.pop("blocking")],
            trees=next(kept, None),
            **content | {"sizes": SizePrior(**content["sizes"])},
        )


def _by_type(attributes: dict[str, list[str]]) -> list[list[str]]:
    return sorted(attributes.values(), key=lambda row: row[1])


def _changed(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    changed = [key for key in after if before.get(key) != after[key]]
    return f"these settings have changed: {', '.join(changed)}" if changed else None
