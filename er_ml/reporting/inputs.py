"""What a training run was given, in a form that is safe to share."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import whole
from er_ml.sql import BATCH_ROWS
lazy from er_ml.sources import Records
lazy from er_ml.workflow import Workflow

# Named one by one, so that a new section with a path or a password is not shared by accident.
SHARED_SECTIONS = {"name", "region", "attributes", "matching", "thresholds", "survivorship"}


def shared_settings(workflow: Workflow) -> dict[str, Any]:
    """A valid workflow that does not say where records come from or go."""
    sources = {
        name: {"duplicate_free": source.duplicate_free} for name, source in workflow.sources.items()
    }
    settings = workflow.model_dump(mode="json", include=SHARED_SECTIONS, exclude_unset=True)
    return settings | {"sources": sources}


def input_parameters(workflow: Workflow, records: Records) -> dict[str, object]:
    settings = workflow.model_dump(mode="json", include={"region", "matching", "thresholds"})
    return dict(_flatten(settings)) | {
        "attributes": ", ".join(f"{name}: {a.type}" for name, a in workflow.attributes.items()),
        "matching.rules": ", ".join(rule.name for rule in workflow.matching.rules) or None,
        "data.sources": ", ".join(workflow.sources),
        "data.records": len(records),
        "data.fingerprint": fingerprint(records),
    }


def fingerprint(records: Records) -> str:
    """Equal for the same records, whatever files, formats and row order they came in."""
    names = sorted(records.values.column_names)
    digest = hashlib.sha256(json.dumps(names).encode())
    ids = [pa.chunked_array([column]) for column in (records.source, records.record_id)]
    for cells in (*ids, *records.values.select(names).columns):
        # A batch at a time, so that the copies stay small.
        for start in range(0, len(cells), BATCH_ROWS):
            batch = whole(cells[start : start + BATCH_ROWS].cast(pa.string()).fill_null(""))
            as_list = pa.ListArray.from_arrays([0, len(batch)], batch)
            digest.update(pc.binary_join(as_list, "\x1f")[0].as_buffer())
            digest.update(b"\x1e")
    return digest.hexdigest()[:16]


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
