"""What records are blocked on. A key is a field's name, `field.form`, or one of the two below."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from er_ml.arrays import Ints, in_parallel, pack
from er_ml.attributes import Field
from er_ml.attributes.coded import codes_of, share_codes
from er_ml.matching.hash_index import Hashes, hashes_of

EITHER_NAME, BOTH_NAMES = "names.either", "names.both"

Fields = Mapping[str, Field]


def key_names(fields: Fields) -> list[str]:
    names = [
        key
        for field in fields.values()
        if field.filled
        for key in (field.name, *(f"{field.name}.{form}" for form in field.kind.keys))
    ]
    return names + ([EITHER_NAME, BOTH_NAMES] if {"first_name", "last_name"} <= set(names) else [])


def key_codes(fields: Fields, names: Iterable[str]) -> dict[str, list[Ints]]:
    """Each key's dense codes by record, -1 for blank: one array for every slot of its field."""

    def codes(key: str) -> list[Ints]:
        if key in fields:
            return list(fields[key].codes)
        slots: list[Ints] = list(map(codes_of, share_codes(_columns(fields, key))))
        if key != BOTH_NAMES:
            return slots
        both = pack(*slots)
        return [codes_of(pa.array(both, mask=np.minimum(*slots) < 0).dictionary_encode())]

    names = list(names)
    return dict(zip(names, in_parallel(codes, names), strict=True))


def key_hashes(fields: Fields, names: Iterable[str]) -> dict[str, list[Hashes]]:
    """Slower than codes, but the same in every table and every process."""
    keys = {name: list(map(hashes_of, _columns(fields, name))) for name in names}
    if BOTH_NAMES in keys:
        first, last = keys[BOTH_NAMES]
        keys[BOTH_NAMES] = [(first + last) * ((first != 0) & (last != 0))]
    return keys


def _columns(fields: Fields, key: str) -> list[pa.DictionaryArray]:
    if key in (EITHER_NAME, BOTH_NAMES):
        return [fields[name].slots[0] for name in ("first_name", "last_name")]
    name, _, form = key.partition(".")
    return fields[name].slots_as(form) if form else list(fields[name].slots)
