"""The scenario's section for a signal on a graph."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from sim.readers.graph_spec import GraphSpec
from sim.section import Count, InputFile, NonNegative, either
from sim.worlds.spec import Markers, WorldSpec


class SignalSpec(WorldSpec):
    """Applies a GNN once to a signal on your own graph."""

    graph: GraphSpec
    signal: InputFile | None = None
    no_data: Markers | None = Field(None, description="The numbers to refuse as the marks of gaps; [] for none.")
    features: Count | None = None
    noise: NonNegative = 0.0
    target: Annotated[Literal["clean", "mean"] | InputFile, either("clean", "mean", "a file")] | None = None

    builder: ClassVar = "sim.worlds.signal.world:build"
