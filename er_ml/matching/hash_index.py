"""Finding rows by their text, with no scan."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy from pandas.util import hash_array

from er_ml.attributes.coded import codes_of

Hashes = NDArray[np.uint64]
"""One for each row, and 0 where the row is blank."""

MIXER = np.uint64(0x9E3779B97F4A7C15)


def hashes_of(column: pa.DictionaryArray) -> Hashes:
    """Unlike codes, these mean the same in every table."""
    texts = column.dictionary.fill_null("").to_numpy(zero_copy_only=False)
    hashes: Hashes = np.append(hash_array(texts, categorize=False), np.uint64(0))[codes_of(column)]
    return hashes


def together(keys: Sequence[Sequence[Hashes]]) -> Iterator[Hashes]:
    """The hashes of several keys at once, for each choice among the keys' slots."""
    for first, *others in product(*keys):
        for other in others:
            first = (first * MIXER + other) * ((first != 0) & (other != 0))
        yield first


class HashIndex:
    """A hash and its row share one sorted integer. Now and then a stranger is found too."""

    def __init__(self, slots: Iterable[Hashes], count: int) -> None:
        self._row_mask = np.uint64((1 << count.bit_length()) - 1)
        rows = np.arange(count, dtype=np.uint64)
        entries = [(hashes & ~self._row_mask | rows)[hashes != 0] for hashes in slots]
        self._entries = np.sort(np.concatenate(entries))

    def rows(self, wanted: Hashes) -> list[NDArray[np.int64]]:
        """The rows that have each of these hashes."""
        wanted = wanted[wanted != 0]
        starts = self._entries.searchsorted(wanted & ~self._row_mask)
        stops = self._entries.searchsorted(wanted | self._row_mask, "right")
        return [
            (self._entries[start:stop] & self._row_mask).astype(np.int64)
            for start, stop in zip(starts, stops, strict=True)
        ]
