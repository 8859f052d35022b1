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

# The default gains, as shares of each bus's ceiling.
DROOP_GAIN = 0.7
DAPI_GAIN = 0.65
DAPI_RATE = 0.14
# What a scenario gets for the keys that it leaves out, once it states a gain. These are tuned for case39.
UNIFORM_DAPI = {"gain": 14.3, "integral": 119.0, "mixing": 1.52, "feedforward": 0.0}
UNIFORM_DROOP = {"gain": 25.5, "feedforward": 0.0}  # only a tuning starts from these


class GridExpertSpec(ControllerSpec):
    """The expert is a centralized linear-quadratic regulator with integral action, whose `integral` is per second."""

    integral: Amount = 0.1

    def build(self, world: World) -> Program:
        from agents.bus.expert import GridExpert
        from sim.worlds.grid.lqr import design

        grid = cast("Grid", world)
        return GridExpert(*design(grid, self.integral), grid.buses.limit > 0, world.dt)


class DroopSpec(ControllerSpec):
    """Injects in proportion to its own frequency error, and to the power that is drawn from its machine.

    By default each bus works out its own gains. A stated `gain`, in limits per Hz, holds for every bus.
    """

    gain: Amount | None = None
    feedforward: Probability | None = None

    def numbers(self) -> dict[str, float]:
        return UNIFORM_DROOP | super().numbers()

    def build(self, world: World) -> Program:
        from agents.bus.classical import BusGains, Droop, OwnGains

        if self.gain is None:
            return Droop(OwnGains(world.dt, self.feedforward, DROOP_GAIN))
        return Droop(BusGains(self.feedforward or 0.0, self.gain))


class DapiSpec(ControllerSpec):
    """Distributed averaging PI adds to droop an integral of the error, which each bus averages with its neighbours.

    By default each bus works out its own gains. With a stated `gain` or `integral`, all buses have the same.
    """

    gain: Amount | None = None
    integral: Amount | None = None
    mixing: Annotated[float, Field(ge=0, le=2)] | None = None
    feedforward: Probability | None = None

    def numbers(self) -> dict[str, float]:
        return UNIFORM_DAPI | super().numbers()

    def build(self, world: World) -> Program:
        from agents.bus.classical import BusGains, Dapi, OwnGains

        if self.gain is None and self.integral is None:
            return Dapi(OwnGains(world.dt, self.feedforward, DAPI_GAIN, DAPI_RATE), self.mixing)
        settings = UNIFORM_DAPI | self.model_dump(include=set(UNIFORM_DAPI), exclude_none=True)
        uniform = BusGains(settings["feedforward"], settings["gain"], settings["integral"] * world.dt)
        return Dapi(uniform, settings["mixing"])
