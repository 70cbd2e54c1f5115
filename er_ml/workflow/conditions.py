"""The language of rule conditions, such as `Exact(a) OR Fuzzy(b, 0.85) AND Differs(c)`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, islice, product
from typing import Literal

from lark import Lark, Token, Tree, UnexpectedInput

MAX_NESTING = 20
MAX_ALTERNATIVES = 256

GRAMMAR = r"""
    ?any: all (_OR all)*
    ?all: test (_AND test)*
    ?test: "exact"i "(" _name ")" -> exact
         | "differs"i "(" _name ")" -> differs
         | "fuzzy"i "(" _name "," NUMBER ")" -> fuzzy
         | "(" any ")"
    _name: BARE | QUOTED
    _OR: /or\b/i
    _AND: /and\b/i
    BARE: /[^\s(),"]([^(),"]*[^\s(),"])?/
    QUOTED: /"[^"]+"/
    %import common (NUMBER, WS)
    %ignore WS
"""


@dataclass(frozen=True)
class Check:
    """One comparison of an attribute or match key between two records."""

    kind: Literal["exact", "differs", "fuzzy"]
    name: str
    similarity: float = 1.0


@dataclass(frozen=True)
class AllOf:
    parts: frozenset[Condition]


@dataclass(frozen=True)
class AnyOf:
    parts: frozenset[Condition]


Condition = Check | AllOf | AnyOf


def checks(condition: Condition) -> Iterator[Check]:
    """Every comparison in a condition."""
    if isinstance(condition, Check):
        yield condition
    else:
        for part in condition.parts:
            yield from checks(part)


def alternatives(condition: Condition) -> list[list[Check]]:
    """The condition multiplied out: it holds if all the checks of any one list do."""
    if isinstance(condition, Check):
        return [[condition]]
    # Sets have no fixed order, and the order of links must not change from run to run.
    parts = sorted((alternatives(part) for part in condition.parts), key=repr)
    ways = chain(*parts) if isinstance(condition, AnyOf) else (chain(*p) for p in product(*parts))
    found = [list(way) for way in islice(ways, MAX_ALTERNATIVES + 1)]
    if len(found) > MAX_ALTERNATIVES:
        raise ValueError(f"multiplies out to more than {MAX_ALTERNATIVES} alternatives")
    return found


def combine(kind: type[AllOf] | type[AnyOf], parts: list[Condition]) -> Condition:
    """Join conditions so that order, repeats and needless brackets leave no trace."""
    flat = frozenset().union(*(part.parts if isinstance(part, kind) else {part} for part in parts))
    return kind(flat) if len(flat) > 1 else next(iter(flat))


@cache
def parse_condition(text: str) -> Condition:
    """Raises ValueError with a caret under the place that cannot be read."""
    if max(accumulate((char == "(") - (char == ")") for char in text), default=0) > MAX_NESTING:
        raise ValueError(f"brackets nest more than {MAX_NESTING} deep")
    try:
        return _condition(_parser().parse(text))
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        place = len(text) if ended else error.pos_in_stream or 0
        raise ValueError(
            f"cannot be read at character {place + 1}; use Exact(a), "
            f"Fuzzy(a, 0.85), Differs(a), AND, OR and brackets\n{_pointing(text, place)}"
        ) from None


def _pointing(text: str, place: int) -> str:
    start = max(place - 60, 0)
    shown = text[start : place + 30].replace("\n", " ")
    return f"{shown}\n{' ' * (place - start)}^"


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="any", parser="lalr")


def _condition(tree: Tree[Token]) -> Condition:
    if tree.data in ("any", "all"):
        parts = [_condition(child) for child in tree.children if isinstance(child, Tree)]
        return combine(AnyOf if tree.data == "any" else AllOf, parts)
    name = str(tree.children[0]).strip('"')
    if tree.data != "fuzzy":
        return Check("exact" if tree.data == "exact" else "differs", name)
    similarity = float(str(tree.children[1]))
    if not 0 < similarity <= 1:
        raise ValueError(f"Fuzzy({name}, {similarity:g}) needs a similarity above 0, up to 1")
    return Check("fuzzy", name, similarity)
