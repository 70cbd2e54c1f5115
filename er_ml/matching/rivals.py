"""The other reasons for two records to look alike.

Two-class Fellegi-Sunter knows only matches and strangers, so it takes a household for one person.
A rival is a further class of pairs. In each field, it either agrees as a match would or is as
unalike as strangers are; so its weight follows from Splink's weights for the fields.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from er_ml.arrays import Floats
from er_ml.attributes import Field, Role

FACTORS = 4
"""Logarithms are dear, and this many likelihoods can be multiplied first without overflow."""


@dataclass(frozen=True)
class Rival:
    name: str
    ratio: float
    """How many such pairs there are for each match."""
    shares: tuple[float, ...]
    """For each field, how often such a pair agrees as a match would."""
    needs: int | None = None
    """The field in which it must be seen to differ."""

    def log_ratio(self, weights: Floats, likelihoods: Floats) -> Floats:
        """Log of its likelihood over the strangers', times its ratio to the matches."""
        total = np.full(weights.shape[1], np.log(self.ratio), np.float32)
        shared = [index for index, share in enumerate(self.shares) if share]
        for start in range(0, len(shared), FACTORS):
            product = np.ones_like(total)
            for index in shared[start : start + FACTORS]:
                product *= 1 - self.shares[index] + self.shares[index] * likelihoods[index]
            total += np.log(product)
        if self.needs is not None:
            total[weights[self.needs] >= 0] = -np.inf
        return total


@dataclass(frozen=True)
class Expected:
    """A rival as it is before any data is seen, and how far the data may move it."""

    rival: Rival
    min_ratio: float
    share_limits: list[tuple[float, float]]


PLACE = {Role.STREET: 0.95, Role.AREA: 0.98, Role.DETAIL: 0.1, Role.NATURE: 0.5}
HOME = PLACE | {Role.UNIT: 0.95, Role.PHONE: 0.6, Role.EMAIL: 0.1, Role.DEVICE: 0.6}
FAMILY = HOME | {Role.FAMILY_NAME: 0.98, Role.DETAIL: 0.3, Role.NATURE: 0.98}
NAME = {Role.GIVEN_NAME: 0.95, Role.FAMILY_NAME: 0.98, Role.GENDER: 0.98, Role.NATURE: 0.98}
COMMUNITY = {Role.GIVEN_NAME: 0.01, Role.FAMILY_NAME: 0.01, Role.DETAIL: 0.3}
CHAIN = {Role.ORGANISATION: 0.95, Role.NATURE: 0.98, Role.AREA: 0.3, Role.DETAIL: 0.7}

Classes = dict[str, tuple[float, dict[Role, float]]]
PEOPLE: Classes = {
    "relative": (1.0, FAMILY),
    "twin": (0.02, FAMILY | {Role.BIRTH: 0.98}),
    "junior": (0.03, FAMILY | NAME),
    "flatmate": (0.3, HOME | {Role.PHONE: 0.2, Role.EMAIL: 0.03, Role.ORGANISATION: 0.3}),
    "namesake": (0.1, NAME | {Role.AREA: 0.05, Role.DETAIL: 0.1}),
    # These take up what independent fields cannot explain, which would otherwise pass for matches.
    "same birthday": (1.0, COMMUNITY | {Role.BIRTH: 0.98}),
    "same given name": (1.0, {Role.GIVEN_NAME: 0.9, Role.GENDER: 0.98, Role.DETAIL: 0.3}),
    "same family name": (1.0, COMMUNITY | {Role.FAMILY_NAME: 0.98, Role.AREA: 0.3}),
    "compatriot": (
        2.0,
        {
            Role.GIVEN_NAME: 0.05,
            Role.FAMILY_NAME: 0.05,
            Role.DETAIL: 0.7,
            Role.GENDER: 0.5,
            Role.AREA: 0.1,
        },
    ),
}
ORGANISATIONS: Classes = {
    "co-tenant": (0.5, HOME | {Role.UNIT: 0.3, Role.PHONE: 0.1, Role.EMAIL: 0.03}),
    "branch": (0.5, CHAIN | {Role.PHONE: 0.1, Role.EMAIL: 0.1, Role.IDENTIFIER: 0.05}),
}
ANYONE: Classes = {"local": (2.0, {Role.AREA: 0.9})}
# No pair can show whether it is two branches or one that moved, so the data is not asked.
MIN_RATIOS = {"branch": 0.5, "co-tenant": 0.02}
MIN_RATIO = 0.001
RARE_RELATIVES = 0.5
IDENTITY = (Role.GIVEN_NAME, Role.FAMILY_NAME, Role.BIRTH, Role.IDENTIFIER, Role.ORGANISATION)


def expected_rivals(fields: Sequence[Field]) -> list[Expected]:
    """The rivals that such fields call for."""
    roles = [field.kind.role if field.filled else None for field in fields]
    present = {role for role in roles if role}
    of_people = present & {Role.GIVEN_NAME, Role.FAMILY_NAME, Role.BIRTH}
    classes = ANYONE | (PEOPLE if of_people else {})
    classes |= ORGANISATIONS if Role.ORGANISATION in present else {}

    def expect(name: str, ratio: float, by_role: dict[Role, float], needs: int | None) -> Expected:
        shares = tuple(by_role.get(role, 0.0) if role else 0.0 for role in roles)
        limits = list(map(_limits, shares, roles, strict=True))
        return Expected(Rival(name, ratio, shares, needs), MIN_RATIOS.get(name, MIN_RATIO), limits)

    expected = [
        expect(name, ratio, by_role, None)
        for name, (ratio, by_role) in classes.items()
        # A name alone never settles who someone is, even if there is nothing else to go on.
        if _can_be_told(by_role, present) or (name == "namesake" and Role.BIRTH not in present)
    ]
    if not of_people and Role.ORGANISATION not in present and Role.UNIT in present:
        expected.append(expect("next flat", 5.0, PLACE, roles.index(Role.UNIT)))
    return expected


def believable(counts: dict[str, float]) -> list[float]:
    """No pair can show whether it is twins or a match with a wrong name. But where there are twins
    and juniors, there are many more plain relatives."""
    most = counts.get("relative", np.inf) * RARE_RELATIVES
    return [min(n, most) if name in ("twin", "junior") else n for name, n in counts.items()]


def _can_be_told(shares: dict[Role, float], present: set[Role]) -> bool:
    """With no field to tell it from a match, or from a stranger, a rival would only blur them."""
    alike = {role for role in present if shares.get(role, 0) > 0.5} - {Role.GENDER, Role.NATURE}
    unlike = {role for role in present if shares.get(role, 0) < 0.5}
    at_home = present & {Role.STREET, Role.PHONE, Role.EMAIL, Role.AREA, Role.DEVICE}
    return bool(alike and unlike and (at_home or Role.STREET not in shares))


def _limits(share: float, role: Role | None) -> tuple[float, float]:
    """What a rival always or seldom shares defines it. Left free, it could become the matches."""
    if share >= 0.9:
        return 0.9, 0.999
    return 0.0001, 0.1 if role in IDENTITY else 0.99
