"""Building again only the golden records whose records or pins have changed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, distinct, in_parallel, is_in, numbers, whole
from er_ml.sources import Records
from er_ml.store.snapshot import Matches, Snapshot
from er_ml.survivorship import Golden, survive
from er_ml.survivorship.conventions import ranked_readings
from er_ml.workflow import Workflow


def can_rebuild(last: Snapshot, workflow: Workflow, records: Records) -> bool:
    """Whether the same records would give the same golden record as in the last run."""
    columns = records.values.column_names
    return (
        last.workflow.survivorship.model_dump() == workflow.survivorship.model_dump()
        and last.folder["golden"].column_names == columns
        # Any new record may change how its source's dates and numbers are read.
        and not ranked_readings(workflow, columns)
    )


def rebuilt(
    last: Snapshot, changed: Flags, matches: Matches, entity: Ints, pins: pa.Table
) -> Golden:
    """What `survive` would give. `changed` marks the records that differ from the last run's."""
    lineage, now = last.folder["lineage"], matches.rows(last.matches.keys)
    stays = (now >= 0) & (entity[now] == last.entity) & ~changed[now]
    is_settled = np.zeros(len(entity), bool)
    is_settled[now[stays]] = True
    pinned = lineage["entity"].filter(pc.equal(lineage["strategy"], "pin"))
    stale = distinct(
        np.r_[entity[~is_settled], last.entity[~stays], numbers(pinned), numbers(pins["entity"])]
    )

    rows = np.flatnonzero(is_in(entity, stale))
    normalised = matches.folder["normalised"].take(rows)
    new = survive(matches.records.take(rows), normalised, entity[rows], matches.workflow, pins)

    ids = np.r_[last.entity_ids, new.entity]
    wanted = np.flatnonzero(np.r_[~is_in(last.entity_ids, stale), np.ones(len(new.entity), bool)])
    order = wanted[np.argsort(ids[wanted], kind="stable")]
    both = pa.concat_tables([last.folder["golden"].cast(new.values.schema), new.values])
    values = in_parallel(lambda column: whole(column.take(order)), both.columns)
    kept = lineage.filter(~is_in(numbers(lineage["entity"]), stale))
    traced = [_with_rows(kept, now).cast(new.lineage.schema), _with_rows(new.lineage, rows)]
    return Golden(ids[order], pa.table(values, both.column_names), pa.concat_tables(traced))


def _with_rows(lineage: pa.Table, rows: Ints) -> pa.Table:
    renumbered = pa.array(rows, pa.int32()).take(lineage["row"])
    return lineage.set_column(lineage.column_names.index("row"), "row", renumbered)
