"""All pairs of values within an edit distance, without trying every pair."""

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints
from er_ml.matching.arrays import run_sizes, run_starts
from er_ml.matching.rule_checks import SLACK, Test
from er_ml.sql import query

SMALL_BLOCK = 50

# Cut the longer value into one more piece than the edits allowed. Some piece is then untouched,
# and stands in the other value at nearly the same place: piece i has at most i edits before it.
SHARING_A_PIECE = """
with texts as (select item, block, value, length(value) as size from items),
sizes as (select distinct size, floor(size * $share)::int as edits from texts),
cuts as (
    select size, edits, piece, size * piece // (edits + 1) as start,
           size * (piece + 1) // (edits + 1) - start as width
    from (select *, unnest(range(edits + 1)) as piece from sizes)
),
places as (
    select cuts.*, shorter.size as shorter,
           start + shorter.size - cuts.size as from_end, cuts.edits - piece as later,
           unnest(range(greatest(0, start - piece, from_end - later),
                        least(shorter.size - width, start + piece, from_end + later) + 1)) as place
    from cuts join sizes as shorter on shorter.size between cuts.size - cuts.edits and cuts.size
),
pieces as (
    select item, value, edits, hash(block, size, piece, substr(value, start + 1, width)) as key
    from texts join cuts using (size)
),
probes as (
    select item, value, hash(block, places.size, piece, substr(value, place + 1, width)) as key
    from texts join places on texts.size = places.shorter
)
select distinct least(pieces.item, probes.item), greatest(pieces.item, probes.item)
from pieces join probes using (key)
where pieces.item != probes.item and levenshtein(pieces.value, probes.value) <= edits
"""


def possibly_near(block: Ints, codes: Ints, test: Test) -> tuple[Ints, Ints]:
    """Pairs of items of one block, among them all that pass the test. Blocks must be sorted."""
    starts = run_starts(block)
    sizes = run_sizes(starts, len(block))
    is_crowded = np.repeat(sizes > SMALL_BLOCK, sizes)
    # Each item against the one so many places on: all pairs at once would fill the memory.
    first, found = np.flatnonzero(~is_crowded[:-1]), [np.empty((2, 0), np.intp)]
    ends = np.repeat(starts + sizes, sizes)
    for gap in range(1, SMALL_BLOCK):
        if not len(first := first[first + gap < ends[first]]):
            break
        near = first[test.may_be_near(codes[first], codes[first + gap])]
        found.append(np.array([near, near + gap]))
    if len(crowded := np.flatnonzero(is_crowded)):
        items = {
            "item": crowded,
            "block": block[crowded],
            "value": test.values.take(codes[crowded]),
        }
        share = 1 - test.check.similarity + SLACK
        found.append(
            np.array(query(SHARING_A_PIECE, {"share": share}, items=pa.table(items)).columns)
        )
    one, other = np.hstack(found)
    return one, other
