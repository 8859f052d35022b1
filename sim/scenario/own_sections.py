"""The sections for a user's own Program or World. Their keys are the arguments of its constructor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import ConfigDict, PrivateAttr, ValidationInfo

from sim.errors import InputError, suggestion
from sim.scenario import yaml_text
from sim.scenario.arguments import ABSENT, ConstructorArgument, constructor_arguments
from sim.scenario.controllers import trained_with, world_of_training
from sim.scenario.python_values import Snapshot, copied, names_an_object, written
from sim.section import InputFile, Kinded, refuse
from sim.torch_state import own_torch_state
from sim.worlds.spec import ControllerSpec, WorldSpec

if TYPE_CHECKING:
    from torch import nn

    from agents.program import Program
    from sim.worlds.world import World

Maker = Callable[..., Any]  # a class, or a function that makes a model from PyG


class OwnSection(Kinded):
    """Makes the user's object anew for each run: by calling its class, or by copying the instance that was given.

    The constructor's arguments are kept twice. `_arguments` has them as they are, and the extra keys of the section
    have them as files show them.
    """

    model_config = ConfigDict(extra="allow")

    _given: Maker | Snapshot = PrivateAttr()
    _arguments: dict[str, Any] = PrivateAttr(default_factory=dict)

    reserved: ClassVar[tuple[str, ...]] = ("kind",)  # the section's own keys, which never go to the constructor
    supplied: ClassVar[tuple[str, ...]] = ()  # the constructor's arguments that `build` gives, and that are no keys

    @classmethod
    def of(cls, given: Maker | Snapshot, keys: dict[str, Any], info: ValidationInfo) -> Self:
        """Checks the keys against the class's constructor. An instance is already made, and takes no arguments."""
        accepted = {} if isinstance(given, Snapshot) else cls._accepted(given)
        valid = [*cls.model_fields, *accepted]
        for key in keys:
            if key not in valid:
                why = "an instance is already made, so give its class" if isinstance(given, Snapshot) else "unknown key"
                refuse(str(key), f"{why}; {suggestion(str(key), valid)}")
        arguments = _read_arguments(accepted, keys, info)
        section = cls.model_validate(keys | written(arguments), context=info.context)
        section._given = given
        section._arguments = arguments
        return section.with_stated(keys)

    @classmethod
    def _accepted(cls, maker: Maker) -> dict[str, ConstructorArgument]:
        """Lists the constructor's arguments that keys may set."""
        arguments = constructor_arguments(maker)
        for name in cls.reserved:
            if name in arguments and arguments[name].default is ABSENT:
                refuse("kind", f"the constructor needs '{name}', which is a key of the section itself; rename it")
        return {name: argument for name, argument in arguments.items() if name not in (*cls.reserved, *cls.supplied)}

    def stated(self) -> dict[str, Any]:
        keys = super().stated()
        return keys | {name: value for name, value in self._arguments.items() if name in keys}

    def python_object(self) -> Any:
        return self._given

    def files(self) -> Iterator[Path]:
        yield from super().files()
        for value in self._arguments.values():
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Path) and item.is_file():
                    yield item

    def _make(self, **supplied: Any) -> Any:
        """Makes a new object. The constructor gets those of the `supplied` arguments that it asks for."""
        if isinstance(self._given, Snapshot):
            return copied(self._given.instance)
        asked = constructor_arguments(self._given)
        arguments = {name: copied(value) for name, value in self._arguments.items()}
        arguments |= {name: value for name, value in supplied.items() if name in asked}
        with own_torch_state():
            return self._given(**arguments)


def _read_arguments(
    accepted: dict[str, ConstructorArgument], keys: dict[str, Any], info: ValidationInfo
) -> dict[str, Any]:
    """Reads the arguments from the keys, and adds each default that a file can show. Others are left to Python."""
    arguments = {}
    for name, argument in accepted.items():
        if name not in keys and argument.default is ABSENT:
            refuse(name, "missing")
        try:
            if name in keys:
                arguments[name] = copied(argument.read(keys[name], info.context))
            elif not names_an_object(written(argument.default)):
                arguments[name] = copied(argument.default)
        except (ValueError, InputError) as error:
            refuse(name, str(error))
    return arguments


