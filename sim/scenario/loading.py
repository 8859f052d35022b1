"""Loads a checked scenario from a bundled name, a file or a mapping, and applies overrides to it."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sim.errors import InputError, suggestion
from sim.scenario import bundled, yaml_text
from sim.scenario.python_values import Snapshot, is_controller_or_world
from sim.scenario.schema import Scenario
from sim.section import Section

MAX_BYTES = 200_000_000

Model = TypeVar("Model", bound=BaseModel)


def load(source: str | Path | Mapping[str, Any] | Scenario, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Loads a scenario from a YAML file, a bundled name, a mapping or another scenario.

    `overrides` maps dotted keys, such as `links.0.p`, to the values that replace what stood there.
    """
    overrides = overrides or {}
    folder = Path.cwd()
    if isinstance(source, Scenario):
        path = source.source
        folder = source._folder
        values = source.stated()
    elif isinstance(source, Mapping):
        path = Path("scenario")
        values = dict(source)
    else:
        path = _file(source)
        folder = path.resolve().parent
        values = _read(path)
    for key, value in overrides.items():
        values = _replaced(values, key.split("."), value, key)
    typed = {Path(text) for text in _texts(list(overrides.values()))}

    def find(name: Path) -> Path:
        """An input is beside the scenario. One that an override names may be in the working folder instead."""
        elsewhere = name in typed and not (folder / name).exists()
        return (name if elsewhere else folder / name).resolve()

    scenario = validated(Scenario, values, path, find)
    scenario._source = path
    scenario._folder = folder
    return scenario


def validated(section: type[Model], values: Any, source: Path, find: Callable[[Path], Path] = Path.resolve) -> Model:
    """Checks a section, or raises an InputError that names the source and each wrong key. `find` locates inputs."""
    try:
        return section.model_validate(values, context={"find": find})
    except ValidationError as invalid:
        raise InputError("\n".join(f"{source}: {_explain(error)}" for error in invalid.errors()[:10])) from None


def _file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    examples = bundled.examples()
    if str(name) in examples:
        return examples[str(name)]
    nearby = [str(file) for file in path.parent.glob("*.y*ml")]
    raise InputError(f"{name}: no such file or bundled scenario; {suggestion(str(name), [*examples, *nearby])}")


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a scenario may have at most {MAX_BYTES:,} bytes")
    try:
        values = yaml_text.parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: a scenario is a mapping of keys, such as 'world' and 'controller'")
    return values


def _replaced(values: Any, path: list[str], value: Any, key: str) -> Any:
    """Gives a copy of `values` with `value` at `path`. One past the end of a list appends to it."""
    if not path:
        return value
    here, rest = path[0], path[1:]
    if isinstance(values, Section):
        values = values.stated()
    elif isinstance(values, str | type | Snapshot) or is_controller_or_world(values):
        values = {"kind": values}  # it was the short form of a section, such as `controller: expert`
    if isinstance(values, list | tuple) or (values is None and here.isdecimal()):
        items = list(values or [])
        if not here.isdecimal() or int(here) > len(items):
            raise InputError(f"{key}: '{here}' is no place in a list of {len(items)}; they count from 0")
        place = int(here)
        items[place : place + 1] = [_replaced(items[place] if place < len(items) else None, rest, value, key)]
        return items
    if not isinstance(values, Mapping | None):
        raise InputError(f"{key}: there is nothing below {values!r:.40} to set")
    return {**(values or {}), here: _replaced((values or {}).get(here), rest, value, key)}


def value_at(scenario: Scenario, key: str) -> Any:
    """Gives the value of a dotted key that the scenario has, as it was read."""
    value: Any = scenario
    for part in key.split("."):
        value = value.stated() if isinstance(value, Section) else value
        value = value[int(part)] if isinstance(value, list | tuple) else value[part]
    return value


def _texts(value: Any) -> list[str]:
    """Lists whatever in a value may name a file."""
    if isinstance(value, Mapping):
        return _texts(list(value.values()))
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [named_file(str(value))] if isinstance(value, str | Path) else []


def named_file(text: str) -> str:
    """Gives the file of a `file.py:Class`, and any other text as it is."""
    return re.sub(r"(?<=\.py):\w+$", "", text)


def _explain(error: ErrorDetails) -> str:
    """Words one of pydantic's errors as the key and the reason."""
    key = ".".join(map(str, error["loc"]))
    given = error["input"]
    match error["type"]:
        case "refused":
            reason = error["msg"]
        case "value_error":
            reason = str(error["ctx"]["error"])
        case "missing":
            reason = "missing"
        case "literal_error":
            valid = re.findall(r"'([^']+)'", error["ctx"]["expected"])
            reason = f"{given!r:.60} is not valid; {suggestion(str(given), valid)}"
        case "model_type" | "dict_type":
            reason = f"should be a mapping of keys, not {given!r:.60}"
        case _:
            reason = f"{error['msg'].removeprefix('Input ').split(', unable')[0]}, not {given!r:.60}"
    return f"{key}: {reason}" if key else reason
