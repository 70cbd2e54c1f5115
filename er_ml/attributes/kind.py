"""What a family of types declares about comparing and blocking its values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from er_ml.attributes.coded import Transform


class Role(StrEnum):
    """What a value says about its owner, which decides who else may share it."""

    GIVEN_NAME = "given_name"
    FAMILY_NAME = "family_name"
    GENERATION = "generation"
    GENDER = "gender"
    BIRTH = "birth"
    ORGANISATION = "organisation"
    NATURE = "nature"
    IDENTIFIER = "identifier"
    EMAIL = "email"
    PHONE = "phone"
    DEVICE = "device"
    UNIT = "unit"
    STREET = "street"
    AREA = "area"
    DETAIL = "detail"


@dataclass(frozen=True)
class Level:
    """One way for two unequal values to be alike."""

    label: str
    condition: str
    """DuckDB SQL over `{l}` and `{r}`, and over their derived forms as `{l.name}`."""
    m: float
    """Its share among matches, until the data shows otherwise."""
    u: float
    """Its share among strangers, until the data shows otherwise."""
    by_frequency: bool = True
    """Whether being alike in this way means less when the value is a common one."""
    min_u: float = 0.0
    """A floor for levels that mostly repeat what another field has said."""
    max_m: float = 1.0
    """A ceiling for levels that would grow until twins, or strangers, passed for matches."""


@dataclass(frozen=True)
class Kind:
    """How one kind of value is compared. Blank, equal and different levels come with every kind."""

    role: Role
    m_different: float
    """The share of matches whose values are not alike at all, until the data shows otherwise."""
    u_equal: float
    """The chance that two strangers have the same value, until the data shows otherwise."""
    max_m_different: float = 1.0
    """As a level's `max_m`."""
    levels: tuple[Level, ...] = ()
    derived: Mapping[str, Transform] = field(default_factory=dict)
    """Other forms of a value, for levels and keys to use."""
    keys: tuple[str, ...] = ()
    """The derived forms to block on, besides the value itself."""


def within_edits(edits: int, left: str = "{l}", right: str = "{r}") -> str:
    # The length test is far cheaper than the distance, and settles many pairs.
    return (
        f"abs(length({left}) - length({right})) <= {edits} "
        f"and levenshtein({left}, {right}) <= {edits}"
    )


def similar(at_least: float, left: str = "{l}", right: str = "{r}") -> str:
    return f"jaro_winkler_similarity({left}, {right}) >= {at_least}"


def contained(left: str = "{l}", right: str = "{r}") -> str:
    """One value is a run of whole words of the other."""
    return (
        f"(contains(' ' || {left} || ' ', ' ' || {right} || ' ') "
        f"or contains(' ' || {right} || ' ', ' ' || {left} || ' '))"
    )
