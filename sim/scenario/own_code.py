"""The user's own Python file, which a scenario names as `kind: file.py:Class`. It is code, and it runs as such."""

import hashlib
import inspect
import linecache
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import create_model

from sim.errors import suggestion
from sim.section import Section

Base = TypeVar("Base", bound=Section)

SOURCES: dict[str, tuple[str, bytes]] = {}
"""The path and text of each file that has been run, by the name of its module. Actors are sent these."""


def section(path: Path, name: str, base: type[Base]) -> type[Base]:
    """The section for the class `name` in a file. Raises ValueError."""
    text = path.read_bytes()
    try:
        module = install(f"own_{hashlib.sha256(bytes(path) + text).hexdigest()[:16]}", str(path), text)
    except Exception as error:
        raise ValueError(describe(error) or f"{path}: {type(error).__name__}: {error}") from error
    own = {key: value for key, value in vars(module).items() if _defined_in(module, value)}
    if name not in own:
        raise ValueError(f"{path} has no class '{name}'; {suggestion(name, own)}")
    found = getattr(module, f"{name}_section", own[name])
    if not issubclass(found, base):
        raise ValueError(f"{name} is not the right kind of class for this place in the scenario")
    return found


def install(name: str, path: str, text: bytes) -> ModuleType:
    """Run a file as the module `name`, once."""
    if name not in SOURCES:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        linecache.cache[path] = (len(text), None, text.decode(errors="replace").splitlines(True), path)
        exec(compile(text, path, "exec"), vars(module))
        for plain in [value for value in vars(module).values() if _defined_in(module, value)]:
            if (wrapper := _section_for(plain)) is not None:
                setattr(module, wrapper.__name__, wrapper)
        SOURCES[name] = (path, text)
    return sys.modules[name]


def describe(error: BaseException) -> str | None:
    """The error, with the last line of the user's own code that it passed through; None if it passed through none."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for frame, summary in reversed(list(zip(frames, traceback.extract_tb(error.__traceback__), strict=True))):
        if frame.f_globals.get("__name__", "").startswith("own_"):
            return f"{summary.filename}, line {summary.lineno}: {type(error).__name__}: {error}"
    return None


def _defined_in(module: ModuleType, value: Any) -> bool:
    return inspect.isclass(value) and value.__module__ == module.__name__


def _section_for(plain: type) -> type[Section] | None:
    """A `Program` or a `World` gets a section whose keys are its constructor's arguments."""
    ancestors = {f"{ancestor.__module__}.{ancestor.__name__}" for ancestor in plain.__mro__}
    base: Any
    if "agents.program.Program" in ancestors:
        from sim.controllers.own import OwnProgramSpec as base
    elif "sim.worlds.world.World" in ancestors:
        from sim.worlds.own import OwnWorldSpec as base
    else:
        return None
    constructor: Any = inspect.getattr_static(plain, "__init__")
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    named = [
        parameter for parameter in parameters if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    hints = get_type_hints(constructor, include_extras=True) if named else {}
    fields: dict[str, Any] = {}
    for parameter in named:
        required = parameter.default is parameter.empty
        guess = float if required or parameter.default is None else type(parameter.default)
        fields[parameter.name] = (hints.get(parameter.name, guess), ... if required else parameter.default)
    wants_world = fields.pop("world", None) is not None
    wrapper = create_model(f"{plain.__name__}_section", __base__=base, __module__=plain.__module__, **fields)
    for name, value in {"made": plain, "arguments": tuple(fields), "wants_world": wants_world}.items():
        setattr(wrapper, name, value)
    return cast(type[Section], wrapper)
