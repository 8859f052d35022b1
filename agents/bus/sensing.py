"""The inputs of a GNN whose output is the action itself. Nothing then keeps it from unsettling a grid.

They are ratios of a bus's own quantities, so one network runs on any grid.
"""

import torch
from torch import Tensor

from agents.bus.gains import per_limit
from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Inbox

TYPICAL_ERROR = 0.05  # Hz
TYPICAL_RAMP = 1.0  # Hz/s


class FrequencySensing(Sensing):
    """Says whether the bus is controllable and how heavy its machine is, and gives its frequency and last action.

    All but the first two are zero in the steady state.
    """

    features = 4

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        frequency = readings["frequency"]
        weight = per_limit(readings, "inertia") * TYPICAL_RAMP
        context = [(readings["limit"] > 0).to(frequency.dtype), weight / (1 + weight)]
        return torch.cat([*context, frequency / TYPICAL_ERROR, per_limit(readings, "control")], 1)


class PowerSensing(FrequencySensing):
    """Adds to those four the power drawn from the bus's machine beyond the schedule, as a share of its limit."""

    features = 5

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        return torch.cat([super().__call__(readings, inbox), per_limit(readings, "power")], 1)
