"""Postal addresses, whole and in parts."""

from dataclasses import replace as changed
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
lazy from babel import Locale
lazy from babel.core import get_global

from er_ml.attributes.kind import Kind, Level, Role, contained, similar, within_edits
from er_ml.attributes.text import (
    TEXT,
    characters,
    clean_text,
    compact,
    extract,
    plain,
    replace,
    translate,
    translate_words,
    without,
    words,
)


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in pairs.split())


ROAD_TYPES = _table(
    "street=st str=st avenue=ave av=ave road=rd drive=dr lane=ln boulevard=blvd court=ct place=pl "
    "terrace=ter circle=cir parkway=pkwy highway=hwy square=sq crescent=cres close=cl trail=trl "
    "plaza=plz gardens=gdns grove=gr way=way"
)
ABBREVIATIONS = ROAD_TYPES | _table(
    "north=n south=s east=e west=w northeast=ne northwest=nw southeast=se southwest=sw saint=st "
    "mount=mt fort=ft apartment=apt suite=ste floor=fl building=bldg room=rm strasse=st "
    "first=1st second=2nd third=3rd fourth=4th fifth=5th sixth=6th seventh=7th eighth=8th "
    "ninth=9th tenth=10th"
)
ROAD_TYPE = "|".join(sorted(set(ROAD_TYPES.values())))
DIRECTION = "n|s|e|w|ne|nw|se|sw"
UNIT_WORD = "apt|appt|flat|unit|ste|rm"
UNIT = rf"\b(?:(?:{UNIT_WORD}) )+(?:no |number )?(?P<it>[a-z]?\d+[a-z]?|[a-z])\b"
POSTCODE = r"[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|\d{5} \d{4}|\d{4,6}"
STREET_LINE = rf"\b\d+[a-z]? (?:\S+ ){{1,4}}(?:{ROAD_TYPE})\b(?: (?:{DIRECTION})\b)?"


def clean_address(values: pa.Array) -> pa.Array:
    values = replace(plain(values), r"([a-z.,] *)# *", r"\1 unit ")
    return translate_words(words(replace(values, r"(\w)(strasse|str\.)", r"\1 st")), ABBREVIATIONS)


def clean_unit(values: pa.Array) -> pa.Array:
    """`Flat 6A`, `Apt. #6 A` and `6a` are one unit."""
    values = replace(clean_address(values), rf"^(({UNIT_WORD}|no|number) )+")
    return replace(values, r"^(\d+) ([a-z])$", r"\1\2")


def clean_place(values: pa.Array) -> pa.Array:
    values = words(plain(values, blank_words_are_real=True))
    return translate_words(without(values, "null|nan"), _table("saint=st mount=mt fort=ft"))


def clean_postcode(values: pa.Array) -> pa.Array:
    values = replace(plain(values), r"^(\d{5})[- ]?\d{4}$|^(\d+)\.0$", r"\1\2")
    return without(compact(values), "0+|9{5,}")


def clean_country(values: pa.Array) -> pa.Array:
    return translate(clean_place(values), _country_codes())


@cache
def _country_codes() -> dict[str, str]:
    names = {name: code for code, name in Locale("en").territories.items()}
    names |= {old: new[0] for old, new in get_global("territory_aliases").items() if len(new) == 1}
    names |= {"United States of America": "US", "Great Britain": "GB"}
    cleaned = clean_text(pa.array(list(names))).to_pylist()
    return {name: code.lower() for name, code in zip(cleaned, names.values(), strict=True) if name}


unit_in = extract(UNIT)


def without_unit(values: pa.Array) -> pa.Array:
    return pc.ascii_trim_whitespace(replace(values, f" ?{UNIT}"))


def street_line(values: pa.Array) -> pa.Array:
    """Without the unit, nor a town that was typed into the same box."""
    return replace(without_unit(values), rf"({STREET_LINE}) \S+ .+", r"\1")


