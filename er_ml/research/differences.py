"""What would change if one model took over from another."""

from dataclasses import dataclass

import numpy as np

from er_ml.arrays import Ints
from er_ml.research.display import Row, Shown, View
from er_ml.research.fitted import Fitted

RECORDS_SHOWN, ATTRIBUTES_SHOWN = 4, 6

Example = list[list[dict[str, str | None]]]
"""The parts of one entity that the other model keeps apart, with the first records of each."""


@dataclass(frozen=True)
class Difference(Shown):
    before: int | None
    after: int | None
    entities_before: int
    entities_after: int
    tasks_before: int
    tasks_after: int
    merged: int
    """Entities afterwards that hold records of several earlier ones."""
    split: int
    """Earlier entities whose records end in several."""
    merged_examples: list[Example]
    split_examples: list[Example]

    def view(self) -> View:
        headline = (
            f"From version {self.before} to {self.after}: {self.merged:,} entities would be merged "
            f"from others, and {self.split:,} would be split."
        )
        counts = [
            {
                "version": str(self.before),
                "entities": self.entities_before,
                "tasks": self.tasks_before,
            },
            {
                "version": str(self.after),
                "entities": self.entities_after,
                "tasks": self.tasks_after,
            },
        ]
        examples = _rows("merged", self.merged_examples), _rows("split", self.split_examples)
        return View(headline, [counts, *examples])


def difference(before: Fitted, after: Fitted, examples: int) -> Difference:
    old, new = before.resolution.entity, after.resolution.entity
    merged, split = spanning_several(new, old), spanning_several(old, new)
    entities = [len(np.unique(entity)) for entity in (old, new)]
    tasks = [len(side.resolution.review["task"].unique()) for side in (before, after)]
    return Difference(
        before.version,
        after.version,
        entities[0],
        entities[1],
        tasks[0],
        tasks[1],
        len(merged),
        len(split),
        [_example(after, new == entity, old) for entity in merged[:examples]],
        [_example(after, old == entity, new) for entity in split[:examples]],
    )


def spanning_several(whole: Ints, part: Ints) -> Ints:
    """The entities of `whole` that hold records of several in `part`, those of most first."""
    overlaps = np.unique(whole.astype(np.int64) << 32 | part)
    entities, parts = np.unique(overlaps >> 32, return_counts=True)
    order = np.argsort(-parts, kind="stable")
    found: Ints = entities[order][parts[order] > 1]
    return found


def _example(fitted: Fitted, members: np.ndarray, part: Ints) -> Example:
    rows = np.flatnonzero(members)
    attributes = list(fitted.workflow.attributes)[:ATTRIBUTES_SHOWN]

    def shown(row: int) -> dict[str, str | None]:
        values = fitted.values(row)
        return {"record": fitted.name(row)} | {
            name: values[name] for name in attributes if name in values and name != "record"
        }

    parts = np.unique(part[rows])[:RECORDS_SHOWN]
    return [list(map(shown, rows[part[rows] == one][:RECORDS_SHOWN].tolist())) for one in parts]


def _rows(change: str, examples: list[Example]) -> list[Row]:
    return [
        {change: f"example {number}, part {letter}"} | record
        for number, example in enumerate(examples, start=1)
        for letter, part in zip("ABCD", example, strict=False)
        for record in part
    ]
