"""Near-copies, found by sorting alone, before there is any model.

They serve twice. Values are counted once per group of near-copies, so that a person with many
records does not make their own name look common. And they hold together an entity whose blocks
are all too large to be compared.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from er_ml.arrays import NO_ROWS, Flags, Ints, distinct, in_parallel, pack, text_bytes, unpack
from er_ml.attributes import Field, Role
from er_ml.matching.arrays import components, run_sizes, run_starts

PASSES = 3
OWN = (Role.GIVEN_NAME, Role.FAMILY_NAME, Role.BIRTH, Role.ORGANISATION, Role.IDENTIFIER, Role.UNIT)
"""Roles in which people who share a home or an office differ."""
WORTH_COMPARING_BITS = 8
COMMON_FORM = 20
MARK_BITS = 36
MIXER = np.uint64(0x9E3779B97F4A7C15)
COPY_BITS = 8
"""Evidence needed beyond what it takes to single out one record of the input."""


@dataclass(frozen=True)
class Lookalikes:
    pairs: Ints
    """Packed pairs that are worth comparing."""
    group: Ints
    """For each record, the first of its near-copies."""


def find_lookalikes(fields: list[Field], count: int, among: Flags | None = None) -> Lookalikes:
    """With `among`, at least those that touch one of these records."""
    orders = passes(fields, {field.name: field.filled for field in fields})
    found = in_parallel(lambda order: neighbours(order, among), orders)
    pairs = distinct(np.concatenate([NO_ROWS, *found], dtype=np.int64))
    worthwhile, copies = judge(orders[0] if orders else [], pairs, count)
    return Lookalikes(pairs[worthwhile], components(count, *unpack(pairs[copies])))


def passes(fields: Iterable[Field], filled: Mapping[str, float]) -> list[list[Field]]:
    """The orders of fields to sort by. `filled` is the share of records that have each."""
    telling = sorted(
        (field for field in fields if filled[field.name]),
        key=lambda field: filled[field.name] * np.log2(field.kind.u_equal),
    )
    return [telling[i:] + telling[:i] for i in range(min(PASSES, len(telling)))]


def judge(fields: list[Field], pairs: Ints, count: int) -> tuple[Flags, Flags]:
    """Whether each pair is worth comparing, and whether it is a copy, among `count` records."""
    left, right = unpack(pairs)
    bits, own_equal, own_unequal = np.zeros((3, len(pairs)), np.float32)
    for field in fields:
        ours, theirs = field.codes[0][left], field.codes[0][right]
        both = (ours | theirs) >= 0
        equal, unequal = both & (ours == theirs), both & (ours != theirs)
        bits += equal * np.float32(-np.log2(field.kind.u_equal)) - 2 * unequal
        if field.kind.role in OWN:
            own_equal += equal
            own_unequal += unequal
    copies = (bits >= np.log2(count + 1) + COPY_BITS) & (own_unequal <= 2 * own_equal)
    worthwhile = (bits >= WORTH_COMPARING_BITS) & (own_unequal <= own_equal + 1)
    return worthwhile, copies


def neighbours(fields: list[Field], among: Flags | None = None) -> Ints:
    """Records that agree on the first field and stand next to each other when sorted by all.

    The pairs of one value depend on its own records alone.
    """
    lead, *others = fields
    shifted = lead.codes[0] + np.intp(1)
    wanted = np.bincount(shifted, minlength=1) > 1
    if among is not None:
        wanted &= np.bincount(shifted[among], minlength=len(wanted)) > 0
    wanted[0] = False
    rows = np.flatnonzero(wanted[shifted])
    key: Ints = lead.codes[0][rows].astype(np.uint64)
    # A few bits of each other field are enough to bring equal rows together, in one integer.
    others = others[:9]
    width = MARK_BITS // max(len(others), 1)
    for field in others:
        key = key << width | _marks_at(field, rows) >> 64 - width
    order = np.argsort(key, kind="stable")
    rows, key = rows[order], key[order]
    value = lead.codes[0][rows]
    agree = value[1:] == value[:-1]

    # Two spoilt copies may have little in common, but each resembles the commonest form.
    forms = run_starts(key)
    repeats = run_sizes(forms, len(key))
    common: Ints = np.flatnonzero(repeats >= COMMON_FORM)
    common = forms[common[np.argsort(repeats[common], kind="stable")]]
    usual = np.full(len(lead.values), -1)
    usual[value[common]] = rows[common]
    led = (usual[value] >= 0) & (usual[value] != rows)
    return pack(np.r_[rows[:-1][agree], rows[led]], np.r_[rows[1:][agree], usual[value[led]]])


def _marks_at(field: Field, rows: Ints) -> Ints:
    codes = field.codes[0][rows]
    if len(rows) > len(field.values) / 4:
        return _marks(field.values)[codes]
    return _marks(field.values.take(pa.array(codes, mask=codes < 0)))[:-1]


def _marks(values: pa.Array) -> Ints:
    """A quick hash of each text's first, middle and last eight bytes; and last, 0 for a blank."""
    bounds, content = text_bytes(values)
    padded = np.append(content, np.zeros(8, np.uint8))
    words = np.ndarray(len(padded) - 7, np.uint64, padded, strides=1)
    start, size = bounds[:-1], np.diff(bounds)
    spare, unused_bits = (size - 8).clip(min=0), 8 * (8 - size).clip(min=0).astype(np.uint64)
    marks = size.astype(np.uint64)
    for at in (start, start + spare // 2, start + spare):
        marks = (marks ^ marks >> 29 ^ words[at] << unused_bits >> unused_bits) * MIXER
    return np.append(marks, np.uint64(0))
