"""What every controller's section has."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from sim.scenario.section import Section, Steps

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.spec import WorldSpec
    from sim.worlds.world import World


class ControllerSpec(Section):
    """`hold` and `wait` are the receiver's options, on the `delayed` and on the `rounds` schedule."""

    kind: str
    hold: Steps = 0
    wait: Steps = 0

    def within(self, world: WorldSpec) -> Self:
        """This section with the defaults that depend on the world."""
        return self

    def inputs(self) -> int | None:
        """The number of features that the controller insists on, if it does."""
        return None

    def build(self, world: World) -> Program:
        """Raises InputError."""
        raise NotImplementedError

    def filled(self, program: Program, world: World) -> Self:
        """This section with the defaults that were only known once it was built."""
        return self