def postcode_in(full: pa.Array) -> pa.Array:
    return clean_postcode(extract(rf"^.+ (?P<it>{POSTCODE})\b")(_after_number(full)))


def street_in(full: pa.Array) -> pa.Array:
    """The numbered road if there is one, or else everything before the postcode."""
    full = without_unit(full)
    before_postcode = replace(full, rf"^(.+?) ({POSTCODE})\b.*", r"\1")
    return pc.coalesce(extract(f"(?P<it>{STREET_LINE})")(full), before_postcode)


def town_in(full: pa.Array) -> pa.Array:
    """What follows the road, less the postcode and a state's code."""
    rest = extract(f"{STREET_LINE}(?P<it>.*)")(without_unit(full))
    return pc.ascii_trim_whitespace(replace(replace(rest, rf" ({POSTCODE})\b"), r" [a-z]{2}$"))


def _after_number(full: pa.Array) -> pa.Array:
    # A long house number must not pass for a postcode, nor a ZIP code's extension for the code.
    return replace(replace(without_unit(full), STREET_LINE, "road"), r"(\d{5}) \d{4}\b", r"\1")


def _road(values: pa.Array) -> pa.Array:
    """The road's own name, without the house number, direction and type."""
    values = replace(values, r"^\d+[a-z]? | \d+[a-z]?$")
    return replace(values, rf"^({DIRECTION}) |( ({ROAD_TYPE}|{DIRECTION}))+$")


SAME_NUMBER = "{l.number} = {r.number}"
ROADS = "{l.road}", "{r.road}"
SAME_ROAD = f"({similar(0.88, *ROADS)} and {{l.digits}} = {{r.digits}} or {contained(*ROADS)})"
STREET = Kind(
    Role.STREET,
    m_different=0.2,
    u_equal=0.00005,
    levels=(
        Level("same number and road", f"{SAME_NUMBER} and {SAME_ROAD}", m=0.12, u=0.00002),
        Level(
            "same number, similar road",
            f"{SAME_NUMBER} and {similar(0.7, *ROADS)}",
            m=0.015,
            u=0.0001,
        ),
        Level(
            "same road, no number",
            f"({{l.number}} is null or {{r.number}} is null) and {SAME_ROAD}",
            m=0.015,
            u=0.0003,
        ),
        Level("same road, another number", SAME_ROAD, m=0.01, u=0.004, by_frequency=False),
        Level("same number", SAME_NUMBER, m=0.005, u=0.004, by_frequency=False),
        Level("similar road", similar(0.8, *ROADS), m=0.005, u=0.005, by_frequency=False),
    ),
    derived={
        "number": extract(r"\b(?P<it>\d+[a-z]?)\b"),
        "road": _road,
        "digits": lambda values: replace(_road(values), r"\D+"),
    },
    keys=("number", "road"),
)
UNIT_OR_BUILDING = Kind(
    Role.UNIT,
    m_different=0.04,
    u_equal=0.02,
    levels=(
        Level(
            "similar",
            f"length({{l}}) > 5 and {{l.marks}} = {{r.marks}} and {similar(0.85)}",
            m=0.05,
            u=0.002,
        ),
    ),
    derived={"marks": lambda values: replace(values, r"[a-z]{2,}| ")},
)
CITY = changed(TEXT, role=Role.AREA, m_different=0.12, u_equal=0.05)
REGION = Kind(Role.AREA, m_different=0.08, u_equal=0.4)
POSTAL_CODE = Kind(
    Role.AREA,
    m_different=0.1,
    u_equal=0.005,
    levels=(
        Level("one typo", within_edits(1), m=0.04, u=0.005),
        Level("same district", "{l.district} = {r.district}", m=0.04, u=0.02),
        Level("two typos", within_edits(2), m=0.015, u=0.03, by_frequency=False),
    ),
    derived={"district": characters(0, -2)},
    keys=("district",),
)
