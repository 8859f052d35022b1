"""The scenario's section for a sensor network."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from sim.readers.graph_spec import GraphSpec
from sim.section import Between, Count, InputFile, NonNegative, Probability, Section, each_end, refuse
from sim.worlds.spec import Markers, WorldSpec

Moderate = Annotated[float, Field(ge=1e-6, le=1e6)]
Noise = Annotated[NonNegative, Field(le=1e30)]
Spread = Annotated[NonNegative, Field(le=3)]  # the standard deviation of a factor's logarithm
Share = Annotated[float, Field(gt=0, lt=1)]


class FieldSpec(Section):
    """Describes a random field, in K. Its correlation falls to a half over about `length` km, or `duration` steps."""

    deviation: Moderate = 3.0
    length: Moderate = 100.0
    duration: Moderate = 8.0


class FieldRanges(Section):
    """Describes a random field whose keys may be ranges, which are drawn evenly in the logarithm."""

    deviation: Annotated[float | Between | None, each_end(Moderate)] = None
    length: Annotated[float | Between | None, each_end(Moderate)] = None
    duration: Annotated[float | Between | None, each_end(Moderate)] = None
    spread: Spread = Field(0.0, description="How unequally the stations feel it.")


class VariantSpec(Section):
    """Describes a kind of training episode. A key that is left out keeps the world's value."""

    share: Moderate = Field(1.0, description="How often it is chosen, against the shares of the others.")
    noise: Annotated[float | Between | None, each_end(Noise)] = None
    missing: Annotated[float | Between | None, each_end(Probability)] = None
    neighbours: Annotated[float | Between | None, each_end(Count)] = None
    volatility: Annotated[float | Between | None, each_end(Spread)] = None
    positions: bool = Field(True, description="Whether the stations know where they stand.")
    fields: Annotated[list[FieldRanges], Field(min_length=1)] = Field(
        default_factory=lambda: [FieldRanges()], description="Independent fields, which are added up."
    )


class SplitSpec(Section):
    """Gives the shares of a series that serve for training and then for validation. The rest is the test."""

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
    noise: Noise = Field(0.0, description="The deviation of the noise to add.")
    missing: Probability = Field(0.1, description="The share of readings that are held out.")
    variants: list[VariantSpec] = Field([], description="What the training episodes of a generated field draw.")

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
        stations = {} if "graph" in given else {"nodes": 64}
        if "series" in given:
            return stations | {"split": {}} | given
        return stations | {"steps": 100, "field": {}, "unit": "K", "noise": 2.0, "missing": 0.3} | given

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.series and not self.graph:
            refuse("graph", "missing; a series needs its stations, as in {file: stations.csv, neighbours: 6}")
        if self.graph and self.nodes:
            refuse("nodes", "give either nodes or a graph")
        if self.graph and self.graph.weight not in (None, "none"):
            refuse("graph.weight", "this world weighs each link by how alike its two stations are")
        for key in ("steps", "field"):
            if self.series and getattr(self, key) is not None:
                refuse(key, "applies to a generated field, not to a series")
        for key in ("variable", "time_format", "no_data", "split"):
            if not self.series and getattr(self, key) is not None:
                refuse(key, "needs a series")
        if self.split and self.split.training + self.split.validation >= 1:
            refuse("split", "training and validation leave nothing for the test")
        return self
