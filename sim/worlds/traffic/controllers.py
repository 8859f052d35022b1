"""The scenario's sections for a city's classical controllers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field

from sim.errors import InputError
from sim.section import Positive, Probability
from sim.worlds.spec import ControllerSpec
from sim.worlds.traffic.spec import Seconds, Weight

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.traffic.world import Traffic
    from sim.worlds.world import World

EXPERT_INTERSECTIONS = 512


class TrafficExpertSpec(ControllerSpec):
    """Centralized: plans the phases of the whole city, anew at each step."""

    def build(self, world: World) -> Program:
        from agents.intersection.expert import TrafficExpert

        if world.nodes > EXPERT_INTERSECTIONS:
            raise InputError(f"the expert plans at most {EXPERT_INTERSECTIONS} intersections, not {world.nodes:,}")
        city = cast("Traffic", world)
        return TrafficExpert(city.timing, city.layout)


class FixedTimeSpec(ControllerSpec):
    """A fixed cycle of so many seconds, split by the mean flows, and offset by the travel times."""

    cycle: Annotated[Positive, Field(le=3600)] = 40.0
    progression: Weight = 1.0
    evenness: Probability = 0.1

    def build(self, world: World) -> Program:
        from agents.intersection.classical import FixedTime

        return FixedTime(cast("Traffic", world).timing, self.cycle, self.progression, self.evenness)


class MaxPressureSpec(ControllerSpec):
    """Gives green where the queues most exceed those that they feed, as its neighbours tell them."""

    min_green: Seconds = 5.0
    hysteresis: Seconds = 0.0
    loyalty: Weight = 8.0
    lookahead: Seconds = 0.5
    downstream: Weight = 0.1

    def build(self, world: World) -> Program:
        from agents.intersection.classical import MaxPressure

        return MaxPressure(
            cast("Traffic", world).timing,
            min_green=self.min_green,
            hysteresis=self.hysteresis,
            loyalty=self.loyalty,
            lookahead=self.lookahead,
            downstream=self.downstream,
        )
