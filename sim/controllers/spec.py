"""What every controller's section has."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sim.section import Kinded, Steps

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.spec import WorldSpec
    from sim.worlds.world import World


class ControllerSpec(Kinded):
    """`hold` and `wait` are the receiver's options, on the `delayed` and on the `rounds` schedule."""

    hold: Steps = 0
    wait: Steps = 0

    trainable: ClassVar[bool] = False

    def within(self, world: WorldSpec) -> Self:
        """This section with the defaults that depend on the world."""
        return self

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        """Save the program's weights, and give the section that runs them from that folder."""
        raise NotImplementedError

    def survey(self, world: str) -> None:
        """Read its files, for `check`. Raises InputError."""

    def inputs(self) -> int | None:
        """The number of features that the controller insists on, if it does."""
        return None

    def build(self, world: World) -> Program:
        """Raises InputError."""
        raise NotImplementedError

    def filled(self, program: Program, world: World) -> Self:
        """This section with the defaults that were only known once it was built."""
        return self
