"""What a `Project` returns: plain data, in which hidden and hashed fields are already applied."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any

lazy import pandas as pd

from er_ml.errors import InputError


@dataclass(frozen=True)
class Page[T]:
    items: list[T]
    total: int
    """How many there are on all pages."""

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> T:
        return self.items[index]

    def to_frame(self) -> pd.DataFrame:
        rows: list[Any] = self.items
        return pd.DataFrame([asdict(row) if is_dataclass(type(row)) else row for row in rows])


def check_page(offset: int, limit: int) -> None:
    if not (0 <= offset < 2**40 and 0 <= limit < 2**40):
        raise InputError(f"offset and limit should be counts, not {offset} and {limit}")


@dataclass(frozen=True)
class Record:
    label: str
    """SOURCE/ID, which is how decisions name a record."""
    source: str
    record_id: str
    values: dict[str, Any]


@dataclass(frozen=True)
class Link:
    left: str
    right: str
    probability: float
    rule: str | None
    """None if the model made the link."""


@dataclass(frozen=True)
class Origin:
    """Where a golden value came from."""

    record: str | None
    """None for a pin, a sum or a list."""
    strategy: str
    conflict: bool


@dataclass(frozen=True)
class Entity:
    id: str
    status: str
    """published, pending, invalid, conflict or retired. A retired one has only `successors`."""
    successors: list[str] = field(default_factory=list)
    reason: str | None = None
    confidence: float | None = None
    values: dict[str, Any] = field(default_factory=dict)
    lineage: dict[str, Origin] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    version: str = ""
    """Pass it in a decision's `seen` to be told if someone else got there first."""


@dataclass(frozen=True)
class Member:
    """An entity as one side of a task."""

    id: str
    records: list[Record]
    version: str


@dataclass(frozen=True)
class Task:
    id: str
    probability: float
    entities: list[Member]
    pairs: list[Link]
    merged: dict[str, Any]
    """The golden record that answering `same` would give."""

    @property
    def seen(self) -> list[str]:
        return [entity.version for entity in self.entities]


@dataclass(frozen=True)
class QueuedTask:
    id: str
    records: int
    entities: int
    probability: float
    rules: list[str]


@dataclass(frozen=True)
class Decision:
    id: int
    action: str
    status: str
    """pending, approved (in force), rejected, undone, overridden or superseded."""
    groups: list[list[str]]
    """Records in different groups are different."""
    entities: list[str]
    """The entities that hold those records now."""
    user: str
    at: str
    comment: str | None
    overridable: bool
    stale: bool
    """Whether its records have changed since they were judged."""
    task: str | None
    field: str | None
    value: str | None
    reviewer: str | None
    reviewed_at: str | None
