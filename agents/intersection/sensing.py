"""The input that an intersection gives its GNN."""

import torch
from torch import Tensor

from agents.intersection import legs
from agents.intersection.legs import FORECAST
from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Inbox

AHEAD = 8  # the steps of a forecast that are sent
GROUPS = 5
GROUP_FEATURES = AHEAD + 12


class LegSensing(Sensing):
    """Gives an input that means the same at every intersection, whatever the number and order of its legs.

    The approaches form five groups: the green phase's longest queue, its other approaches, the same two for the next
    phase in the `order`, and all the rest. Vehicles are counted in steps of their road's saturation flow.

    Each group has the sum, over its approaches, of: the queue, the arrivals now, the saturation and the mean flow;
    how far the arrivals of the next steps will be from that mean; the queues that feed it, on green and on red; and the
    queues, the green and the fullness that its vehicles meet next. What was not heard is zero, and a flag says so.
    """

    features = GROUPS * GROUP_FEATURES + 2
    shared = ("queue", "sent", "order")

    def message(self, readings: Readings) -> Fields:
        queue = readings["queue"] + readings["near"]
        green = legs.served(readings)[:, 0]
        own = torch.stack([queue * green, queue * ~green], 2)
        feeding = legs.turns(readings).transpose(1, 2) @ own
        sent = readings["sent"].view(len(queue), -1, FORECAST)[..., :AHEAD]
        signal = (2 * green - 1) * (readings["serves"] >= 0)
        state = [readings["queue"] / readings["storage"].clamp(min=1e-9), signal, signal * _fresh(readings["age"])]
        in_steps = own / readings["saturation"][:, :, None].clamp(min=1e-9)
        return {"legs": torch.cat([sent, feeding, in_steps, torch.stack(state, 2)], 2).flatten(1)}

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        told, heard, age = legs.from_neighbours(readings, inbox, "legs")
        unit = legs.mean_saturation(readings)[:, :, None]
        flow = readings["flow"][:, :, None]
        counted = (readings["travel"][:, :, None] - torch.arange(AHEAD)).clamp(0, 1)  # the rest have yet to set out
        surprise = legs.brought_forward(told[..., :AHEAD] - counted * flow * heard, age)[..., 1:]
        queue = readings["queue"] + readings["waiting"]
        own = torch.stack([queue, readings["near"], readings["flow"]], 2)
        feeding = told[..., AHEAD : AHEAD + 2] * (4 / readings["travel"].clamp(min=4))[:, :, None]
        beyond = legs.turns(readings) @ told[..., AHEAD + 2 :]
        saturation = readings["saturation"][:, :, None].clamp(min=1e-9)
        counts = torch.cat([own, surprise, feeding], 2) / saturation
        unheard = (readings["neighbour"][:, :, None] >= 0) * (1 - heard / (1 + age))
        known = heard * counted.mean(2, keepdim=True)
        approaches = torch.cat([counts, saturation / unit - 1, unheard, known, beyond], 2)

        served = legs.served(readings)
        groups = []
        for phase in (served[:, 0], served[:, 1]):
            first = (counts[..., 0] + counts[..., 1]).masked_fill(~phase, -1).argmax(1, keepdim=True)
            longest = phase & (torch.arange(queue.shape[1]) == first)
            groups += [longest, phase & ~longest]
        summed = torch.stack([*groups, served[:, 2:].any(1)], 1).to(queue.dtype) @ approaches
        held = readings["age"]
        return torch.cat([summed.flatten(1).asinh(), _fresh(held), (held < 1.5).to(held.dtype)], 1)


def _fresh(age: Tensor) -> Tensor:
    """Gives 1 for a phase that has been green for one step, and less the longer it has been."""
    return 3 / (2 + age)
