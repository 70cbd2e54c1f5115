"""Record keys: one number for each record ever seen, which outlasts deletion and renaming."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, in_parallel, numbers
from er_ml.sources import Records
from er_ml.store.snapshot import Matches
from er_ml.workflow import Workflow

KNOWN = pa.schema(
    {"source": pa.string(), "record_id": pa.string(), "key": pa.int64(), "erased": pa.bool_()}
)


def span(records: Records, source: str) -> slice:
    """The rows of one source."""
    code = records.source.dictionary.to_pylist().index(source)
    start, stop = np.searchsorted(numbers(records.source.indices), [code, code + 1])
    return slice(int(start), int(stop))


def former_names(records: Records, workflow: Workflow, earlier: Matches) -> dict[str, str]:
    """For each source that was there before, its name then.

    A new name is an old source's if it has the same file and settings, or most of the same records.
    """
    before = earlier.workflow.sources
    names = {name: name for name in workflow.sources if name in before}
    for name in sorted(workflow.sources.keys() - before.keys()):
        source = workflow.sources[name]
        for old in sorted(before.keys() - names.values()):
            has_origin = source.path or source.query
            same_origin = has_origin and source.model_dump() == before[old].model_dump()
            if same_origin or _mostly_same(records, name, earlier.records, old):
                names[name] = old
                break
    return names


def _mostly_same(records: Records, name: str, earlier: Records, old: str) -> bool:
    here, there = span(records, name), span(earlier, old)
    rows = numbers(pc.index_in(records.record_id[here], earlier.record_id[there]).fill_null(-1))
    shared = [
        column for column in records.values.schema.names if column in earlier.values.schema.names
    ]
    same = ~differing(
        records.values[here].select(shared), earlier.values[there].select(shared), rows
    )
    return bool(2 * same.sum() > there.stop - there.start)


def known_records(earlier: Matches | None, former: dict[str, str]) -> pa.Table:
    """Every record seen so far, under its source's present name."""
    if earlier is None:
        return KNOWN.empty_table()
    ids = earlier.folder["ids"]
    present = ids.append_column("erased", pa.repeat(False, len(ids))).cast(KNOWN)
    known = pa.concat_tables([present, earlier.folder["departed"]])
    source = known["source"]
    for name, old in former.items():
        if name != old:
            source = pc.if_else(pc.equal(known["source"], old), name, source)
    return known.set_column(0, "source", source)


def look_up(records: Records, known: pa.Table) -> Ints:
    """The key of each record, or 0 if it was never seen."""
    keys = np.zeros(len(records), np.int64)
    for source in records.source.dictionary.to_pylist():
        rows, theirs = span(records, source), known.filter(pc.equal(known["source"], source))
        ids = records.record_id[rows]
        # Most sources hold the same ids as last time, and comparing is far cheaper than hashing.
        if theirs["record_id"][: len(ids)].equals(pa.chunked_array([ids])):
            keys[rows] = numbers(theirs["key"][: len(ids)])
        else:
            found = pc.index_in(ids, theirs["record_id"])
            keys[rows] = numbers(theirs["key"].take(found).fill_null(0))
    return keys


def differing(values: pa.Table, earlier: pa.Table, rows: Ints) -> Flags:
    """Whether each row differs from row `rows[i]` of the earlier table, or has none (-1)."""
    taken, in_place = pa.array(rows, mask=rows < 0), np.array_equal(rows, np.arange(len(earlier)))

    def differs(name: str) -> Flags:
        now = values[name] if name in values.schema.names else pa.nulls(len(rows))
        then = earlier[name] if name in earlier.schema.names else pa.nulls(len(earlier))
        then = then if in_place else then.take(taken)
        now, then = now.cast(pa.string()), then.cast(pa.string())
        return numbers(pc.coalesce(pc.not_equal(now, then), pc.xor(now.is_null(), then.is_null())))

    names = {*values.schema.names, *earlier.schema.names}
    return reduce(np.logical_or, in_parallel(differs, names), rows < 0)
