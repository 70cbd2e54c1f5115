"""Candidate pairs: records that share a key, or two keys at once, with few others."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from er_ml.arrays import NO_ROWS, Flags, Ints, in_parallel, pack, unpack
from er_ml.matching.arrays import pairs_within, rank_within, run_sizes, run_starts, spread
from er_ml.matching.dataset import Dataset
from er_ml.matching.hash_index import Hashes, together
from er_ml.matching.keys import key_codes, key_hashes, key_names

MAX_BLOCK = 40
PAIRS_PER_RECORD = 15
MAX_KEYS = 24
MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
BUCKET_BITS = 20
CACHED_ROWS = 1 << 16
"""Arrays of this many rows stay in the processor's cache from one operation to the next."""

BlockingRule = tuple[str, ...]
"""One or two keys."""
Blocked = tuple[Ints, Ints]
"""Packed pairs, and the size of the block that each came from."""


def possible_rules(data: Dataset, block: int = 3 * MAX_BLOCK) -> list[BlockingRule]:
    """Every key and every two keys, short of those whose blocks are mostly above that size."""
    keys = {
        name: slots[0] for name, slots in key_codes(data.fields, key_names(data.fields)).items()
    }
    filled = {name: float((codes >= 0).mean()) for name, codes in keys.items()}
    rarity = {name: _typical_share(codes) for name, codes in keys.items()}
    names = sorted(keys, key=lambda name: filled[name] * np.log(rarity[name]))[:MAX_KEYS]
    rules: list[BlockingRule] = [(name,) for name in names]
    rules += [pair for pair in combinations(names, 2) if not _overlap(*pair)]
    return [
        rule
        for rule in rules
        if np.prod([rarity[key] * filled[key] for key in rule]) * len(data) <= block
    ]


def _typical_share(codes: Ints) -> float:
    """The share of records that have a value, for the rarest third of the values' holders."""
    values = np.bincount(np.bincount(codes + 1)[1:])
    holders = np.cumsum(values * np.arange(len(values)))
    return float(holders.searchsorted(holders[-1] / 3) / holders[-1]) if holders.any() else 1.0


def _overlap(one: str, other: str) -> bool:
    fields = {one.partition(".")[0], other.partition(".")[0]}
    return len(fields) == 1 or ("names" in fields and bool(fields & {"first_name", "last_name"}))


def pairs_by_rule(
    data: Dataset, rules: Sequence[BlockingRule], among: Flags | None = None
) -> list[Blocked]:
    """Each rule's pairs. With `among`, only those that touch one of these records."""
    keys = key_codes(data.fields, {key for rule in rules for key in rule})
    chosen = None if among is None else np.flatnonzero(among)

    def blocked(rule: BlockingRule) -> Blocked:
        choices = list(product(*(keys[key] for key in rule)))
        near = [None] * len(choices) if chosen is None else _near(choices, chosen)
        rows, hashes = map(
            np.concatenate, zip(*map(_entries, choices, near, strict=True), strict=True)
        )
        pairs, sizes = pairs_in_blocks(rows, hashes, among)
        if (data.exclusive_source < 0).all():
            return pairs, sizes
        allowed = data.may_pair(*unpack(pairs))
        return pairs[allowed], sizes[allowed]

    return in_parallel(blocked, rules)


def _entries(columns: Sequence[Ints], rows: Ints | None) -> tuple[Ints, Hashes]:
    """Those of the rows that have every key, and a hash of their keys."""
    columns = columns if rows is None else [codes[rows] for codes in columns]
    at = np.flatnonzero((columns[0] | columns[-1]) >= 0)
    hashes = np.zeros(len(at), np.uint64)
    for codes, mixer in zip(columns, MIXERS, strict=False):
        hashes += codes[at].view(np.uint32) * mixer
    return at if rows is None else rows[at], hashes


def _near(choices: Sequence[Sequence[Ints]], chosen: Ints) -> list[Ints]:
    """The rows that may share a block with a chosen one, found without sorting."""

    def buckets(columns: Sequence[Ints], rows: Ints | slice) -> Ints:
        first, last = (columns[i][rows].view(np.uint32) for i in (0, -1))
        mixed: Ints = (first * np.uint32(0x9E3779B1) + last) * np.uint32(0x85EBCA6B)
        return mixed >> 32 - BUCKET_BITS

    wanted = np.zeros(1 << BUCKET_BITS, bool)
    for columns in choices:
        wanted[buckets(columns, _entries(columns, chosen)[0])] = True
    parts = [slice(at, at + CACHED_ROWS) for at in range(0, len(choices[0][0]) + 1, CACHED_ROWS)]
    return [
        np.flatnonzero(np.concatenate([wanted.take(buckets(columns, part)) for part in parts]))
        for columns in choices
    ]


def block_keys(data: Dataset, rules: Sequence[BlockingRule]) -> Iterator[tuple[Ints, Hashes]]:
    """For each rule, rows and hashes that can be blocked together with those of other tables."""
    keys = key_hashes(data.fields, {key for rule in rules for key in rule})
    for rule in rules:
        hashes = np.array(list(together([keys[key] for key in rule])))
        yield np.nonzero(hashes)[1], hashes[hashes != 0]


def pairs_in_blocks(rows: Ints, hashes: Hashes, among: Flags | None = None) -> Blocked:
    """Every two rows with one hash, unless too many have it."""
    # The hash and the row share one integer, as sorting is far faster than arg-sorting.
    row_mask = np.uint64((1 << int(rows.max(initial=0)).bit_length()) - 1)
    ordered = hashes & ~row_mask
    ordered |= rows.astype(np.int64, copy=False).view(np.uint64)
    ordered.sort()
    rows = (ordered & row_mask).astype(np.int32)
    ordered &= ~row_mask
    starts = run_starts(ordered)
    sizes = run_sizes(starts, len(ordered))
    wanted = np.flatnonzero((sizes > 1) & (sizes <= MAX_BLOCK))
    starts, sizes = starts[wanted], sizes[wanted]
    if among is None:
        first, second, block = pairs_within(starts, sizes)
        left, right = rows[first], rows[second]
        keep = left != right
    else:
        members, block = spread(starts, sizes)
        chosen = np.flatnonzero(among[rows[members]])
        second, which = spread(starts[block[chosen]], sizes[block[chosen]])
        left, right, block = rows[members[chosen]][which], rows[second], block[chosen][which]
        keep = (left < right) | ~among[right]
    return pack(left, right)[keep], sizes.astype(np.int8)[block][keep]


def best_pairs(found: Sequence[Blocked], among: Flags | None = None) -> Ints:
    """Each record's most promising pairs: those that share the most, and the smallest, blocks."""
    # Rows stay below 2**28, which leaves room in a packed pair for its block's size.
    entries = [NO_ROWS, *((p >> 32 << 28 | p & 0xFFFFFFF) << 6 | size for p, size in found)]
    ordered = np.sort(np.concatenate(entries, dtype=np.int64))
    starts = run_starts(ordered >> 6)
    promise = np.add.reduceat(1 / (ordered & 63).astype(np.float32), starts)
    pairs = ordered[starts] >> 6
    left, right = (pairs >> 28).astype(np.int32), (pairs & 0xFFFFFFF).astype(np.int32)
    records = np.r_[left, right]
    asking = np.arange(len(records)) if among is None else np.flatnonzero(among[records])
    chosen = np.zeros(len(records), bool)
    chosen[asking] = rank_within(records[asking], np.tile(promise, 2)[asking]) < PAIRS_PER_RECORD
    return pack(left, right)[chosen.reshape(2, -1).any(axis=0)]
