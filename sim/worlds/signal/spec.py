"""The scenario's section for a signal on a graph."""

from typing import Annotated, ClassVar, Literal

from sim.readers.graph_spec import GraphSpec
from sim.section import Count, InputFile, NonNegative, either
from sim.worlds.spec import WorldSpec


class SignalSpec(WorldSpec):
    """Applies a GNN once to a signal on your own graph."""

    graph: GraphSpec
    signal: InputFile | None = None
    features: Count | None = None
    noise: NonNegative = 0.0
    target: Annotated[Literal["clean", "mean"] | InputFile, either("clean", "mean", "a file")] | None = None

    builder: ClassVar = "sim.worlds.signal.world:build"
