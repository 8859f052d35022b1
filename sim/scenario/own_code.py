"""The user's own Python file, which a scenario names as `kind: file.py:Class`. It is code, and it runs as such."""

from __future__ import annotations

import hashlib
import inspect
import linecache
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast, get_type_hints

from pydantic import ValidationInfo, create_model

from sim.errors import InputError, suggestion
from sim.links import LINK_MODELS
from sim.links.model import LinkModel
from sim.registry import Registry
from sim.section import InputFile, Section, locate, refuse
from sim.worlds.spec import ControllerSpec, WorldSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World

Base = TypeVar("Base", bound=Section)

SOURCES: dict[str, tuple[str, bytes]] = {}
"""The path and text of each file that has been run, by the name of its module. Actors are sent these."""


def validate(registry: Registry[Base], base: type[Base], values: Any, info: ValidationInfo) -> Any:
    """A section of one of the registry's kinds, or of the user's `file.py:Class`, which must derive from `base`."""
    keys = {"kind": values} if isinstance(values, str) else values
    if not isinstance(keys, dict) or ".py:" not in str(keys.get("kind")):
        return registry.validate(values, info)
    file, _, name = str(keys["kind"]).rpartition(":")
    try:
        path = locate(Path(file), info)
        section = _section_in(path, name, base)
    except ValueError as error:
        refuse("kind", str(error))
    return section.model_validate(keys | {"kind": f"{path}:{name}"}, context=info.context)


def validate_link_model(values: Any, info: ValidationInfo) -> Any:
    return validate(LINK_MODELS, LinkModel, values, info)


def _section_in(path: Path, name: str, base: type[Base]) -> type[Base]:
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
        base = OwnProgramSpec
    elif "sim.worlds.world.World" in ancestors:
        base = OwnWorldSpec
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


class OwnProgramSpec(ControllerSpec):
    """The section of a user's `Program` class, `made`. Its keys are the constructor's, and trained `weights`."""

    weights: InputFile | None = None

    trainable: ClassVar = True
    made: ClassVar[Any]
    arguments: ClassVar[tuple[str, ...]]
    wants_world: ClassVar[bool]

    def build(self, world: World) -> Program:
        import torch

        from gnn.weights import load_parameters
        from gnn.weights_file import WeightsError

        arguments = {name: getattr(self, name) for name in self.arguments}
        if self.wants_world:
            arguments["world"] = world
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # so that untrained parameters are the same in every run
            program: Program = self.made(**arguments)
        if self.weights is not None:
            try:
                load_parameters(self.weights, program, world.kind)
            except WeightsError as error:
                raise InputError(str(error)) from None
        return program

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        from gnn.weights import save_parameters

        save_parameters(path, program, world.kind, {"recipe": recipe})
        return self.model_copy(update={"weights": Path(path.name)})


class OwnWorldSpec(WorldSpec):
    """The section of a user's `World` class, `made`. Its keys are the constructor's `arguments`."""

    made: ClassVar[Any]
    arguments: ClassVar[tuple[str, ...]]
    wants_world: ClassVar[bool]

    def build(self, seed: int, episodes: int, inputs: int | None) -> World:
        world: World = self.made(**{name: getattr(self, name) for name in self.arguments})
        world.kind = getattr(world, "kind", self.name)
        for needed in ("nodes", "steps", "sensors"):
            if not hasattr(world, needed):
                raise InputError(f"{self.name} must set '{needed}'")
        if (world.graph is None) == (world.motion is None):
            raise InputError(f"{self.name} must set either 'graph' or 'motion'")
        return world
