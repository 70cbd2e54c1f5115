"""Numbers, however their decimals and thousands are marked."""

import pyarrow as pa
import pyarrow.compute as pc
lazy from babel import Locale, UnknownLocaleError
lazy from babel.numbers import get_decimal_symbol

from er_ml.arrays import Ints
from er_ml.attributes.ambiguity import Ambiguous
from er_ml.attributes.coded import blank_where, recode
from er_ml.attributes.kind import Kind, Level, Role
from er_ml.attributes.text import matches, replace


def read_numbers(
    column: pa.Array, source: pa.DictionaryArray, region: str, *, votes: Ints | None = None
) -> pa.DictionaryArray:
    """Numbers as plain decimals, and anything else as blank.

    Whether `1.234` is about one or about a thousand is settled by the source's other numbers,
    and then by the region.
    """
    return _readings(column, region).read(source, votes)


def number_votes(column: pa.Array, source: pa.DictionaryArray, region: str) -> Ints:
    return _readings(column, region).votes(source)


def _readings(column: pa.Array, region: str) -> Ambiguous:
    texts = recode(column, _bare)
    readings = [_read(texts.dictionary, ".", ","), _read(texts.dictionary, ",", ".")]
    if _writes_decimal_commas(region):
        readings.reverse()
    return Ambiguous(texts, *readings)


def _writes_decimal_commas(region: str) -> bool:
    try:
        return get_decimal_symbol(Locale.parse(f"und_{region}")) == ","
    except UnknownLocaleError:
        return False


def _bare(values: pa.Array) -> pa.Array:
    """Without currency and spacing, and with an accountant's negative written as a minus."""
    values = replace(values, r"[\p{Sc}\p{Z}\s'’%]|^\s*[A-Z]{3}\b|\b[A-Z]{3}\s*$")
    return replace(replace(values, r"^(?:\((.+)\)|(.+)-|−(.+))$", r"-\1\2\3"), r"^\+")


def _read(values: pa.Array, point: str, group: str) -> pa.Array:
    whole = rf"\d+|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}"
    fits = matches(values, rf"-?(({whole})(\{point}\d*)?|\{point}\d+)([eE][+-]?\d{{1,2}})?")
    values = pc.replace_substring(pc.replace_substring(values, group, ""), point, ".")
    values = replace(replace(values, r"^(-?)\.", r"\10."), r"^(-?)0+(\d)", r"\1\2")
    return blank_where(pc.invert(fits), replace(values, r"\.0*$|(\.\d*[1-9])0+$", r"\1"))


LEFT, RIGHT = "try_cast({l} as double)", "try_cast({r} as double)"
NUMBER = Kind(
    Role.DETAIL,
    m_different=0.2,
    u_equal=0.02,
    levels=(
        Level(
            "within a twentieth",
            f"abs({LEFT} - {RIGHT}) <= 0.05 * greatest(abs({LEFT}), abs({RIGHT}))",
            m=0.1,
            u=0.05,
            by_frequency=False,
        ),
    ),
)
