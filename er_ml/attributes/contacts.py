"""E-mail addresses and phone numbers."""

from contextlib import suppress

import phonenumbers
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.attributes.coded import blank_where, each
from er_ml.attributes.identifiers import FILLER
from er_ml.attributes.kind import Kind, Level, Role, within_edits
from er_ml.attributes.text import characters, extract, matches, plain, replace, without

NO_MAILBOX = (
    r"(n/?a|no|none|null|nobody|unknown|refused|declined|test|dummy|x{2,}"
    r"|no[._-]?(e?mail|reply)|do[._-]?not[._-]?reply)@.*"
)


def clean_email(values: pa.Array) -> pa.Array:
    return without(replace(plain(values), r"^.*<|>.*$|^mailto:|\s"), NO_MAILBOX)


def with_country_code(numbers: pa.Array, country_codes: pa.Array) -> pa.Array:
    """National numbers made international, where the record says which country they are in."""
    code = replace(country_codes, r"^\D*0*|\.0$|\D")
    whole = pc.binary_join_element_wise("+", code, " ", numbers, "")
    national = pc.and_(pc.not_equal(code, ""), pc.invert(matches(numbers, r"\s*\+.*")))
    return pc.if_else(national.fill_null(False), whole, numbers)


def clean_country_code(values: pa.Array) -> pa.Array:
    return replace(values, r"^\D*0*|\.0$|\D")


def clean_phone(values: pa.Array, region: str) -> pa.Array:
    """Numbers in international form.

    How a number is rewritten depends on its first digits and its length alone, so the library
    reads one number of each such shape, and the others get the same new start.
    """
    # Each match of a pattern is dear, so the commonest marks go first.
    digits = pc.replace_substring(pc.replace_substring(plain(values), "-", ""), " ", "")
    digits = replace(digits, r"(\d)\s*(x|ext|#)\D*\d{1,5}$|\(0\)|\.0$|[^\d+]", r"\1")
    digits = blank_where(pc.less(pc.utf8_length(digits), 5), digits)
    digits = without(digits, rf"\+?\d{{0,3}}({FILLER}|5555555|0{{7,}})")
    cut = pc.extract_regex(digits, r"^(?P<start>(?:00|011)\d{4}|\+\d{4}|.{4})(?P<rest>.*)$")
    start, rest = pc.struct_field(cut, "start"), pc.struct_field(cut, "rest")
    shapes = pc.binary_join_element_wise(
        start, pc.binary_repeat("_", pc.utf8_length(rest)), ""
    ).dictionary_encode()
    new_starts = each(lambda shape: _international_start(shape, region))(shapes.dictionary)
    return pc.binary_join_element_wise(new_starts.take(shapes.indices), rest, "")


def _international_start(shape: str, region: str) -> str:
    start = shape.rstrip("_")
    rest = "5" * (len(shape) - len(start))
    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(start + rest, region)
        whole = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        return whole.removesuffix(rest)
    return start


# Addresses are made from names. So near ones must keep their first letter, which tells relatives
# apart, and their digits, which tell namesakes apart; and even then they count for little.
SAME_OWNER = "left({l}, 1) = left({r}, 1) and {l.digits} = {r.digits}"
EMAIL = Kind(
    Role.EMAIL,
    m_different=0.25,
    u_equal=0.000001,
    levels=(
        Level("a typo", f"{SAME_OWNER} and {within_edits(2)}", 0.04, 0.0005, False, min_u=0.0005),
        Level("same mailbox name", "{l.mailbox} = {r.mailbox}", 0.03, 0.02, False, min_u=0.02),
    ),
    derived={
        "mailbox": extract(r"^(?P<it>[^@+]+)"),
        "digits": lambda values: replace(values, r"\D+"),
    },
    keys=("mailbox",),
)
PHONE = Kind(
    Role.PHONE,
    m_different=0.25,
    u_equal=0.00001,
    levels=(
        Level("same local number", "{l.local} = {r.local}", m=0.03, u=0.00002),
        Level(
            "one typo", "left({l}, 3) = left({r}, 3) and " + within_edits(1), 0.02, 0.0005, False
        ),
    ),
    derived={"local": characters(-7)},
    keys=("local",),
)
