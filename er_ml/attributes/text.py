"""Cleaning that all types share, and the kinds for plain text."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from er_ml.attributes.coded import Transform, blank_where, each
from er_ml.attributes.kind import Kind, Level, Role, contained, similar

PLACEHOLDER = (
    r"n/a|n\.a\.?|#n/a|#value!|#ref!|\\n|\(?(blank|empty|missing|unknown|undefined|unspecified)\)?"
    r"|unk|tbd|tba|tbc|none|refused|redacted|anonymous|x{3,}|\W*"
    r"|not ?(known|given|set|provided|available|applicable|specified|stated)"
    r"|no ?(name|data|value|phone|e-?mail|address|fixed abode)"
)
BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
BLANK_WORD = r"na|nan|null|nil"
"""These are real as names and as codes of places, and nothing anywhere else."""


def replace(values: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(values, pattern, replacement)


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def without(values: pa.Array, pattern: str) -> pa.Array:
    """Blank the values that match the pattern from end to end."""
    return blank_where(matches(values, pattern), values)


def extract(pattern: str) -> Transform:
    """The part of each value that the pattern's group `it` matches."""
    return lambda values: pc.struct_field(pc.extract_regex(values, pattern), "it")


def characters(start: int, stop: int | None = None) -> Transform:
    return lambda values: pc.utf8_slice_codeunits(values, start, stop)


def transliterate(values: pa.Array) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(values)).fill_null(False)
    return pc.replace_with_mask(values, foreign, each(_in_ascii)(values.filter(foreign)))


def _in_ascii(text: str) -> str:
    """anyascii goes letter by letter, so it gets only the runs that need it."""
    return BEYOND_ASCII.sub(lambda run: anyascii(run[0]), text)


def plain(values: pa.Array, *, blank_words_are_real: bool = False) -> pa.Array:
    """Trimmed lower-case ASCII, with placeholders blanked."""
    values = pc.ascii_trim_whitespace(pc.ascii_lower(transliterate(values)))
    return without(values, PLACEHOLDER if blank_words_are_real else f"{PLACEHOLDER}|{BLANK_WORD}")


def words(values: pa.Array) -> pa.Array:
    """Letters and digits with single spaces between; `o'hare` and `l.l.c.` are one word each."""
    values = replace(replace(values, r"(\w\w)\.", r"\1 "), r"['`.]")
    return pc.ascii_trim_whitespace(replace(values, r"[^a-z0-9 ][^a-z0-9]*| [^a-z0-9]+", " "))


def compact(values: pa.Array) -> pa.Array:
    return replace(values, r"[^a-z0-9]+")


def translate(values: pa.Array, table: Mapping[str, str]) -> pa.Array:
    """Replace the values that the table lists, and keep the others."""
    found = pc.index_in(values, pa.array(list(table), pa.string()))
    return pc.coalesce(pa.array(list(table.values()), pa.string()).take(found), values)


def translate_words(values: pa.Array, table: Mapping[str, str]) -> pa.Array:
    split = pc.split_pattern(values, " ")
    translated = translate(split.values, table)
    return pc.binary_join(
        pa.ListArray.from_arrays(split.offsets, translated, mask=split.is_null()), " "
    )


def clean_text(values: pa.Array) -> pa.Array:
    return words(plain(values))


def shared_words(at_least: float) -> str:
    """That share of the shorter value's words stands in the other."""
    left, right = "string_split({l}, ' ')", "string_split({r}, ' ')"
    return f"len(list_intersect({left}, {right})) >= {at_least} * least(len({left}), len({right}))"


FIRST_WORD = extract(r"^(?P<it>\S+)")
LAST_WORD = extract(r"(?P<it>\S+)$")
OPENINGS = "{l.opening}", "{r.opening}"
"""Jaro-Winkler's cost grows with the square of the length."""

TEXT = Kind(
    Role.DETAIL,
    m_different=0.2,
    u_equal=0.03,
    levels=(
        Level("nearly equal", "length({l}) > 4 and " + similar(0.93, *OPENINGS), m=0.04, u=0.002),
        Level("one within the other", contained(), m=0.04, u=0.005),
        Level("similar", "length({l}) > 4 and " + similar(0.82, *OPENINGS), m=0.02, u=0.01),
    ),
    derived={"opening": characters(0, 200)},
)
