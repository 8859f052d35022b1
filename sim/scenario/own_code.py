"""Validates a section that may be the user's own code: `file.py:Class`, or a class or an instance from Python."""

import inspect
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationInfo

from gnn.pyg.errors import INSTALL
from sim import own_modules
from sim.errors import InputError, in_own_code, is_user_code, suggestion
from sim.links import LINK_MODELS
from sim.links.model import LinkModel
from sim.registry import Registry
from sim.scenario.controllers import CONTROLLERS
from sim.scenario.own_sections import OwnControllerSpec, OwnSection, OwnWorldSpec, OwnWorldWithExpertSpec
from sim.scenario.pyg_section import PygSpec
from sim.scenario.python_values import FROM_PYTHON, Snapshot, copied, is_instance, is_pyg_model, kind_of
from sim.section import Kinded, locate, refuse
from sim.torch_state import own_torch_state
from sim.worlds import WORLDS
from sim.worlds.spec import ControllerSpec, WorldSpec


@dataclass(frozen=True)
class Place:
    """Describes a place in a scenario that takes the user's own code."""

    registry: Registry[Any]  # the bundled kinds
    section: type[Kinded]  # the base class of its sections
    base: str  # `module:Class`, which the user's class derives from; importing it may import torch

    @property
    def expected(self) -> str:
        """Says what may stand here, for error messages."""
        base = self.base.replace(":", ".")
        return f"a {self.registry.what} is a bundled name, file.py:Class, or a subclass of {base} or an instance of one"


def validate_world(values: Any, info: ValidationInfo) -> Any:
    """Checks the `world` section."""
    return _validate(Place(WORLDS, WorldSpec, "sim.worlds.world:World"), values, info)


def validate_controller(values: Any, world: WorldSpec, info: ValidationInfo) -> Any:
    """Checks the `controller` section, which may also name one of the world's own controllers."""
    place = Place(CONTROLLERS | world.controllers, ControllerSpec, "agents.program:Program")
    return _validate(place, values, info).within(world)


def validate_link_model(values: Any, info: ValidationInfo) -> Any:
    """Checks one entry of `links`."""
    return _validate(Place(LINK_MODELS, LinkModel, "sim.links.model:LinkModel"), values, info)


def _validate(place: Place, values: Any, info: ValidationInfo) -> Any:
    try:
        if isinstance(values, place.section):
            return _named(values, place)
        keys = values if isinstance(values, dict) else {"kind": values}
        kind = keys.get("kind")
        if isinstance(kind, str | Path) and ".py:" in str(kind):
            return _from_file(place, keys, info)
        if isinstance(kind, str) and kind.startswith(FROM_PYTHON):
            _ask_for_the_object(kind.removeprefix(FROM_PYTHON), info)
        if isinstance(kind, str | None):
            return place.registry.validate(values, info)
        return _from_python(place, kind, keys, info)
    except InputError as error:
        refuse("kind", str(error))


def _ask_for_the_object(name: str, info: ValidationInfo) -> None:
    key = f"{info.field_name}.kind" if info.field_name in ("world", "controller") else "links.N.kind"  # at any place
    raise InputError(
        f"{name} was given from Python, and a file holds only its name; "
        f"give the class or the instance again, as in sim.load(path, {{'{key}': {name}}})"
    )


def _named(section: Kinded, place: Place) -> Kinded:
    """Gives a section that was made in Python, such as `Loss(p=0.3)`, the `kind` of its class."""
    kind = kind_of(section, place.registry)
    if section.kind == kind or section._own_module or (section.kind and not is_user_code(section)):
        return section
    _make_portable(type(section))
    return copied(section).model_copy(update={"kind": kind})


def _from_file(place: Place, keys: dict[str, Any], info: ValidationInfo) -> Kinded:
    file, _, name = str(keys["kind"]).rpartition(":")
    try:
        path = locate(Path(file), info)
    except ValueError as error:
        raise InputError(str(error)) from None
    try:
        with own_torch_state():  # so that a model which the file makes starts with the same weights in every run
            module = own_modules.load_file(path)
    except Exception as error:
        lacks_pyg = isinstance(error, ModuleNotFoundError) and error.name == "torch_geometric"
        reason = in_own_code(error) or f"{path}: {type(error).__name__}: {error}"
        raise InputError(f"{reason}; {INSTALL}" if lacks_pyg else reason) from error
    members = vars(module)
    if name not in members:
        own = [key for key, value in members.items() if is_pyg_model(value) or _is_defined_by_user(value)]
        raise InputError(f"{path} has no class '{name}'; {suggestion(name, own)}")
    keys = keys | {"kind": f"{path}:{name}"}
    if place.section is ControllerSpec and inspect.isfunction(members[name]):
        section: Kinded = PygSpec.of(members[name], keys, info)
    else:
        section = _section(place, members[name], keys, info)
    section._own_module = module.__name__
    return section


def _is_defined_by_user(value: Any) -> bool:
    return (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ in own_modules.SOURCES


def _from_python(place: Place, given: Any, keys: dict[str, Any], info: ValidationInfo) -> Any:
    if isinstance(given, place.section):  # further keys replace the instance's own
        stated = _named(given, place).stated()
        return _validate(place, stated | keys | {"kind": stated["kind"]}, info)
    return _section(place, given, keys | {"kind": kind_of(given, place.registry)}, info)


def _section(place: Place, given: Any, keys: dict[str, Any], info: ValidationInfo) -> Kinded:
    """Makes the section for a class, an instance or the Snapshot of one."""
    original = given.instance if isinstance(given, Snapshot) else given
    own_class = original if isinstance(original, type) else type(original)
    if issubclass(own_class, place.section):
        section = own_class.model_validate(keys, context=info.context)
        _make_portable(own_class)
        return section
    base = pkgutil.resolve_name(place.base)
    is_model = place.section is ControllerSpec and is_pyg_model(original)
    if not is_model and not issubclass(own_class, base):
        raise _wrong_class(place, original)
    if not isinstance(given, type | Snapshot):
        given = Snapshot(copied(given))
    wrapper: type[OwnSection] = PygSpec if is_model else OwnControllerSpec
    if place.section is WorldSpec:
        has_expert = getattr(own_class, "expert", None) is not getattr(base, "expert", None)
        wrapper = OwnWorldWithExpertSpec if has_expert else OwnWorldSpec
    return wrapper.of(given, keys, info)


def _wrong_class(place: Place, given: Any) -> InputError:
    if isinstance(given, type):
        return InputError(f"{given.__name__} is not the right kind of class for this place; {place.expected}")
    may_be_layers = place.section is ControllerSpec and (
        type(given) is list or is_instance(given, "torch.nn", "Module")
    )
    advice = "; for PyTorch Geometric layers, give gnn.from_pyg(layers)" if may_be_layers else ""
    return InputError(f"{place.expected}, not an object of the class {type(given).__name__}{advice}")


def _make_portable(section: type[Kinded]) -> None:
    """Lets a section's class that was defined in a function be sent to an actor.

    Pydantic keeps all of that function's variables until it has read the annotations, and they would be sent too.
    """
    for ancestor in section.__mro__:
        if issubclass(ancestor, BaseModel) and "<locals>" in ancestor.__qualname__:
            ancestor.model_rebuild(raise_errors=False, _parent_namespace_depth=0)
            ancestor.__pydantic_parent_namespace__ = None
