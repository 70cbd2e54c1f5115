"""One table of links, from the model and from the rules."""

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Ints, distinct, ends, numbers, pack, unpack, with_ends
from er_ml.matching.barriers import Barriers, Constraints
from er_ml.matching.context import in_context
from er_ml.matching.dataset import Dataset
from er_ml.matching.model import Model
from er_ml.matching.rule_links import rule_links


def link(
    data: Dataset,
    model: Model | None,
    pairs: pa.Table | None,
    constraints: Constraints | None = None,
) -> pa.Table:
    """Every scored or rule-matched pair, in order of `left` and `right`.

    `probability` is the model's, in context; a rule that merges makes it 1, and one that asks for
    review, at least 0.5. `together` says that the two records lie in a group that holds together.
    `rule` and `priority` are those of the first rule that matched, and null if none did.
    """
    barriers = Barriers(data, constraints)
    links = pa.table(
        {
            "left": NO_ROWS,
            "right": NO_ROWS,
            "probability": np.empty(0),
            "together": np.empty(0, bool),
        }
    )
    if model is not None and pairs is not None:
        links = in_context(data, model, pairs, data.workflow.matching.model, barriers)
    brief = [name for name in links.column_names if name.endswith(("_probability", "_weight"))]
    links, priority = _with_ruled(
        links.select(["left", "right", "probability", "together", *brief]),
        rule_links(data, barriers),
    )
    rules = data.workflow.matching.rules
    merges = np.array([rule.outcome == "auto" for rule in rules] + [False])[priority]
    probability = numbers(links["probability"].fill_null(0))
    # A review rule's even odds must not pass for the model's and merge under a low threshold.
    raised = (priority >= 0) & (probability < 0.5)
    matched = pa.array(priority, mask=priority < 0)
    columns = {
        "left": links["left"],
        "right": links["right"],
        "probability": np.where(merges, 1, np.where(raised, 0.5, probability)),
        "rule": pa.array([rule.name for rule in rules], pa.string()).take(matched),
        "priority": matched,
        "together": merges | (numbers(links["together"].fill_null(False)) & ~raised),
    }
    return pa.table(columns | {name: links[name] for name in brief})


def _with_ruled(scored: pa.Table, ruled: pa.Table) -> tuple[pa.Table, Ints]:
    """The pairs of both in order, with no scores for those only ruled; and each one's priority."""
    scored_keys, ruled_keys = pack(*ends(scored)), pack(*ends(ruled))
    keys = distinct(np.r_[scored_keys, ruled_keys])
    if not np.array_equal(keys, scored_keys):
        row = np.full(len(keys), -1, np.int32)
        row[keys.searchsorted(scored_keys)] = np.arange(len(scored))
        scored = with_ends(scored.take(pa.array(row, mask=row < 0)), *unpack(keys))
    priority = np.full(len(keys), -1, np.int32)
    priority[keys.searchsorted(ruled_keys)] = numbers(ruled["priority"])
    return scored, priority
