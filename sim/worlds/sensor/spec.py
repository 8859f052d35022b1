"""The scenario's section for a sensor network."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from sim.readers.graph_spec import GraphSpec
from sim.section import Count, InputFile, NonNegative, Probability, Section, either, refuse
from sim.worlds.spec import WorldSpec

Markers = Annotated[float | list[float], either("a number", "a list of numbers")]
Moderate = Annotated[float, Field(ge=1e-6, le=1e6)]
Share = Annotated[float, Field(gt=0, lt=1)]


class FieldSpec(Section):
    """A random field, in K. Its correlation falls to a half over about `length` km, or `duration` steps."""

    deviation: Moderate = 3.0
    length: Moderate = 100.0
    duration: Moderate = 8.0


class SplitSpec(Section):
    """The shares of a series that serve for training and, after that, for validation. The rest is the test."""

    training: Share = 0.6
    validation: Share = 0.15


class SensorSpec(WorldSpec):
    """Stations with noisy and missing readings, each of which estimates a changing field at its own place."""

    nodes: Annotated[Count, Field(le=5_000_000)] | None = Field(None, description="Stations at random places.")
    graph: GraphSpec | None = Field(None, description="Your own stations, and who hears whom.")
    steps: Count | None = Field(None, description="The hours of a generated field.")
    field: FieldSpec | None = None
    series: InputFile | None = Field(None, description="Your own readings, in place of a generated field.")
    variable: str | None = Field(None, description="The series' column of values, where it has several.")
    time_format: str | None = Field(None, description="How the series writes its times, where that is in doubt.")
    no_data: Markers | None = Field(None, description="The numbers that mark a gap in the series, such as -999.")
    split: SplitSpec | None = None
    unit: str | None = Field(None, max_length=40, description="The readings' unit, for the plots.")
    noise: Annotated[NonNegative, Field(le=1e30)] = Field(0.0, description="The deviation of the noise to add.")
    missing: Probability = Field(0.1, description="The share of readings that are held out.")

    builder: ClassVar = "sim.worlds.sensor.world:build"
    controllers: ClassVar = {
        "expert": "sim.worlds.sensor.controllers:SensorExpertSpec",
        "own": "sim.worlds.sensor.controllers:OwnSpec",
        "tikhonov": "sim.worlds.sensor.controllers:TikhonovSpec",
    }
    bundled_weights: ClassVar = "sensor"

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_source(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        given = {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}
        generated = {"steps": 100, "field": {}, "unit": "K", "noise": 2.0, "missing": 0.3}
        return ({} if "graph" in given else {"nodes": 64}) | ({"split": {}} if "series" in given else generated) | given

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.series and not self.graph:
            refuse("graph", "missing; a series needs its stations, as in {file: stations.csv, neighbours: 6}")
        if self.graph and self.nodes:
            refuse("nodes", "give either nodes or a graph")
        if self.graph and self.graph.weight not in (None, "none"):
            refuse("graph.weight", "this world weighs each link by how alike its two stations are")
        for key in ("steps", "field") if self.series else ("variable", "time_format", "no_data", "split"):
            if getattr(self, key) is not None:
                refuse(key, "applies to a generated field, not to a series" if self.series else "needs a series")
        if self.split and self.split.training + self.split.validation >= 1:
            refuse("split", "training and validation leave nothing for the test")
        return self
