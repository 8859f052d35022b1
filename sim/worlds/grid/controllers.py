"""The scenario's sections for a power grid's classical controllers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field

from sim.section import Probability
from sim.worlds.grid.spec import Amount
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.grid.world import Grid
    from sim.worlds.world import World


class GridExpertSpec(ControllerSpec):
    """Centralized: a linear-quadratic regulator with integral action, whose rate `integral` is per second."""

    integral: Amount = 0.1

    def build(self, world: World) -> Program:
        from agents.bus.expert import GridExpert
        from sim.worlds.grid.lqr import design

        grid = cast("Grid", world)
        return GridExpert(*design(grid, self.integral), grid.buses.limit > 0, world.dt)


class DroopSpec(ControllerSpec):
    """Injects in proportion to its own frequency error. `gain` is in limits per Hz."""

    gain: Amount = 25.5
    feedforward: Probability = 0.0

    def build(self, world: World) -> Program:
        from agents.bus.classical import Droop

        return Droop(self.gain, self.feedforward)


class DapiSpec(ControllerSpec):
    """Distributed averaging PI: droop, and an integral of the error that the buses average with their neighbours."""

    gain: Amount = 14.3
    integral: Amount = 119.0
    mixing: Annotated[float, Field(ge=0, le=2)] = 1.52
    feedforward: Probability = 0.0

    def build(self, world: World) -> Program:
        from agents.bus.classical import Dapi

        return Dapi(self.gain, self.feedforward, self.integral * world.dt, self.mixing)
