"""From links to entities and review tasks, by the thresholds."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Floats, Ints, distinct, ends, is_in, numbers, order_by, pack
from er_ml.matching.arrays import components, scattered
from er_ml.matching.barriers import Barriers, Constraints
from er_ml.matching.dataset import Dataset
from er_ml.matching.joining import join, spanning
from er_ml.workflow import Thresholds

MAX_TASK_ENTITIES = 10
STEWARD = "steward"
SHOWN = ["left", "right", "probability", "rule"]


@dataclass(frozen=True)
class Resolution:
    entity: Ints
    """For each record, the first row of its entity."""
    confidence: Floats
    """The probability of the record's best link into its entity; 1 for a record on its own."""
    rule: pa.Array
    """The rule of that link, if a rule made it."""
    auto: pa.Table
    """The links that made the merges: one fewer than each entity has records."""
    review: pa.Table
    no_match_count: int


def route(
    data: Dataset, links: pa.Table, thresholds: Thresholds, constraints: Constraints | None = None
) -> Resolution:
    """Merge along links at or above `auto`; send those from `review` up that remain to review."""
    constraints = constraints or Constraints()
    barriers, total = Barriers(data, constraints), len(links)
    probability, by_rule = links["probability"].to_numpy(), links["rule"].is_valid().to_numpy()
    floor = min(thresholds.review, thresholds.auto)
    links = _best_first(links.take(np.flatnonzero((probability >= floor) | by_rule)), data.rows)
    left, right = ends(links)
    merges = links["together"].to_numpy() & (links["probability"].to_numpy() >= thresholds.auto)
    same = constraints.same.reshape(-1, 2)
    entity = _entities(len(data), left[merges], right[merges], barriers, same)

    inside = entity[left] == entity[right]
    decided = pa.table(
        {
            "left": same.min(axis=1),
            "right": same.max(axis=1),
            "probability": np.ones(len(same)),
            "rule": pa.repeat(STEWARD, len(same)),
        }
    )
    made = pa.concat_tables(
        [links.filter(merges & inside).select(SHOWN), decided.cast(links.select(SHOWN).schema)],
        promote_options="default",
    )
    made = made.filter(pc.not_equal(made["left"], made["right"]))
    auto = made.take(spanning(len(data), *ends(made)))
    best_link = np.full(len(data), len(auto))
    np.minimum.at(best_link, np.concatenate(ends(auto)), np.tile(np.arange(len(auto)), 2))

    ruled_out = distinct(pack(*entity[barriers.different].T))
    doubtful = links.filter(~inside & ~is_in(pack(entity[left], entity[right]), ruled_out))
    task = _tasks(*(entity[end] for end in ends(doubtful)))
    return Resolution(
        entity,
        np.append(auto["probability"].to_numpy(), 1)[best_link],
        auto["rule"].combine_chunks().take(pa.array(best_link, mask=best_link == len(auto))),
        auto,
        doubtful.select(SHOWN)
        .add_column(0, "task", pa.array(task))
        .take(np.argsort(task, kind="stable")),
        total - len(links),
    )


def _best_first(links: pa.Table, rows: Ints) -> pa.Table:
    """Rules that merge come first, by priority; then the model's links, surest first."""
    keys = [1 - numbers(links["probability"])]
    if links["priority"].null_count < len(links):
        keys.append(numbers(links["priority"].fill_null(np.iinfo(np.int32).max)))
    if "match_weight" in links.column_names:
        keys.append(-numbers(links["match_weight"].fill_null(0)))
    order = order_by(*keys, scattered(*(rows[end] for end in ends(links))))
    return links.select([*SHOWN, "together"]).take(order)


def _entities(count: int, left: Ints, right: Ints, barriers: Barriers, same: Ints) -> Ints:
    """Connected records, short of the barriers. Stewards' decisions beat everything else."""
    alone = np.arange(count, dtype=np.int32)
    entity = components(count, left, right)
    suspect = barriers.suspect(entity)[entity]
    redo = suspect[left]
    entity = join(np.where(suspect, alone, entity), left[redo], right[redo], barriers.separate)
    # A decision joins whole entities. Only where that would break another decision, or repeat
    # a duplicate-free source, do the decided records go first, and the others follow as they can.
    entity = components(count, *entity[same].T)[entity]
    one, other = entity[barriers.different].T
    broken = np.isin(entity, np.r_[one[one == other], barriers.holding_duplicates(entity, same)])
    redo = broken[left] & (entity[left] == entity[right])
    start = np.where(broken, components(count, *same.T), entity)
    return join(start, left[redo], right[redo], barriers.separate)


def _tasks(one: Ints, other: Ints) -> Ints:
    """A task number for each doubtful pair of entities, given surest first.

    Pairs that touch share a task. A pair that would make its task too large gets its own.
    """
    entities, at = np.unique(np.r_[one, other], return_inverse=True)
    one, other = at.reshape(2, -1)
    task = components(len(entities), one, other)
    large = (np.bincount(task) > MAX_TASK_ENTITIES)[task]
    start = np.where(large, np.arange(len(task)), task)
    task = join(start, one[large[one]], other[large[one]], _too_many)
    key = np.where(task[one] == task[other], pack(task[one], task[one]), pack(one, other))
    numbers: Ints = np.unique(key, return_inverse=True)[1]
    return numbers


def _too_many(task: Ints, playing: Ints, one: Ints, other: Ints) -> Flags:
    size = np.bincount(task[playing])
    too_many: Flags = size[one] + size[other] > MAX_TASK_ENTITIES
    return too_many
