"""The scenario's sections for the classical controllers of navigation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sim.section import NonNegative, Positive, Probability, Steps
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.navigator.classical import BarrierRule
    from agents.program import Program
    from sim.worlds.world import World


class DirectSpec(ControllerSpec):
    """Heads for its goal, blind to all else."""

    def build(self, world: World) -> Program:
        from agents.navigator.classical import Direct

        return Direct()


class BarrierSpec(ControllerSpec):
    """Takes the velocity nearest to that of its route, of those that close on nothing too fast."""

    hold: Steps = 33
    gain: Positive = 5.5
    margin: NonNegative = 0.132
    caution: NonNegative = 0.0026
    trust: Probability = 0.53
    speed: Positive = 0.5
    swerve: NonNegative = 0.1
    listen: Steps = 2

    def build(self, world: World) -> Program:
        from agents.navigator.classical import Barrier

        assert world.actions is not None
        return Barrier(world.actions, self._rule())

    def _rule(self) -> BarrierRule:
        from agents.navigator.classical import BarrierRule

        return BarrierRule(**self.model_dump(exclude={"kind", "hold", "wait"}))


class NavigationExpertSpec(BarrierSpec):
    """Centralized: the rule of `barrier`, on every robot's true state."""

    hold: Steps = 0
    gain: Positive = 8.0
    margin: NonNegative = 0.11
    speed: Positive = 1.0
    swerve: NonNegative = 0.03
    listen: Steps = 0

    def build(self, world: World) -> Program:
        from agents.navigator.classical import NavigationExpert

        assert world.actions is not None
        return NavigationExpert(world.actions, self._rule())
