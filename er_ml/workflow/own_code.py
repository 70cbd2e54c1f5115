"""A researcher's own code, as the workflow names it. Nothing is imported until it is used."""

import json
import pkgutil
import re
from contextlib import suppress
from inspect import signature
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from er_ml.errors import InputError
from er_ml.workflow.section import Section


def _reference(code: object) -> str:
    if not callable(code):
        if not re.fullmatch(r"[\w.]+:[\w.]+", str(code)):
            raise ValueError(f"should be like module:function, not {code!r:.60}")
        return str(code)
    name = f"{getattr(code, '__module__', None)}:{getattr(code, '__qualname__', None)}"
    with suppress(InputError):
        if imported(name) == code:
            return name
    raise ValueError("should be a top-level function or class, which a later run can import")


Code = Annotated[str, BeforeValidator(_reference)]
"""`module:name`. From Python, the function itself will do."""


def imported(code: str) -> Any:
    try:
        return pkgutil.resolve_name(code)
    except Exception as error:
        raise InputError(f"cannot import {code}: {error}; is its folder on PYTHONPATH?") from error


class Estimator(Section):
    """How to make a scikit-learn estimator. A parameter may be another, with its own `make`."""

    make: Code
    parameters: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: Any) -> Any:
        described = _described(data)
        return described if isinstance(described, dict) else {"make": data}

    def build(self) -> Any:
        make = imported(self.make)
        parameters = {name: _built(value) for name, value in self.parameters.items()}
        try:
            return make(**parameters)
        except Exception as error:
            raise InputError(f"cannot make {self.make}: {error}") from error


def _described(value: Any) -> Any:
    """Estimators, at any depth, as the settings that make them again."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        # A default is left out, because JSON would turn a tuple among them into a list.
        defaults = {name: p.default for name, p in signature(type(value)).parameters.items()}
        given = value.get_params(deep=False).items()
        parameters = _described({n: v for n, v in given if repr(v) != repr(defaults.get(n, ...))})
        return {"make": _reference(type(value)), "parameters": parameters}
    if isinstance(value, dict):
        return {str(key): _described(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_described(part) for part in value]
    # JSON has no NaN, which is what imputers look for.
    return json.dumps(value) if isinstance(value, float) and value != value else value


def _built(value: Any) -> Any:
    if isinstance(value, dict):
        if "make" in value:
            return Estimator.model_validate(value).build()
        return {_built(key): _built(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_built(part) for part in value]
    # The workflow file keeps every scalar as text, and a parameter has no type to read it by.
    with suppress(TypeError, ValueError):
        return json.loads(value.lower() if value in ("True", "False") else value)
    return value
