"""Truth and labels files, in the terms of a run's rows."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Flags, Ints, numbers, pack, unpack, whole
from er_ml.errors import InputError
from er_ml.identity.binding import decided_pairs
from er_ml.identity.keys import span
from er_ml.identity.ledger import Decision
from er_ml.jobs.options import TableLike
from er_ml.sources import Records, read_table
from er_ml.sources.text import frame_text
from er_ml.store.snapshot import Matches

ENTITY_COLUMNS = ("source", "record_id", "entity_id")
PAIR_COLUMNS = ("left_source", "left_record_id", "right_source", "right_record_id", "match")
PAIRS_PER_RECORD = 10
MOST_CORRECTIONS = 10

logger = logging.getLogger(__name__)


def given_table(given: TableLike) -> pa.Table:
    return read_table(given) if isinstance(given, str | Path) else frame_text(given)


def read_truth(given: TableLike | None, records: Records) -> Ints | None:
    if given is None:
        return None
    table = given_table(given)
    if not set(ENTITY_COLUMNS) <= set(table.column_names):
        raise InputError(f"the truth needs the columns {', '.join(ENTITY_COLUMNS)}")
    return _entities(table, records, "the truth")


def read_labels(given: TableLike, records: Records) -> pa.Table | Ints:
    """Labelled pairs (left, right, match), or else each row's known entity, or -1."""
    table = given_table(given)
    if set(PAIR_COLUMNS) <= set(table.column_names):
        return _pairs(table, records)
    if set(ENTITY_COLUMNS) <= set(table.column_names):
        return _entities(table, records, "the labels")
    wanted = " or ".join(",".join(columns) for columns in (ENTITY_COLUMNS, PAIR_COLUMNS))
    raise InputError(f"the labels need the columns {wanted}")


def labels_table(left: Ints, right: Ints, match: np.ndarray) -> pa.Table:
    """Each pair once, with the first label given for it."""
    codes, first = np.unique(pack(left, right), return_index=True)
    left, right = unpack(codes)
    table = pa.table({"left": left, "right": right, "match": match[first].astype(bool)})
    return table.filter(left != right)


def pairs_of_entities(entity: Ints, candidates: pa.Table) -> pa.Table:
    """Labels for the candidates among known records, and for pairs within each known entity."""
    order = np.argsort(entity, kind="stable")
    lefts, rights = [numbers(candidates["left"])], [numbers(candidates["right"])]
    for gap in range(1, PAIRS_PER_RECORD + 1):
        together = entity[order[:-gap]] == entity[order[gap:]]
        lefts.append(order[:-gap][together])
        rights.append(order[gap:][together])
    left, right = np.concatenate(lefts), np.concatenate(rights)
    known = (entity[left] >= 0) & (entity[right] >= 0)
    return labels_table(left[known], right[known], (entity[left] == entity[right])[known])


def unbiased(labels: pa.Table, entity: Ints, candidates: pa.Table) -> pa.Table:
    """The labels of known entities, thinned so that matches are no likelier to have one.

    Knowing a tenth of the entities labels a tenth of the matches, but a hundredth of the other
    pairs, which would teach that matches are ten times as common as they are.
    """
    left, right = (entity[numbers(candidates[side])] for side in ("left", "right"))
    both, one = np.minimum(left, right) >= 0, (left >= 0) != (right >= 0)
    match = np.where(both, left == right, numbers(candidates["lightgbm_probability"]) > 0.5)

    def labelled_share(kind: Flags) -> float:
        """Of the known records' partners."""
        labelled = 2 * np.count_nonzero(kind & both) + 1
        return float(labelled / (labelled + np.count_nonzero(kind & one)))

    luck = np.random.default_rng(0).random(int(entity.max()) + 1)[entity[numbers(labels["left"])]]
    kept = luck < labelled_share(~match) / labelled_share(match)
    return labels.filter(kept | ~numbers(labels["match"]))


def decided_labels(decisions: Sequence[Decision], matches: Matches) -> pa.Table:
    """Every answer to a task, and the last few corrections.

    Nobody corrects what is right, so many corrections would teach that the model is mostly wrong.
    """
    fresh = [decision for decision in decisions if not decision.stale and decision.action != "pin"]
    corrections = [decision for decision in fresh if not decision.task][-MOST_CORRECTIONS:]
    same, different = decided_pairs([d for d in fresh if d.task] + corrections, matches)
    left, right = np.concatenate([same, different]).T
    return labels_table(left, right, np.arange(len(left)) < len(same))


def rows_named(table: pa.Table, records: Records, prefix: str = "") -> Ints:
    """The row of each record that the table names, or -1."""
    rows = np.full(len(table), -1)
    for name in records.source.dictionary.to_pylist():
        own = numbers(pc.equal(table[f"{prefix}source"], name).fill_null(False))
        part = span(records, name)
        found = pc.index_in(table[f"{prefix}record_id"].filter(own), records.record_id[part])
        rows[own] = numbers(pc.add(found, part.start).fill_null(-1))
    return rows


def _check_known(known: np.ndarray, what: str) -> None:
    if not known.any():
        raise InputError(f"no row of {what} names records that the sources hold")
    if not known.all():
        logger.warning(f"{(~known).sum():,} rows of {what} name a record that no source holds")


def _entities(table: pa.Table, records: Records, what: str) -> Ints:
    rows = rows_named(table, records)
    known = rows >= 0
    _check_known(known, what)
    codes = numbers(whole(table["entity_id"]).dictionary_encode().indices.fill_null(-1))
    entity = np.full(len(records), -1)
    entity[rows[known]] = codes[known]
    if len(twice := np.flatnonzero(known & (entity[rows] != codes))):
        record = "{source}/{record_id}".format(**table.take(twice[:1]).to_pylist()[0])
        raise InputError(f"{record} is in two entities in {what}")
    return entity


def _pairs(table: pa.Table, records: Records) -> pa.Table:
    words = ["0", "1", "false", "true", "unsure"]
    answer = pc.index_in(pc.utf8_lower(table["match"]), pa.array(words))
    if answer.null_count:
        row = numbers(answer.is_null()).argmax() + 1
        raise InputError(f"`match` should be 1 or 0, and in row {row} of the labels it is not")
    left, right = rows_named(table, records, "left_"), rows_named(table, records, "right_")
    known, match = (left >= 0) & (right >= 0), numbers(answer) % 2 == 1
    _check_known(known, "the labels")
    known &= numbers(answer) != words.index("unsure")
    codes = pack(left, right)
    if len(both := np.flatnonzero(known & match & np.isin(codes, codes[known & ~match]))):
        raise InputError(f"the pair in row {both[0] + 1} of the labels is labelled both 1 and 0")
    return labels_table(left[known], right[known], match[known])
