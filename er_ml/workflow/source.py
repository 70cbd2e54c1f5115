"""The `sources` section: where records come from."""

import codecs
from typing import Self

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator
lazy from sqlalchemy import make_url
lazy from sqlalchemy.exc import ArgumentError

from er_ml.workflow.section import Names, RelativePath, Section


class Database(Section):
    url: str
    """A SQLAlchemy URL with no password, so that settings are always safe to log."""
    password_env: str | None = None
    """The environment variable that holds the password."""

    @field_validator("url")
    @classmethod
    def _usable_url(cls, text: str, info: ValidationInfo) -> str:
        try:
            url = make_url(text)
        except ArgumentError, ValueError:
            raise ValueError("should be like postgresql://user@host:5432/database") from None
        if url.password is not None or {"password", "pwd"} & set(map(str.lower, url.query)):
            raise ValueError(
                "holds a password; put it in an environment variable and name that in password_env"
            )
        if url.get_backend_name() == "sqlite" and url.database:
            file = TypeAdapter(RelativePath).validate_python(url.database, context=info.context)
            return f"{url.drivername}:///{file}"
        return text

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: object) -> object:
        return {"url": data} if isinstance(data, str) else data


class Source(Section):
    path: RelativePath | None = None
    """A file or a pattern. Absent when the records come from a query or a pandas frame."""
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    database: Database | None = None
    query: str | None = None
    id: str | None = None
    duplicate_free: bool = False
    columns: dict[str, Names] = Field(default_factory=dict)
    changes_only: bool = False
    """It holds only new and changed records, so one that is absent has not been deleted."""
    delete_flag: str | None = None
    """The column that marks a deleted record in a source of changes."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text in ("tab", r"\t"):
            return "\t"
        if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n\0'):
            raise ValueError(f"should be one character, such as ';', or tab, not {text!r:.60}")
        return text

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"should be like utf-8 or cp1250, not {name!r:.60}") from None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if (self.database is None) != (self.query is None):
            raise ValueError("needs both `database` and `query`, or neither")
        if self.path and self.query:
            raise ValueError("needs either `path` or `query`, and not both")
        if self.changes_only and self.id is None:
            raise ValueError("`changes_only` needs an `id`, to tell which record has changed")
        if self.delete_flag and not self.changes_only:
            raise ValueError("`delete_flag` needs `changes_only: true`")
        return self
