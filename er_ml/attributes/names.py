"""People's names."""

from collections import defaultdict
from dataclasses import replace as changed
from functools import cache

import jellyfish
import pyarrow as pa
import pyarrow.compute as pc
from nicknames import name_triplets

from er_ml.attributes.coded import each
from er_ml.attributes.kind import Kind, Level, Role, contained, similar, within_edits
from er_ml.attributes.text import (
    characters,
    clean_text,
    extract,
    plain,
    replace,
    translate,
    translate_words,
    without,
    words,
)

TITLE = "mr|mrs|ms|miss|mx|dr|prof|professor|sir|dame|rev|revd|reverend|hon|capt|herr|frau|mme|mlle"
HONOUR = "phd|md|dds|esq|esquire|cpa|obe|mbe|cbe|qc|kc"
GENERATION = "jr|sr|ii|iii|iv"
GENERATIONS = {"junior": "jr", "jnr": "jr", "senior": "sr", "snr": "sr", "2nd": "ii", "3rd": "iii"}
PARTICLE = "van|von|der|den|de|del|della|di|da|dos|du|la|le|ten|ter|bin|ibn|al|el|st|mc|mac"
AFTER_NAME = f"{HONOUR}|{GENERATION}|{'|'.join(GENERATIONS)}"


def clean_name(values: pa.Array) -> pa.Array:
    values = words(plain(values, blank_words_are_real=True))
    values = replace(values, rf"^(({TITLE}) )+|( ({HONOUR}))+$")
    for long, short in GENERATIONS.items():
        values = replace(values, f" {long}$", f" {short}")
    return values


def clean_given_name(values: pa.Array) -> pa.Array:
    return without(clean_name(values), TITLE)


def clean_full_name(values: pa.Array) -> pa.Array:
    """Given names first, whichever way round the name was written."""
    values = replace(values, r"^(\p{Han}|\p{Hangul}) ?([\p{Han}\p{Hangul}]{1,2})$", r"\2 \1")
    values = replace(plain(values), rf"[, ]+({AFTER_NAME}|ph\.d|m\.d)\.?($|,)", r" \1\2")
    values = replace(values, r"^([^,]+),(.+)$", r"\2 \1")
    return clean_name(replace(values, rf"^(.+) ({AFTER_NAME}) (.+)$", r"\1 \3 \2"))


def clean_suffix(values: pa.Array) -> pa.Array:
    return without(translate_words(clean_text(values), GENERATIONS), HONOUR)


def clean_gender(values: pa.Array) -> pa.Array:
    table = {"male": "m", "man": "m", "female": "f", "woman": "f", "w": "f"}
    return without(translate(clean_text(values), table), "u|prefer not to say")


generation_in = extract(rf" (?P<it>{GENERATION}|i)$")


def without_generation(values: pa.Array) -> pa.Array:
    return replace(values, rf" ({GENERATION}|i)$")


def part_of_full_name(part: str, values: pa.Array) -> pa.Array:
    """The `first`, `middle` or `last` name. A name of one word is a last name."""
    pattern = rf"^(?:(?P<first>\S+) (?:(?P<middle>.+?) )??)?(?P<last>(?:(?:{PARTICLE}) )*\S+)$"
    return pc.struct_field(pc.extract_regex(without_generation(values), pattern), part)


@cache
def _nicknames() -> dict[str, str]:
    known = defaultdict(set)
    for triplet in name_triplets():
        known[triplet.name1].add(triplet.name2)
        known[triplet.name2].add(triplet.name1)
    return {name: f" {' '.join(sorted(others))} " for name, others in known.items()}


