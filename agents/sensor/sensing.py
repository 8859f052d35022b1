"""The inputs that a station can give a GNN whose output is the estimate itself."""

import torch
from torch import Tensor

from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Heard, Inbox

LEAST_WEIGHT = 1e-3
FARTHEST = 5.0  # in typical links: beyond this, a slope says nothing
SLOPE_GAIN = 3.0  # brings the slope of a typical field to the size of the other features


class Nearby(Sensing):
    """Gives the station's reading, and two weighted means of the readings heard, with the weight behind each.

    The means weigh a link by w and by w³, so the second is that of the most alike.
    """

    features = 7
    shared: tuple[str, ...] = ("value", "seen")

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        totals, weights, heard = inbox.sum(_weighed).split([2, 2, 1], 1)
        trust = [readings["seen"], weights / (1 + weights), heard / (1 + heard)]
        return torch.cat([*trust, readings["value"], totals / (weights + LEAST_WEIGHT)], 1)


class Slopes(Nearby):
    """Adds to `Nearby` six features from the offset d at which each neighbour stands.

    Neighbours seldom stand evenly around a station, and those that it hears even less so, which biases their mean on
    a slope. So the first three numbers that the network's first layer sends are taken for a level x and a slope g,
    and training makes them so. The features are the weighted covariance of d with x, and with the readings, which
    measure the slope; and the mean of d · g over those heard, and over those with a reading, which is the bias.
    """

    features = 13
    shared = ("value", "seen", "place")

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        heard, read = inbox.sum(_moments, readings["place"]).chunk(2, 1)
        return torch.cat([super().__call__(readings, inbox), *self.of_moments(heard, read)], 1)

    def of_moments(self, heard: Tensor, read: Tensor) -> list[Tensor]:
        """Gives the features that follow from the sums of `_moments` over those heard, and those with a reading."""
        slope, bias = _slope_and_bias(heard)
        read_slope, read_bias = _slope_and_bias(read)
        return [SLOPE_GAIN * slope, read_slope, bias, read_bias]


class Sides(Slopes):
    """Adds to `Slopes` the side on which those heard, and those with a reading, stand: their weighted means of d.

    That tells a station how far a mean of its neighbours is from its own place, and so how far to trust it.
    """

    features = 17

    def of_moments(self, heard: Tensor, read: Tensor) -> list[Tensor]:
        sides = [moments[:, 1:3] / (moments[:, :1] + LEAST_WEIGHT) for moments in (heard.detach(), read.detach())]
        return [*super().of_moments(heard, read), *sides]


def _seen(heard: Heard) -> Tensor:
    return heard["seen"].clamp(0, 1)  # noise on the link must not make a weight negative


def _weighed(heard: Heard) -> Tensor:
    """Gives [w, w³] times the reading, the same times whether there is one, and then w."""
    weight = heard.weight
    both = torch.cat([weight, weight**3], 1)
    return torch.cat([both * heard["value"], both * _seen(heard), weight], 1)


def _moments(heard: Heard, place: Tensor) -> Tensor:
    """Gives w · [1, d, x, d x, d · g], and then the same with the reading for x, from the senders that have one."""
    offset = (heard["place"] - place).clamp(-FARTHEST, FARTHEST)
    value = heard["value"]
    weight = heard.weight
    try:
        state = heard["layer0"]
    except KeyError:  # a first layer that sends nothing, or not in this round
        state = value[:, :0]
    level, east, north = (state[:, k : k + 1] if k < state.shape[1] else 0 * value for k in range(3))
    along = weight * (offset[:, :1] * east + offset[:, 1:] * north)
    basis = torch.cat([weight, weight * offset], 1)
    seen = _seen(heard)
    return torch.cat([basis, basis * level, along, basis * seen, basis * value, along * seen], 1)


def _slope_and_bias(moments: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the covariance of d with x, and the mean of d · g, from one half of the sums of `_moments`."""
    weight, offset, level, product, along = moments.split([1, 2, 1, 2, 1], 1)
    weight = weight.detach() + LEAST_WEIGHT
    return (product - offset.detach() / weight * level) / (1 + weight), along / weight
