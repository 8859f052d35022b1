"""The scenario's section for a flock."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from sim.section import Count, InputFile, NonNegative, Positive
from sim.worlds.spec import WorldSpec

Bounded = Field(le=1e6)


class FlockingSpec(WorldSpec):
    """Robots in the plane that must agree on a velocity without colliding."""

    nodes: Count | None = None
    steps: Count = 200
    starts: InputFile | None = None
    radius: Annotated[float, Field(ge=1), Bounded] = 2.0
    neighbours: Count | None = None
    dt: Annotated[Positive, Bounded] = 0.01
    max_acceleration: Annotated[Positive, Bounded] = 10.0
    speed: Annotated[NonNegative, Bounded] = 3.0

    builder: ClassVar = "sim.worlds.flocking.world:build"
    controllers: ClassVar = {
        "expert": "sim.worlds.flocking.controllers:FlockingExpertSpec",
        "local": "sim.worlds.flocking.controllers:LocalSpec",
        "consensus": "sim.worlds.flocking.controllers:ConsensusSpec",
    }
    bundled_weights: ClassVar = "flocking"

    @model_validator(mode="before")
    @classmethod
    def _fifty_unless_the_starts_say(cls, values: Any) -> Any:
        unsaid = isinstance(values, dict) and values.get("nodes") is None and values.get("starts") is None
        return values | {"nodes": 50} if unsaid else values
