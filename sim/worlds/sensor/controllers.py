"""The scenario's sections for a sensor network's classical estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field

from sim.section import Count, NonNegative, Probability
from sim.worlds.sensor.spec import Moderate
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from agents.sensor.classical import Own
    from sim.worlds.sensor.world import Sensor
    from sim.worlds.world import World


class SensorExpertSpec(ControllerSpec):
    """Runs one Kalman filter of all stations, whose model of `order` steps is fitted to the training period."""

    order: Annotated[Count, Field(le=4)] = 3
    shrinkage: Annotated[float, Field(ge=1e-6, le=1)] | None = None

    def build(self, world: World) -> Program:
        from sim.worlds.sensor.fitting import fitted_kalman

        return fitted_kalman(cast("Sensor", world), self.order, self.shrinkage)


class OwnSpec(ControllerSpec):
    """Smooths the station's own readings in time, and sends nothing."""

    persistence: Probability = 0.92
    change: Moderate = 0.39

    def build(self, world: World) -> Own:
        from agents.sensor.classical import Own

        return Own(self.persistence, self.change)


class TikhonovSpec(OwnSpec):
    """Smooths in time as `own` does, and over the graph for so many `rounds` a step."""

    persistence: Probability = 0.99
    change: Moderate = 1.0
    smoothing: Annotated[NonNegative, Field(le=1e6)] = 2.6
    sharpness: Annotated[NonNegative, Field(le=20)] = 1.6
    feedback: Probability = 0.45
    rounds: Annotated[Count, Field(le=1000)] = 1

    def build(self, world: World) -> Own:
        from agents.sensor.classical import Tikhonov

        return Tikhonov(
            super().build(world),
            smoothing=self.smoothing,
            sharpness=self.sharpness,
            feedback=self.feedback,
            rounds=self.rounds,
        )
