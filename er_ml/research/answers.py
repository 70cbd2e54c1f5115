"""The files that a person's answers are kept in: a labels file, or a sample for estimating."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from er_ml.errors import InputError
from er_ml.jobs.labels import ENTITY_COLUMNS, PAIR_COLUMNS, given_table, rows_named
from er_ml.jobs.options import TableLike
from er_ml.sources import Records, write_table
from er_ml.store.disk import sync

ANSWERS = {"same": "1", "different": "0", "unsure": "unsure"}
SAMPLE_COLUMNS = {"stratum": pa.float64(), "stratum_pairs": pa.int64()}


def is_sample(table: pa.Table) -> bool:
    return set(SAMPLE_COLUMNS) <= set(table.column_names)


def read_pairs(given: TableLike) -> pa.Table:
    table = given_table(given)
    if not set(PAIR_COLUMNS) <= set(table.column_names):
        raise InputError(f"a file of answers needs the columns {', '.join(PAIR_COLUMNS)}")
    return table


def read_sample(given: TableLike, records: Records) -> pa.Table:
    """left, right, stratum, stratum_pairs, and `match`: null if unanswered, unsure or deleted."""
    table = read_pairs(given)
    if not is_sample(table):
        raise InputError(
            "these labels are not a stratified sample, and pairs that were chosen in any other "
            "way give a biased estimate; draw one with `er-ml label --sample`"
        )
    answer = pc.utf8_lower(table["match"]).fill_null("unsure")
    yes, no = (pc.is_in(answer, pa.array(w)) for w in (["1", "true"], ["0", "false"]))
    known = pc.or_(yes, no).to_numpy()
    if (wrong := ~known & pc.not_equal(answer, "unsure").to_numpy()).any():
        raise InputError(f"`match` should be 1, 0 or unsure; see row {wrong.argmax() + 1}")
    left, right = (rows_named(table, records, side) for side in ("left_", "right_"))
    match = pa.array(yes.to_numpy(), mask=~known | (left < 0) | (right < 0))
    try:
        strata = {name: table[name].cast(kind) for name, kind in SAMPLE_COLUMNS.items()}
    except pa.ArrowInvalid:
        strata = {}
    if not strata or not len(table) or any(column.null_count for column in strata.values()):
        raise InputError("the sample's `stratum` and `stratum_pairs` have been changed or removed")
    return pa.table({"left": left, "right": right, "match": match} | strata)


def save_answers(table: pa.Table, path: Path) -> None:
    """A crash leaves the file as it was before this answer, or after it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    write_table(table, draft)
    sync(draft)
    draft.replace(path)


def can_be_learnt(path: Path) -> bool:
    """Whether the file holds an answer other than `unsure`, and is not a sample."""
    if not path.exists() or is_sample(table := read_pairs(path)):
        return False
    return bool(pc.any(pc.not_equal(table["match"], ANSWERS["unsure"])).as_py())


def answered_from(pairs: pd.DataFrame, truth: TableLike) -> pa.ChunkedArray:
    asked, known = read_pairs(pairs), given_table(truth)
    if not set(ENTITY_COLUMNS) <= set(known.column_names):
        raise InputError(f"the truth needs the columns {', '.join(ENTITY_COLUMNS)}")

    def names(table: pa.Table, side: str = "") -> pa.ChunkedArray:
        return pc.binary_join_element_wise(table[f"{side}source"], table[f"{side}record_id"], "\0")

    rows = (pc.index_in(names(asked, side), names(known)) for side in ("left_", "right_"))
    same = pc.equal(*map(known["entity_id"].take, rows))
    return pc.if_else(same, ANSWERS["same"], ANSWERS["different"]).fill_null(ANSWERS["unsure"])
