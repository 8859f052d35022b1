"""The scenario's sections for a city and for its classical controllers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, cast

from pydantic import Field, model_validator

from sim.controllers.spec import ControllerSpec
from sim.errors import InputError
from sim.section import Count, InputFile, NonNegative, Positive, Probability, Section, Whole, refuse
from sim.worlds.spec import WorldSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.scenario.schema import Scenario
    from sim.worlds.territory import Territory
    from sim.worlds.traffic.city import City
    from sim.worlds.traffic.world import Traffic
    from sim.worlds.world import World

MAX_INTERSECTIONS, EXPERT_INTERSECTIONS = 250_000, 512
Seconds = Annotated[NonNegative, Field(le=3600)]
Weight = Annotated[NonNegative, Field(le=1000)]
Metres = Annotated[Positive, Field(le=1e5)]


class StreetsSpec(Section):
    """A generated city. `block` is the least and the most metres between two streets. It has the scenario's `seed`
    unless it is given one of its own.
    """

    rows: Count = 5
    columns: Count = 5
    block: tuple[Metres, Metres] = (150.0, 500.0)
    turning: Annotated[Probability, Field(le=0.5)] = 0.25
    one_way: Probability = 0.25
    three_phase: Probability = 0.2
    seed: Whole | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.rows * self.columns > MAX_INTERSECTIONS:
            refuse("rows", f"{self.rows * self.columns:,} intersections, and the limit is {MAX_INTERSECTIONS:,}")
        if self.block[0] > self.block[1]:
            refuse("block", "is [shortest, longest]")
        return self


class TntpSpec(Section):
    """A city from TNTP files. `time_unit` is the seconds in a unit of their free-flow time."""

    network: InputFile
    trips: InputFile
    nodes: InputFile | None = None
    time_unit: Annotated[Positive, Field(le=3600)] = 60.0


class TrafficSpec(WorldSpec):
    """Signalised intersections that must keep a city's vehicles moving."""

    grid: StreetsSpec | None = None
    tntp: TntpSpec | None = None
    steps: Count = 180
    dt: Annotated[float, Field(ge=0.1, le=60)] = 5.0
    load: Annotated[Positive, Field(le=10)] | None = 0.8
    variation: Annotated[NonNegative, Field(le=1 / 3)] = 0.2
    random: bool = True
    lost_time: Seconds = 4.0
    min_green: Seconds = 5.0

    controllers: ClassVar = {
        "expert": f"{__name__}:ExpertSpec",
        "fixed_time": f"{__name__}:FixedTimeSpec",
        "max_pressure": f"{__name__}:MaxPressureSpec",
    }
    bundled_weights: ClassVar = "traffic"

    @model_validator(mode="before")
    @classmethod
    def _generated_unless_read(cls, values: Any) -> Any:
        unsaid = isinstance(values, dict) and values.get("grid") is None and values.get("tntp") is None
        return values | {"grid": {}} if unsaid else values

    @model_validator(mode="after")
    def _one_city(self) -> Self:
        if self.grid and self.tntp:
            refuse("tntp", "give either 'grid' or 'tntp', not both")
        if self.load is None and not self.tntp:
            refuse("load", "a generated city needs one; only a trips file has a demand of its own")
        return self

    def survey(self, scenario: Scenario) -> Territory:
        from sim.worlds.territory import Territory

        return Territory.of(self._city(scenario, routed=False).graph())

    def build(self, scenario: Scenario) -> World:
        from sim.worlds.traffic.world import Traffic

        return Traffic(self, self._city(scenario, routed=True))

    def _city(self, scenario: Scenario, routed: bool) -> City:
        if scenario.train and scenario.train.method != "imitate":
            raise InputError("a choice of phase has no gradient, so this world trains only by train.method: imitate")
        if self.tntp:
            from sim.worlds.traffic.assignment import ITERATIONS, tntp_city

            return tntp_city(self.tntp, ITERATIONS if routed else 0)
        from sim.worlds.traffic.streets import grid_city

        assert self.grid is not None
        return grid_city(self.grid, scenario.seed if self.grid.seed is None else self.grid.seed)


class ExpertSpec(ControllerSpec):
    """Centralized: plans the phases of the whole city, anew at each step."""

    def build(self, world: World) -> Program:
        from agents.intersection.expert import Expert

        if world.nodes > EXPERT_INTERSECTIONS:
            raise InputError(f"the expert plans at most {EXPERT_INTERSECTIONS} intersections, not {world.nodes:,}")
        city = cast("Traffic", world)
        return Expert(city.timing, city.layout)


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

        settings = self.min_green, self.hysteresis, self.loyalty, self.lookahead, self.downstream
        return MaxPressure(cast("Traffic", world).timing, *settings)
