"""The scenario's section for a power grid."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from sim.errors import suggestion
from sim.readers.graph_spec import GraphSpec
from sim.section import Count, InputFile, Label, Probability, Section, Whole, locate, refuse
from sim.worlds.spec import WorldSpec

CASES = tuple(f"case{size}" for size in ("4gs", "6ww", 9, 14, "24_ieee_rts", 30, 39, 57, 118, 300))
MAX_SUBSTEPS = 10_000

Amount = Annotated[float, Field(ge=0, le=1e6)]
Scale = Annotated[float, Field(ge=1e-6, le=1e6)]
Times = Annotated[Whole, Field(le=1000)]


def _name_or_file(name: Any, info: ValidationInfo) -> str | Path:
    if not isinstance(name, str | Path):
        raise ValueError("must be a MATPOWER file, or the name of one of PYPOWER's cases")
    if name in CASES:
        return name
    if not Path(name).suffix and len(Path(name).parts) == 1:
        raise ValueError(f"'{name}' is no .m file, nor one of PYPOWER's cases; {suggestion(str(name), CASES)}")
    return locate(Path(name), info)


class LoadSteps(Section):
    """Each step strikes a random `share` of the buses, whose loads change by one factor within 1 ± `size`."""

    count: Times = 3
    share: Probability = 0.2
    size: Amount = 0.3
    within: Amount = 5.0  # seconds from the start


class LineTrips(Section):
    """Each of `count` trips happens with probability p, to a random line whose loss leaves the grid in one piece."""

    count: Times = 1
    p: Probability = 0.25
    within: Amount = 5.0


class Renewables(Section):
    """Each bus's injection wanders by `size` times its load, with a correlation `time` in seconds."""

    size: Amount = 0.05
    time: Scale = 5.0


class ReadingNoise(Section):
    """Gives the standard deviations of the readings: in Hz, and as a share of the bus's rating."""

    frequency: Amount = 0.001
    power: Amount = 0.002


class Stiffer(Section):
    """With probability p, an episode of training has all its lines stiffer, by a log-uniform factor up to `factor`.

    That shows a network the fast swings of other grids. The episodes of a run are never changed.
    """

    p: Probability = 0.0
    factor: Annotated[float, Field(ge=1, le=1e6)] = 40.0


class OtherInertia(Section):
    """With probability p, all machines of a training episode have one H, which is log-uniform from `low` to `high` s.

    That shows a network lighter and heavier machines. The episodes of a run are never changed.
    """

    p: Probability = 0.0
    low: Scale = 1.0
    high: Scale = 8.0


class Event(Section):
    """At `time`, in seconds, the `load` of a `bus` rises by so many MW, or the lines between two buses `trip`."""

    time: Amount
    bus: Label | None = None
    load: Annotated[float, Field(ge=-1e6, le=1e6)] | None = None
    trip: tuple[Label, Label] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        for key in ("bus", "load"):
            if (getattr(self, key) is None) == (self.trip is None):
                refuse(key, "an event has either a bus and a load, or a trip")
        return self


class GridSpec(WorldSpec):
    """A power grid whose buses must hold the frequency."""

    case: Annotated[str | Path, BeforeValidator(_name_or_file)] = "case39"
    buses: InputFile | None = Field(None, description="A table that sets inertia, damping and limits, bus by bus.")
    graph: GraphSpec | None = Field(None, description="Who hears whom; by default, the buses that a line joins.")
    steps: Count = 200
    dt: Scale = Field(0.05, description="The control period, in seconds.")
    physics_dt: Scale = Field(0.01, description="The longest step of the integrator, in seconds.")
    frequency: Scale = Field(60.0, description="The nominal frequency, in Hz.")
    balance: Literal["shared", "reference"] = Field("shared", description="Who balances the file's set-points.")
    inertia: Scale | None = Field(None, description="H, in seconds on each generator's rating.")
    damping: Amount = Field(10.0, description="Per unit of each generator's rating and of the nominal frequency.")
    load_damping: Amount = Field(1.5, description="Per unit of each load and of the nominal frequency.")
    reserve: Amount = Field(0.2, description="The limit of control, as a share of a generator's rating.")
    effort: Amount = Field(1.0, description="The weight of control effort in the cost.")
    band: Scale = Field(0.01, description="The error, in Hz, within which the frequency has settled.")
    load_steps: LoadSteps = Field(default_factory=LoadSteps)
    line_trips: LineTrips = Field(default_factory=LineTrips)
    renewables: Renewables = Field(default_factory=Renewables)
    noise: ReadingNoise = Field(default_factory=ReadingNoise)
    events: list[Event] = []
    stiffer_in_training: Stiffer = Field(default_factory=Stiffer)
    inertia_in_training: OtherInertia = Field(default_factory=OtherInertia)

    builder: ClassVar = "sim.worlds.grid.world:build"
    outside_training: ClassVar = {"stiffer_in_training.p": 0, "inertia_in_training.p": 0}
    controllers: ClassVar = {
        "expert": "sim.worlds.grid.controllers:GridExpertSpec",
        "droop": "sim.worlds.grid.controllers:DroopSpec",
        "dapi": "sim.worlds.grid.controllers:DapiSpec",
    }
    bundled_weights: ClassVar = "grid"

    @model_validator(mode="after")
    def _few_substeps(self) -> Self:
        if self.dt > MAX_SUBSTEPS * self.physics_dt:
            refuse("physics_dt", f"a control period of {self.dt:g} s may take at most {MAX_SUBSTEPS:,} physics steps")
        return self
