"""The input that a station gives its GNN."""

import torch
from torch import Tensor

from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Heard, Inbox


class Nearby(Sensing):
    """Its own reading, and the weighted means of the readings heard, each with the weight that stands behind it.

    The means weigh a link by w and by w³, so the second is that of the most alike. The first five features say how
    far the last three can be trusted.
    """

    features = 8
    shared = ("value", "seen")

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        totals, weights, heard, age = inbox.sum(_weighed).split([2, 2, 1, 1], 1)
        trust = [weights / (1 + weights), heard / (1 + heard), age / (1 + heard + age)]
        return torch.cat([readings["seen"], *trust, readings["value"], totals / (weights + 1e-3)], 1)


def _weighed(heard: Heard) -> Tensor:
    weight = heard.weight
    both = torch.cat([weight, weight**3], 1)
    # Noise or coarse rounding on the link must not make a weight negative.
    return torch.cat([both * heard["value"], both * heard["seen"].clamp(0, 1), weight, weight * heard.age], 1)