INITIAL = "least(length({l}), length({r})) = 1"
SAME_START = "left({l}, 1) = left({r}, 1)"
SPELLINGS = (
    Level("an initial", f"{INITIAL} and {SAME_START}", m=0.02, u=0.003),
    Level("another initial", INITIAL, m=0.002, u=0.03, by_frequency=False),
    Level("one within the other", contained(), m=0.015, u=0.0002),
    Level("one typo", f"{similar(0.8)} and {within_edits(1)}", m=0.05, u=0.0005),
    Level("nearly equal", similar(0.92), m=0.02, u=0.0003),
    Level("sounds the same", "{l.sound} = {r.sound}", m=0.01, u=0.001),
    Level("similar", f"{similar(0.85)} or {similar(0.7)} and {within_edits(2)}", m=0.015, u=0.003),
    Level("a little similar", similar(0.75), m=0.007, u=0.01),
    Level("same first letter", SAME_START, m=0.0007, u=0.05, by_frequency=False),
)
NICKNAME = Level("a nickname", "contains({l.nicknames}, ' ' || {r} || ' ')", m=0.05, u=0.002)
CONTRACTION = Level(
    "a contraction",  # Wm, Chas, Mhd
    f"{SAME_START} and right({{l}}, 1) = right({{r}}, 1) "
    "and least(length({l}), length({r})) <= 4 "
    "and levenshtein({l}, {r}) = abs(length({l}) - length({r}))",
    m=0.005,
    u=0.0003,
)
# Twins are often named alike, yet neither name is a slip for the other.
BOTH_KNOWN = (
    "{l.nicknames} is not null and {r.nicknames} is not null "
    "and ({l.sound} != {r.sound} or right({l}, 1) != right({r}, 1))"
)
OTHER_ENDING = (
    "left({l}, 3) = left({r}, 3) and not starts_with({l}, {r}) and not starts_with({r}, {l}) "
    "and {l.sound} != {r.sound} and levenshtein({l}, {r}) > 2"
)
OTHER_NAME = Level(
    "another name, spelt alike",
    f"{similar(0.75)} and ({BOTH_KNOWN} or {OTHER_ENDING})",
    m=0.002,
    u=0.01,
    by_frequency=False,
    min_u=0.01,
    max_m=0.003,
)

FAMILY_NAME = Kind(
    Role.FAMILY_NAME,
    m_different=0.04,
    u_equal=0.001,
    max_m_different=0.15,
    levels=SPELLINGS,
    derived={"sound": each(jellyfish.metaphone), "start": characters(0, 3), "end": characters(-3)},
    keys=("sound", "start", "end"),
)
GIVEN_NAME = changed(
    FAMILY_NAME,
    role=Role.GIVEN_NAME,
    m_different=0.01,
    u_equal=0.005,
    max_m_different=0.1,
    levels=(*SPELLINGS[:3], NICKNAME, OTHER_NAME, SPELLINGS[3], CONTRACTION, *SPELLINGS[4:]),
    derived={**FAMILY_NAME.derived, "nicknames": each(lambda name: _nicknames().get(name))},
)
MIDDLE_NAME = Kind(
    Role.GIVEN_NAME,
    m_different=0.04,
    u_equal=0.04,
    max_m_different=0.1,
    levels=(
        Level("an initial", f"{INITIAL} and {SAME_START}", m=0.15, u=0.02),
        Level("similar", f"{similar(0.85)} or {contained()}", m=0.05, u=0.003),
    ),
)
SUFFIX = Kind(Role.GENERATION, m_different=0.002, u_equal=0.4)
GENDER = Kind(Role.GENDER, m_different=0.015, u_equal=0.5)


def with_swaps(kind: Kind) -> Kind:
    """The kind for a first or last name whose record has the other one too, as `{l.other}`."""
    crossed = ("{l}", "{r.other}"), ("{l.other}", "{r}")
    # Every level that reads the other name needs one of these: `splink_sql` counts on it.
    one, other = (f"{left} = {right}" for left, right in crossed)
    near_one, near_other = (similar(0.85, left, right) for left, right in crossed)
    swapped = Level(
        "swapped with the other name",
        f"({one} and {near_other}) or ({other} and {near_one})",
        m=0.01,
        u=0.0001,
        by_frequency=False,
        # Both names report the one swap, so each may claim only about half of its weight.
        min_u=0.0001,
    )
    # Only where the record has no other name, so that this is the one field to count it.
    lone = f"({one} and {{l.other}} is null) or ({other} and {{r.other}} is null)"
    misplaced = Level("in the other name's place", lone, m=0.003, u=0.0001)
    *close, loose, loosest = kind.levels
    return changed(kind, levels=(swapped, *close, misplaced, loose, loosest))
