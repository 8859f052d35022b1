"""The scenario's sections for a flock's classical controllers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sim.section import NonNegative, Positive
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World


class FlockingExpertSpec(ControllerSpec):
    """Centralized: steers toward the mean velocity of the whole flock."""

    def build(self, world: World) -> Program:
        from agents.robot.classical import FlockExpert

        return FlockExpert(world.dt)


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
