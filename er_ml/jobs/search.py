"""Search over golden records: one line of visible text for each, scanned by DuckDB."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Ints, numbers, whole
from er_ml.errors import InputError
from er_ml.sources.text import column_text
from er_ml.sql import query

MAX_WORDS, MAX_WORD_LENGTH = 12, 100
SHORTEST_WITH_TYPO = 4
PART_ROWS = 65_536
ACCENT = "[\u0300-\u036f]"

Bind = Callable[[str], str]
"""Takes a value, and gives the name of its SQL parameter."""


def search_index(values: pa.Table) -> pa.Table:
    """`values` are masked already."""
    if not values.columns:
        return pa.table({"text": pa.repeat("", len(values))})
    parts = (values.slice(start, PART_ROWS) for start in range(0, len(values) or 1, PART_ROWS))
    return pa.table({"text": pa.chunked_array(list(map(_lines, parts)))})


def _lines(values: pa.Table) -> pa.Array:
    columns = map(column_text, values.columns)
    return _folded(
        whole(pc.binary_join_element_wise("", *columns, "", " ", null_handling="replace"))
    )


def search(index: pa.Table, text: str, limit: int, *, tolerant: bool = True) -> Ints:
    """The rows that hold every word or, failing that and if `tolerant`, nearly every word."""
    words = _folded(pa.array([text.replace("\0", " ")]))[0].as_py().split()
    if len(words) > MAX_WORDS or any(len(word) > MAX_WORD_LENGTH for word in words):
        raise InputError(
            f"search for up to {MAX_WORDS} words of up to {MAX_WORD_LENGTH} characters"
        )
    if not (words and len(index)):
        return np.zeros(0, np.int64)
    index = index.append_column("row", pa.array(np.arange(len(index), dtype=np.int32)))
    found = _scan(index, words, limit, _holds)
    return _scan(index, words, limit, _nearly_holds) if tolerant and not len(found) else found


def _folded(texts: pa.Array) -> pa.Array:
    """Lower case, with no accents."""
    foreign = pc.invert(pc.string_is_ascii(texts))
    parted = pc.utf8_normalize(pc.utf8_lower(texts.filter(foreign)), "NFD")
    plain = pc.replace_substring_regex(parted, ACCENT, "")
    return pc.replace_with_mask(pc.ascii_lower(texts), foreign, plain)


def _scan(index: pa.Table, words: list[str], limit: int, test: Callable[[str, Bind], str]) -> Ints:
    """Rows in which more of the words stand whole come first."""
    parameters: dict[str, object] = {"limit": limit}

    def bind(value: str) -> str:
        parameters[name := f"value{len(parameters)}"] = value
        return f"${name}"

    tests = " and ".join(test(word, bind) for word in words)
    rank = " + ".join(f"contains(text, {bind(f' {word} ')})::int" for word in words)
    sql = f"select row from lines where {tests} order by {rank} desc, row limit $limit"
    return numbers(query(sql, parameters, lines=index)["row"])


def _holds(word: str, bind: Bind) -> str:
    return f"contains(text, {bind(word)})"


def _nearly_holds(word: str, bind: Bind) -> str:
    """With one typo or, for a number such as a phone's, other punctuation.

    Each pattern is tried only on lines with a piece of the word that must be whole.
    """
    if len(word) < SHORTEST_WITH_TYPO:
        ways = [_holds(word, bind)]
    else:
        middle = len(word) // 2
        halves = f"({_holds(word[:middle], bind)} or {_holds(word[middle + 1 :], bind)})"
        ways = [f"{halves} and regexp_matches(text, {bind(_within_one_edit(word))})"]
    if len(digits := re.sub(r"\W", "", word)) > 2 and digits.isdigit():
        spaced = r"\W{0,2}".join(digits)
        ways.append(f"{_holds(digits[-2:], bind)} and regexp_matches(text, {bind(spaced)})")
    return f"({' or '.join(ways)})"


def _within_one_edit(word: str) -> str:
    """The word anywhere, or with a typo at the start of one."""
    letters = [re.escape(letter) for letter in word]
    variants = []
    for at in range(len(letters)):
        head, tail = letters[:at], letters[at + 1 :]
        variants.append([*head, ".?", *tail])
        variants.append([*head, ".", letters[at], *tail])
        variants.append([*head, *tail[:1], letters[at], *tail[1:]])
    return f"{re.escape(word)}|[[:space:][:punct:]](?:{'|'.join(map(''.join, variants))})"
