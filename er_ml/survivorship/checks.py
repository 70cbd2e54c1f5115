"""Survivorship settings held against the records, before any matching is spent on them."""

import logging
from collections.abc import Iterator

import numpy as np

from er_ml.errors import InputError, suggestion
from er_ml.sources import Records
from er_ml.survivorship.members import is_filled
from er_ml.survivorship.readings import read, ways_to_read
from er_ml.workflow import Workflow
from er_ml.workflow.survivorship import Strategy

SAMPLE_SIZE = 10_000

logger = logging.getLogger(__name__)


def check_survivorship(workflow: Workflow, records: Records) -> None:
    """Refuse an unknown column or source, and a column that its strategy cannot read at all.

    Warns where only some of the values cannot be read.
    """
    faults = list(_unknown_names(workflow, records.values.column_names))
    if faults := faults or list(_unreadable_columns(workflow, records)):
        raise InputError("\n".join(f"survivorship.{fault}" for fault in faults))


def _unknown_names(workflow: Workflow, columns: list[str]) -> Iterator[str]:
    settings = workflow.survivorship
    orders = {"source_priority": settings.source_priority}
    for name in settings.attributes:
        if name not in columns:
            yield f"attributes.{name}: no source has this column; {suggestion(name, columns)}"
    for key, strategy in settings.strategies().items():
        orders[".".join((*key, "order"))] = strategy.order
        if (name := strategy.column or "") and name not in columns:
            yield f"{'.'.join(key)}.column: no source has {name!r}; {suggestion(name, columns)}"
    for place, order in orders.items():
        for name in order:
            if name not in workflow.sources:
                yield f"{place}: unknown source {name!r}; {suggestion(name, workflow.sources)}"


def _unreadable_columns(workflow: Workflow, records: Records) -> Iterator[str]:
    for key, strategy in workflow.survivorship.strategies().items():
        own_value = strategy.strategy in ("min", "max", "sum") and key != ("default",)
        if column := key[-1] if own_value else strategy.column:
            yield from _unreadable(workflow, records, ".".join(key), column, strategy)


def _unreadable(
    workflow: Workflow, records: Records, key: str, column: str, strategy: Strategy
) -> Iterator[str]:
    rows = np.flatnonzero(is_filled(records.values[column]))
    sample = records.take(rows[:: max(1, len(rows) // SAMPLE_SIZE)])
    ways = ways_to_read(workflow, column, strategy)
    readings = np.stack([read(sample, workflow, column, way, strategy.formats) for way in ways])
    unread = np.isnan(readings).all(axis=0)
    if not unread.any():
        return
    # The example is a record and not its value, which may be a hidden field.
    first = int(unread.argmax())
    example = f"{sample.source[first].as_py()}/{sample.record_id[first].as_py()}"
    wanted = " or ".join(strategy.formats or [f"a {way}" for way in ways])
    if unread.all():
        yield f"{key}: no value of {column!r} can be read as {wanted}; see record {example}"
    else:
        logger.warning(
            f"survivorship.{key}: {unread.mean():.1%} of the values of {column!r} cannot be read "
            f"as {wanted}, and rank below those that can; see record {example}"
        )
