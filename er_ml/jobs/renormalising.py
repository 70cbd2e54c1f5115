"""Normalising only the records that have changed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, in_parallel, numbers, whole
from er_ml.attributes.normalising import normalised_column
from er_ml.identity.keys import differing
from er_ml.store.snapshot import Matches
from er_ml.workflow import AttributeType

READ_TOGETHER = (AttributeType.DATE, AttributeType.DATE_OF_BIRTH, AttributeType.NUMBER)
"""Other records settle how these are read: day or month first, decimal comma or point."""


def renormalised(matches: Matches, earlier: Matches, changed: Flags) -> tuple[pa.Table, Flags]:
    """What `normalise` would give, and the records that have changed or now read otherwise."""
    workflow, kept = matches.workflow, earlier.folder["normalised"]
    rows, new = earlier.rows(matches.keys), np.flatnonzero(changed)
    together = [name for name, a in workflow.attributes.items() if a.type in READ_TOGETHER]
    fresh = matches.records.take(new)

    def column(name: str) -> pa.Array:
        if name in together:
            return normalised_column(matches.records, workflow, name)
        return _spliced(whole(kept[name]), rows, normalised_column(fresh, workflow, name), new)

    names = list(workflow.attributes)
    table = pa.table(in_parallel(column, names), names)
    return table, changed | differing(table.select(together), kept.select(together), rows)


def _spliced(
    kept: pa.DictionaryArray, rows: Ints, fresh: pa.DictionaryArray, new: Ints
) -> pa.DictionaryArray:
    """`kept[rows]`, with the fresh values in the `new` places. No value is left that none holds."""
    size = len(kept.dictionary)
    # Looking the many up among the few hashes only the few.
    twin = numbers(pc.index_in(kept.dictionary, fresh.dictionary).fill_null(-1))
    fresh_code = np.append(size + np.arange(len(fresh.dictionary)), -1)
    fresh_code[twin[twin >= 0]] = np.flatnonzero(twin >= 0)
    codes = np.append(numbers(kept.indices.fill_null(-1)), np.int32(-1))[rows]
    codes[new] = fresh_code[numbers(fresh.indices.fill_null(-1))]
    used = np.zeros(size + len(fresh_code), bool)
    used[codes] = True
    values = pa.concat_arrays([kept.dictionary, fresh.dictionary]).filter(used[:-1])
    indices = pa.array(np.cumsum(used, dtype=np.int32)[codes] - 1, mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, values)
