"""The scenario's section for a signal on a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from sim.readers.graph_spec import GraphSpec
from sim.section import Count, InputFile, NonNegative, either
from sim.worlds.spec import WorldSpec

if TYPE_CHECKING:
    from sim.scenario.schema import Scenario
    from sim.worlds.territory import Territory
    from sim.worlds.world import World


class SignalSpec(WorldSpec):
    """Applies a GNN once to a signal on your own graph."""

    graph: GraphSpec
    signal: InputFile | None = None
    features: Count | None = None
    noise: NonNegative = 0.0
    target: Annotated[Literal["clean", "mean"] | InputFile, either("clean", "mean", "a file")] | None = None

    def survey(self, scenario: Scenario) -> Territory:
        from sim.worlds.signal.inputs import Inputs

        return Inputs(self, scenario.seed, self.features or scenario.controller.inputs())

    def build(self, scenario: Scenario) -> World:
        from sim.worlds.signal.world import Signal

        return Signal(self, scenario.seed, self.features or scenario.controller.inputs())
