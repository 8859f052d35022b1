"""The filter of `gains.py` in each station's own unit, with a fallback for a station that no neighbour can help."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from agents.sensor.classical import Own
from agents.sensor.gains import Gains, GainsGnn, near_reading
from agents.sensor.units import in_field_unit, in_own_unit
from gnn.inbox import Fields, Inbox
from gnn.network import Network

ALONE = {"persistence": 0.92, "change": 0.39}  # the defaults of the controller `own`
RELATED = 0.12  # the weight of a link between two typical stations whose correlation is about a quarter
OLDEST = 3  # in steps: the bundled recipe delays no message by more
FADING = 0.8  # the share of its contact that a station keeps in a step in which it is out of contact


class GuardedGains(Gains):
    """Gives the features of `Gains` in the station's own unit, and runs the network as a `GuardedGnn`."""

    def message(self, readings: Readings) -> Fields:
        return super().message(in_own_unit(readings))

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        return super().__call__(in_own_unit(readings), inbox)

    def program(self, network: Network) -> Program:
        return GuardedGnn(self, network)


class GuardedGnn(GainsGnn):
    """Runs `GainsGnn`, giving x, and beside it the filter `Own`, giving m. The estimate is

        m + contact · (x − m)

    `contact` starts at 0, is 1 in a step in which the station hears a related neighbour, and otherwise fades. From its
    own noisy readings alone a network learns too little of the field to be sure of beating the fixed filter.
    """

    def __init__(self, sensing: Gains, network: Network) -> None:
        super().__init__(sensing, network)
        self.alone = Own(**ALONE)

    def start(self, readings: Readings) -> Fields:
        contact = torch.zeros_like(readings["value"])
        return super().start(in_own_unit(readings)) | self.alone.start(readings) | {"contact": contact}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return super().message(in_own_unit(readings), memory)

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        scaled = in_own_unit(readings)
        learned, together = super().update(scaled, memory, inbox)
        mean, variance = self.alone.filtered(readings, memory)
        contact = torch.where(_in_contact(readings, inbox), 1, FADING * memory["contact"])
        estimate = near_reading(mean.lerp(together, contact), scaled)
        return learned | {"mean": mean, "variance": variance, "contact": contact}, in_field_unit(estimate, readings)


def _in_contact(readings: Readings, inbox: Inbox) -> Tensor:
    """Says whether each station heard a related neighbour, in messages that are on average recent, [rows, 1]."""
    # At the same correlation, a station that swings further differs more from its neighbours, and its links weigh less.
    least = 2 * RELATED / (1 + readings["deviation"] ** 2)
    related = inbox.max(lambda heard: heard.weight) > least
    recent = inbox.sum(lambda heard: heard.age - OLDEST) <= 0
    return related & recent
