"""Dates, whole or partial."""

import re
from dataclasses import replace as changed
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import Ints
from er_ml.attributes.ambiguity import Ambiguous
from er_ml.attributes.coded import blank_where, first_filled, recode
from er_ml.attributes.kind import Kind, Level, Role
from er_ml.attributes.text import characters, extract, plain, replace, without

MONTH_FIRST_REGIONS = {"US", "PH", "PR", "GU", "VI", "AS", "MP", "FM", "MH", "PW"}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME_WEEKDAY_OR_ORDINAL = r"[t ]\d\d?:\d\d.*|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(st|nd|rd|th)"
# What spreadsheets, databases and clerks put where a date is required but unknown.
FILLER = r"1900-?01-?01|1899-?12-?3[01]|1753-?01-?01|1111-?11-?11|9999.*|000.*|\D*"
PART = re.compile(r"\d+|[a-z]+")
SERIAL, SERIAL_ZERO = re.compile(r"[1-5]\d{4}"), date(1899, 12, 30)
"""A spreadsheet's count of days, which it writes where a cell has lost its date format."""

Parts = tuple[str, str, str]
"""Year, month and day as written. A partial date leaves the last ones empty."""


def read_dates(
    column: pa.Array,
    source: pa.DictionaryArray,
    region: str,
    *,
    birth: bool = False,
    votes: Ints | None = None,
) -> pa.DictionaryArray:
    """Dates as YYYY, YYYY-MM or YYYY-MM-DD. One that cannot be keeps its digits, typo and all.

    Each source's order of day and month is settled by its own dates, and then by the region.
    """
    dates, digits = _readings(column, region, birth)
    filled = first_filled([dates.read(source, votes), recode(dates.column, lambda _: digits)])
    return recode(filled, lambda values: without(values, FILLER))


def date_votes(
    column: pa.Array, source: pa.DictionaryArray, region: str, *, birth: bool = False
) -> Ints:
    return _readings(column, region, birth)[0].votes(source)


def _readings(column: pa.Array, region: str, birth: bool) -> tuple[Ambiguous, pa.Array]:
    """The distinct texts as dates, and as mere digits."""
    texts = recode(column, lambda values: replace(plain(values), TIME_WEEKDAY_OR_ORDINAL, r"\2"))
    latest = date.today().isoformat() if birth else f"{date.today().year + 20}"
    readings = [_parts(PART.findall(text)) for text in texts.dictionary.to_pylist()]
    orders = (1, 0) if region in MONTH_FIRST_REGIONS else (0, 1)
    usual, other = ([both[order] for both in readings] for order in orders)
    iso = {parts: _iso(parts, latest) for parts in {*usual, *other}}
    dates = (pa.array([iso[parts] for parts in reading], pa.string()) for reading in (usual, other))
    return Ambiguous(texts, *dates), pa.array(list(map("".join, usual)), pa.string())


def _parts(pieces: list[str]) -> tuple[Parts, Parts]:
    """As read with the day first, and with the month first."""
    if len(pieces) == 1 and SERIAL.fullmatch(pieces[0]):
        pieces = str(SERIAL_ZERO + timedelta(int(pieces[0]))).split("-")
    numbers, month = list(filter(str.isdigit, pieces)), None
    if len(numbers) < len(pieces):
        month = next((str(MONTHS.index(p[:3]) + 1) for p in pieces if p[:3] in MONTHS), None)
    if len(numbers) == 1 and len(digits := numbers[0]) == 8:
        year_first = "1500" <= digits[:4] < "2200" and digits[4:6] not in ("19", "20")
        cuts = (4, 6) if year_first else (2, 4)
        numbers = [digits[: cuts[0]], digits[cuts[0] : cuts[1]], digits[cuts[1] :]]
    if not numbers or len(numbers) > 3:
        return ("".join(numbers), "", ""), ("".join(numbers), "", "")
    year_first = len(numbers[0]) >= 4
    year = numbers.pop(0 if year_first else -1)
    if month:
        numbers.insert(0, month)
    first = numbers[0].zfill(2) if numbers else ""
    second = numbers[1].zfill(2) if len(numbers) > 1 else ""
    is_plain = year_first or month or not second
    return (year, first, second) if is_plain else (year, second, first), (year, first, second)


def _iso(parts: Parts, latest: str) -> str | None:
    year, month, day = parts
    if len(year) == 2 and month:
        year = f"20{year}" if f"20{year}-{month}-{day}" <= latest else f"19{year}"
    # Zeros stand for the unknown end of a partial date.
    day = "" if day == "00" else day
    month = "" if month == "00" and not day else month
    try:
        date.fromisoformat(f"{year}-{month or '01'}-{day or '01'}")
    except ValueError:
        return None
    return "-".join(filter(None, (year, month, day)))


def _digits(values: pa.Array) -> pa.Array:
    return replace(values, r"\D")


def _day_of_year(values: pa.Array) -> pa.Array:
    digits = _digits(values)
    return blank_where(pc.not_equal(pc.utf8_length(digits), 8), characters(4)(digits))


def _sorted_digits(values: pa.Array) -> pa.Array:
    digits = _digits(values)
    runs = [pc.binary_repeat(digit, pc.count_substring(digits, digit)) for digit in "0123456789"]
    return pc.binary_join_element_wise(*runs, "")


WHOLE = "{l.day} is not null and {r.day} is not null"
CHANGED = f"{WHOLE} and mismatches(rpad({{l.digits}}, 8, '0'), rpad({{r.digits}}, 8, '0'))"
YEARS_APART = "abs(cast({l.year} as integer) - cast({r.year} as integer))"

BIRTH_DATE = Kind(
    Role.BIRTH,
    m_different=0.005,
    u_equal=0.00005,
    levels=(
        Level(
            "day and month swapped",
            "{l.year} = {r.year} and {l.day} = right({r.day}, 2) || left({r.day}, 2)",
            m=0.015,
            u=0.00002,
        ),
        Level("two digits swapped", f"{{l.bag}} = {{r.bag}} and {CHANGED} = 2", m=0.005, u=0.0002),
        Level("one digit of the day", f"{{l.year}} = {{r.year}} and {CHANGED} = 1", 0.02, 0.0005),
        Level("one digit of the year", f"{{l.day}} = {{r.day}} and {CHANGED} = 1", 0.012, 0.0005),
        Level("two digits", f"{CHANGED} = 2", m=0.006, u=0.01),
        Level("another date, close", f"{WHOLE} and {YEARS_APART} <= 2", 0.004, 0.06, False),
        Level("another date", WHOLE, m=0.012, u=0.8, by_frequency=False),
        Level("same year", f"{YEARS_APART} = 0", m=0.02, u=0.001),
        Level("one year apart", f"{YEARS_APART} = 1", m=0.005, u=0.002),
        Level("two years apart", f"{YEARS_APART} = 2", m=0.002, u=0.002),
        Level("up to five years apart", f"{YEARS_APART} <= 5", m=0.001, u=0.005),
        Level("up to ten years apart", f"{YEARS_APART} <= 10", 0.001, 0.008, False),
    ),
    derived={
        "digits": _digits,
        "year": extract(r"^(?P<it>\d{4})"),
        "day": _day_of_year,
        "bag": _sorted_digits,
    },
    keys=("year", "day", "bag"),
)
DATE = changed(BIRTH_DATE, role=Role.DETAIL, m_different=0.2, u_equal=0.002, keys=())
