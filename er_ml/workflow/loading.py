"""Reading workflow and thresholds files."""

import json
from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from er_ml.errors import InputError
from er_ml.workflow.matching import Thresholds
from er_ml.workflow.section import Section, describe
from er_ml.workflow.splink_settings import own_levels
from er_ml.workflow.workflow import Workflow

MAX_PIECES = 500_000


def load_workflow(path: str | Path) -> Workflow:
    """Read and validate a workflow file. One InputError lists every fault by its key."""
    path = Path(path)
    return parse_workflow(read_yaml(path), folder=path.parent, origin=str(path))


def parse_workflow(
    settings: Mapping[str, Any], *, folder: Path = Path(), origin: str = "the workflow"
) -> Workflow:
    """Validate the contents of a workflow file, whose paths are relative to `folder`."""
    thresholds = settings.get("thresholds")
    if thresholds and isinstance(thresholds, str | Path):
        try:
            settings = {**settings, "thresholds": load_thresholds(folder / thresholds)}
        except InputError as error:
            raise InputError(f"{origin}, thresholds: {error}") from None
    settings = _with_splink_levels(_with_own_types(settings, origin), folder, origin)
    return validated(Workflow, settings, origin=origin, folder=folder)


def _with_own_types(settings: Mapping[str, Any], origin: str) -> Mapping[str, Any]:
    types, attributes = settings.get("types"), settings.get("attributes")
    if not types or not isinstance(attributes, Mapping):
        return settings
    if not isinstance(types, Mapping) or not all(isinstance(t, Mapping) for t in types.values()):
        raise InputError(f"{origin}, types: each needs keys, such as `PLATE: {{type: STRING}}`")
    written_out = {}
    for name, attribute in attributes.items():
        keys = _keys_of(attribute)
        own = types.get(str(keys.get("type")))
        written_out[name] = attribute if own is None else {**own, **keys, "type": own.get("type")}
    return _without(settings, "types") | {"attributes": written_out}


def _with_splink_levels(
    settings: Mapping[str, Any], folder: Path, origin: str
) -> Mapping[str, Any]:
    matching, attributes = settings.get("matching"), settings.get("attributes")
    if not (isinstance(matching, Mapping) and isinstance(attributes, Mapping)):
        return settings
    if not (given := matching.get("splink_settings")):
        return settings
    try:
        levels = own_levels(given, folder, list(map(str, attributes)))
    except ValueError as error:
        raise InputError(f"{origin}, matching.splink_settings: {error}") from None
    changed = {name: _keys_of(attributes[name]) | keys for name, keys in levels.items()}
    matching = _without(matching, "splink_settings")
    return {**settings, "attributes": {**attributes, **changed}, "matching": matching}


def _keys_of(attribute: object) -> dict[str, Any]:
    return dict(attribute) if isinstance(attribute, Mapping | Section) else {"type": attribute}


def _without(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != key}


def load_thresholds(path: str | Path) -> Thresholds:
    """Read a file with the keys `auto` and `review`."""
    return validated(Thresholds, read_yaml(Path(path)), origin=str(path))


def validated[S: Section](
    kind: type[S], settings: Mapping[str, Any], *, origin: str, folder: Path = Path()
) -> S:
    """Settings of the given kind, or an InputError with one line for each fault."""
    try:
        return kind.model_validate(dict(settings), context={"folder": folder})
    except ValidationError as error:
        lines = [f"{'.'.join(map(str, e['loc']))}: {describe(e)}" for e in error.errors()]
        listed = "\n".join(lines).replace("\n", "\n  ")
        raise InputError(f"{origin} is not valid:\n  {listed}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """Every scalar stays text until a setting's type reads it, so `NO`, `on` and `007` survive."""
    try:
        content = deepcopy(_parsed(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    # The parser reports a wrong version or escape with Python's own errors.
    except (YAMLError, RecursionError, AssertionError, OverflowError, ValueError) as error:
        problem = str(error).replace('in "<byte string>", ', "at ")
        raise InputError(f"{path} is not valid YAML: {problem}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold keys and values, such as `name: customers`")
    return content


@lru_cache(maxsize=32)
def _parsed(text: bytes) -> Any:
    """A server opens the same file for every request."""
    content = YAML(typ="base", pure=True).load(text)
    # Aliases of aliases can make ten lines stand for a billion values.
    if next(islice(json.JSONEncoder(skipkeys=True).iterencode(content), MAX_PIECES, None), None):
        raise ValueError("it is too large once its aliases are written out")
    return content
