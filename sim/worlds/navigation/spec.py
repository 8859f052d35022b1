"""The scenario's section for navigation."""

from typing import Annotated, ClassVar

from pydantic import Field

from sim.section import Count, InputFile, Positive, Whole
from sim.worlds.spec import WorldSpec

Length = Annotated[Positive, Field(le=1e4)]


class NavigationSpec(WorldSpec):
    """Robots that must each reach a goal, without touching one another or an obstacle."""

    nodes: Count | None = None  # 64, unless `starts` has another number
    side: Length = 8.0
    obstacles: Annotated[Whole, Field(le=10**7)] = 32
    dimensions: Annotated[Count, Field(ge=2, le=3)] = 2
    steps: Count = 1024
    trip: Annotated[Length, Field(ge=0.5)] | None = None
    radius: Length = 0.5
    starts: InputFile | None = None

    builder: ClassVar = "sim.worlds.navigation.world:build"
    controllers: ClassVar = {
        "expert": "sim.worlds.navigation.controllers:NavigationExpertSpec",
        "direct": "sim.worlds.navigation.controllers:DirectSpec",
        "barrier": "sim.worlds.navigation.controllers:BarrierSpec",
    }

    def default_weights(self) -> str:
        return "navigation" if self.dimensions == 2 else "navigation_3d"