class OwnControllerSpec(OwnSection, ControllerSpec):
    """Runs a user's own Program, with trained `weights` if there are any."""

    model_config = ConfigDict(extra="allow")

    weights: InputFile | None = None
    extrapolate: bool = False

    trainable: ClassVar = True
    reserved: ClassVar[tuple[str, ...]] = ("kind", "weights", "extrapolate")
    supplied: ClassVar = ("world",)
    saved_options: ClassVar[tuple[str, ...]] = ("hold", "wait")  # the keys that a weights file brings with it

    @property
    def saved_as(self) -> str:
        """The name of the class whose parameters a weights file must hold."""
        return self.name

    @classmethod
    def of(cls, given: Maker | Snapshot, keys: dict[str, Any], info: ValidationInfo) -> Self:
        """Checks the keys. What they leave open is as it was when the weights were trained."""
        bare = cls.model_validate({key: keys[key] for key in cls.reserved if key in keys}, context=info.context)
        description = trained_with(bare.weights)
        if description.get("program") != bare.saved_as:  # `build` says what is wrong with such a file
            return super().of(given, keys, info)
        inherited = {option: description[option] for option in cls.saved_options if option in description}
        if not isinstance(given, Snapshot):
            accepted = cls._accepted(given)
            saved = yaml_text.parse(description.get("arguments", "{}"), str(bare.weights))
            if not isinstance(saved, dict):
                refuse("weights", f"{bare.weights}: cannot be used: its arguments are not a mapping")
            inherited |= {name: value for name, value in saved.items() if name in accepted}
        return super().of(given, inherited | keys, info).with_stated(keys)

    def training_world(self) -> dict[str, Any]:
        return {} if self.extrapolate else world_of_training(self.weights)

    def build(self, world: World) -> Program:
        program: Program = self._make(world=world)
        self._load_weights(program, world)
        return program

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        from gnn.weights import save_parameters

        arguments = yaml_text.dump(written(self._arguments))  # as YAML, so that they are read back as keys are
        options = {option: getattr(self, option) for option in self.saved_options}
        settings = options | {"arguments": arguments, "recipe": recipe}
        save_parameters(path, self._saved_module(program), world.kind, settings)
        return self.model_copy(update={"weights": Path(path.name)})

    def _saved_module(self, program: Program) -> nn.Module:
        """Gives the part of the program whose parameters a weights file holds."""
        return program

    def _load_weights(self, module: nn.Module, world: World) -> None:
        from gnn.weights import load_parameters
        from gnn.weights_file import WeightsError

        if self.weights is not None:
            try:
                load_parameters(self.weights, module, world.kind)
            except WeightsError as error:
                raise InputError(str(error)) from None


class OwnWorldSpec(OwnSection, WorldSpec):
    """Runs a user's own World."""

    model_config = ConfigDict(extra="allow")

    def build(self, seed: int, episodes: int, inputs: int | None) -> World:
        from sim.scenario.own_world import require_declarations

        world: World = self._make()
        if not hasattr(world, "kind"):
            world.kind = self.name
        require_declarations(world, self.name)
        return world


class OwnWorldWithExpertSpec(OwnWorldSpec):
    """Runs a user's own World that has a method `expert`, and offers that as `controller: expert`."""

    controllers: ClassVar = {"expert": f"{__name__}:OwnExpertSpec"}


class OwnExpertSpec(ControllerSpec):
    """Runs the controller that a user's world gives as its `expert`. It is centralized: no link fault reaches it."""

    def build(self, world: World) -> Program:
        from agents.program import Program

        with own_torch_state():
            expert = world.expert()
        if not isinstance(expert, Program):
            raise InputError(f"{type(world).__name__}.expert must return an instance of a Program, not {expert!r:.60}")
        program = copied(expert, keeping=world)
        program.centralized = True
        program.global_information = program.global_information or ("messages that no link fault reaches",)
        return program
