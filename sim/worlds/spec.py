"""The base classes of the `world` and `controller` sections. Neither needs torch until it is built."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from sim.section import Kinded, Steps, either

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World

Markers = Annotated[float | list[float], either("a number", "a list of numbers")]  # what marks a gap in a file


class WorldSpec(Kinded):
    """A world's keys. Its physics and its controllers read those, so it names them by text, and imports neither."""

    builder: ClassVar[str]  # `module:function`, which takes this section and the arguments of `build`
    outside_training: ClassVar[dict[str, float]] = {}  # these values switch off what only training should meet
    controllers: ClassVar[dict[str, str]] = {}  # this world's own, as `kind: module:Class`
    bundled_weights: ClassVar[str | None] = None  # what a `gnn` controller runs if it is given nothing

    def default_weights(self) -> str | None:
        """Names the `bundled_weights`, in a world where they may depend on its keys."""
        return self.bundled_weights

    def at_hand(self) -> bool:
        """Says whether the world's data has been downloaded. Until it has, `check` looks at the keys alone."""
        return True

    def build(self, seed: int, episodes: int, inputs: int | None) -> World:
        """Reads the world's files and checks them. Raises InputError.

        `inputs` is the number of features that the controller insists on, if it does.
        """
        world: World = pkgutil.resolve_name(self.builder)(self, seed, episodes, inputs)
        return world


class ControllerSpec(Kinded):
    """A controller's keys. `hold` and `wait` are the receiver's options, under `delayed` and under `rounds`."""

    hold: Steps = 0
    wait: Steps = 0

    trainable: ClassVar[bool] = False

    def within(self, world: WorldSpec) -> Self:
        """Gives this section with the defaults that depend on the world."""
        return self

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        """Saves the program's weights, and gives the section that runs them from that folder."""
        raise NotImplementedError

    def training_world(self) -> dict[str, Any]:
        """The keys of the world in which the weights were trained. It is empty if any settings will do."""
        return {}

    def numbers(self) -> dict[str, float]:
        """Gives the keys that a tuning may move, with the values from which it starts."""
        return {name: value for name, value in self if isinstance(value, int | float) and not isinstance(value, bool)}

    def inputs(self) -> int | None:
        """Gives the number of features that the controller insists on, or None if any will do."""
        return None

    def build(self, world: World) -> Program:
        """Makes the controller for this world. Raises InputError."""
        raise NotImplementedError

    def filled(self, program: Program, world: World) -> Self:
        """Gives this section with the defaults that were only known once it was built."""
        return self
