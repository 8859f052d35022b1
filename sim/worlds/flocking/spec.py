"""The scenario's sections for a flock and for its classical controllers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, model_validator

from sim.controllers.spec import ControllerSpec
from sim.section import Count, InputFile, NonNegative, Positive
from sim.worlds.spec import WorldSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.scenario.schema import Scenario
    from sim.worlds.territory import Territory
    from sim.worlds.world import World

Bounded = Field(le=1e6)


class FlockingSpec(WorldSpec):
    """Robots in the plane that must agree on a velocity without colliding."""

    nodes: Count | None = None
    steps: Count = 200
    starts: InputFile | None = None
    radius: Annotated[float, Field(ge=1), Bounded] = 2.0
    dt: Annotated[Positive, Bounded] = 0.01
    max_acceleration: Annotated[Positive, Bounded] = 10.0
    speed: Annotated[NonNegative, Bounded] = 3.0

    controllers: ClassVar = {
        "expert": f"{__name__}:ExpertSpec",
        "local": f"{__name__}:LocalSpec",
        "consensus": f"{__name__}:ConsensusSpec",
    }
    bundled_weights: ClassVar = "flocking"

    @model_validator(mode="before")
    @classmethod
    def _fifty_unless_the_starts_say(cls, values: Any) -> Any:
        unsaid = isinstance(values, dict) and values.get("nodes") is None and values.get("starts") is None
        return values | {"nodes": 50} if unsaid else values

    def survey(self, scenario: Scenario) -> Territory:
        from sim.worlds.flocking.flock import Flock

        return Flock(self, scenario.episodes)

    def build(self, scenario: Scenario) -> World:
        from sim.worlds.flocking.world import Flocking

        return Flocking(self, scenario.episodes)


class ExpertSpec(ControllerSpec):
    """Centralized: steers toward the mean velocity of the whole flock."""

    def build(self, world: World) -> Program:
        from agents.robot.classical import Expert

        return Expert(world.dt)


class LocalSpec(ControllerSpec):
    """Steers toward the velocities that it hears."""

    gain: NonNegative = 10.0
    repulsion: NonNegative = 1.0

    def build(self, world: World) -> Program:
        from agents.robot.classical import Local

        return Local(world.dt, self.gain, self.repulsion)


class ConsensusSpec(ControllerSpec):
    """Agrees with its neighbours on the flock's mean velocity, and steers toward that."""

    gain: NonNegative = 50.0
    repulsion: NonNegative = 1.0
    mixing: Positive = 1.0

    def build(self, world: World) -> Program:
        from agents.robot.classical import Consensus

        return Consensus(world.dt, self.gain, self.repulsion, self.mixing)
