"""The scenario's section for a city."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from sim.readers.units import Unit
from sim.section import Count, InputFile, NonNegative, Positive, Probability, Section, Whole, refuse
from sim.worlds.spec import WorldSpec

MAX_INTERSECTIONS = 250_000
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
    """A city from TNTP files. `time_unit` is the seconds in a unit of their free-flow time.

    `capacity` is the saturation flow, in vehicles an hour, of the roads whose own is a placeholder.
    `unit` is that of the nodes' coordinates.
    """

    network: InputFile
    trips: InputFile
    nodes: InputFile | None = None
    time_unit: Annotated[Positive, Field(le=3600)] = 60.0
    capacity: Annotated[Positive, Field(le=1e6)] | None = None
    unit: Unit | None = None

    @model_validator(mode="after")
    def _unit_has_nodes(self) -> Self:
        if self.unit and not self.nodes:
            refuse("unit", "is that of the coordinates in 'nodes', which is not given")
        return self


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

    builder: ClassVar = "sim.worlds.traffic.world:build"
    controllers: ClassVar = {
        "expert": "sim.worlds.traffic.controllers:TrafficExpertSpec",
        "fixed_time": "sim.worlds.traffic.controllers:FixedTimeSpec",
        "max_pressure": "sim.worlds.traffic.controllers:MaxPressureSpec",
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
