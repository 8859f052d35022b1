"""A distributed filter that is linear in the readings, and whose gains a GNN sets at each station and step."""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.learned import Gnn, require_delayed
from agents.program import Program, Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Heard, Inbox
from gnn.network import Network

CARRIED = 3  # the trend, and two numbers whose meaning training chooses
KERNELS = 2  # the ways to weigh the links: broadly, and toward the most alike
TERMS = 2 + CARRIED + KERNELS * (CARRIED + 5)
SLOPE_TERMS = 1 + KERNELS * 4
OUTPUTS = ((1 + CARRIED) * TERMS, SLOPE_TERMS, KERNELS, 1)  # the gains, the slope's gains, the trust and the variance
SENT = ("forecast", "carried", "slope", "trust")  # the memory that the neighbours hear

GAIN_UNIT = 0.3  # the gain that a network's output of 1 stands for
MOST_NOISE = 4.0  # an estimate stays within so many deviations of the noise from its reading
REACH = 5.0  # a difference of over so many deviations of the field, and of the noise, is an outlier
LARGEST = 3.0  # the bound on a step's correction, on the carried numbers and on the slope
FARTHEST = 5.0  # in typical links: beyond this, a slope says nothing
FORGETTING = 0.15  # the weight of one step in the running mean of the squared innovations
LEAST_WEIGHT = 1e-2
LEAST_VARIANCE = 1e-4


class Means(NamedTuple):
    """Holds weighted means over a station's neighbours, each [rows, KERNELS, width]. d is a neighbour's offset."""

    heard: Tensor  # the total weight of those heard, over whom the next six are taken
    weight: Tensor  # the link's own weight
    age: Tensor  # the message's age
    side: Tensor  # d
    slope: Tensor  # their slope
    tilt: Tensor  # d times their forecast less the station's own
    terms: Tensor  # that difference, the part of it that the slopes explain, and their carried numbers
    read: Tensor  # the total weight of those with a reading, over whom the rest are taken
    squares: Tensor  # the square of their innovation, which is their reading less their forecast
    read_side: Tensor  # d
    read_tilt: Tensor  # d times their innovation
    read_terms: Tensor  # their innovation, the difference of forecasts, and the part of it that the slopes explain

    @property
    def difference(self) -> Tensor:
        """Gives the neighbours' mean forecast, less the station's own."""
        return self.terms[..., :1]

    @property
    def innovation(self) -> Tensor:
        """Gives the mean innovation of the neighbours that have a reading."""
        return self.read_terms[..., :1]


class Evidence(NamedTuple):
    """Holds what a station knows in a step, before it chooses its gains.

    terms     [rows, TERMS], the numbers that the gains multiply
    slopes    [rows, SLOPE_TERMS, 2], the vectors that the slope's gains multiply
    surprise  [rows, 1], the running mean of the squared innovations, here and nearby
    features  [rows, features], the network's input
    """

    terms: Tensor
    slopes: Tensor
    surprise: Tensor
    features: Tensor


class Gains(Sensing):
    """Gives a network the sizes and agreements of the filter's terms, and takes its output for the filter's gains.

    No feature changes when the field changes sign or the map is turned. Called alone, it gives the features of a
    station that has just started.
    """

    features = TERMS + 5 * KERNELS + 9
    outputs = sum(OUTPUTS)
    shared = ("value", "seen", "place")

    def message(self, readings: Readings) -> Fields:
        return _message(readings, _start(readings))

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        return _evidence(readings, _start(readings), inbox).features

    def program(self, network: Network) -> Program:
        return GainsGnn(self, network)


class GainsGnn(Gnn):
    """Estimates the field from a station's `forecast` f, its reading y and the terms b, with the network's gains G:

        prediction   p = f + G₀ · b
        estimate     x = p + v/(v + noise²) · (y − p),    or p if there is no reading
        carried      c = G₁.. · b,    and the next forecast is x + c₀

    The network also gives the variance v. Whatever its weights, x is within `MOST_NOISE` deviations of the noise from
    y, so an exact reading comes back as it is.
    """

    def __init__(self, sensing: Gains, network: Network) -> None:
        require_delayed(network, "a sensing that sets a filter's gains")
        super().__init__(sensing, network)

    def start(self, readings: Readings) -> Fields:
        return _start(readings) | self.network.start(len(readings["node"]))

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return _message(readings, memory) | self.network.send(memory)

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        evidence = _evidence(readings, memory, inbox)
        hidden = {field: memory[field] for field, _ in self.network.talkers}
        hidden, output = self.network.step(evidence.features, hidden, inbox, readings["node"])
        gains, slope_gains, trust, log_variance = output.split(OUTPUTS, 1)

        sums = (gains.unflatten(1, (-1, TERMS)) * evidence.terms[:, None]).sum(2)
        correction, carried = _bounded(sums).split([1, CARRIED], 1)
        slope = _bounded((slope_gains[..., None] * evidence.slopes).sum(1))
        variance = evidence.surprise * (log_variance.clamp(-8, 8) - 1).exp()
        estimate = blended(memory["forecast"] + correction, variance, readings)

        own = {"forecast": estimate + carried[:, :1], "carried": carried, "slope": slope}
        return hidden | own | {"trust": trust, "surprise": evidence.surprise}, estimate


def blended(prediction: Tensor, variance: Tensor, readings: Readings) -> Tensor:
    """Moves a prediction toward the station's reading by the Kalman gain, or as far as the noise demands."""
    gain = readings["seen"] * variance / (variance + readings["noise"] ** 2)
    return near_reading(prediction + gain * (readings["value"] - prediction), readings)


def near_reading(estimate: Tensor, readings: Readings) -> Tensor:
    """Brings an estimate within `MOST_NOISE` deviations of the noise from the station's reading, if it has one."""
    value = readings["value"]
    most = MOST_NOISE * readings["noise"]
    return torch.where(readings["seen"] > 0, estimate.clamp(value - most, value + most), estimate)


def _start(readings: Readings) -> Fields:
    """Gives the filter's memory before the first step, when only the field's deviation is known."""
    value = readings["value"]
    widths = {"forecast": 1, "carried": CARRIED, "slope": 2, "trust": KERNELS}
    memory = {name: value.new_zeros(len(value), width) for name, width in widths.items()}
    return memory | {"surprise": 1 + readings["noise"] ** 2}


def _message(readings: Readings, memory: Fields) -> Fields:
    """Gives the filter's part of a message. `trust` is the logit of the station's weight in each kernel."""
    return {name: readings[name] for name in Gains.shared} | {name: memory[name] for name in SENT}


def _bounded(sums: Tensor) -> Tensor:
    """Scales sums of outputs times terms to sums of gains times terms, and bounds them so that none can run away."""
    return (GAIN_UNIT * sums).clamp(-LARGEST, LARGEST)


def _plausible(difference: Tensor, noise: Tensor) -> Tensor:
    """Gives nearly 1 for an ordinary difference, and 0 for an outlier, which must not spread to other estimates."""
    return (-(difference.detach() / (REACH * (1 + noise))).square().square().clamp(max=80)).exp()


def _moments(heard: Heard, own: Tensor) -> Tensor:
    """Gives each kernel's weight times what a link adds to the means over those heard, and over those with a reading.

    `own` holds the receiver's forecast, noise, place and slope. Tensors here are [width, links], which is faster.
    """
    forecast, noise, place, slope = own.T.contiguous().split([1, 1, 2, 2])
    their_forecast, carried, their_slope, trust = (heard[name].T.contiguous() for name in SENT)
    seen = heard["seen"].T.round().clamp(0, 1)  # this takes off what noise the link added
    offset = (heard["place"].T.contiguous() - place.detach()).clamp(-FARTHEST, FARTHEST)
    difference = their_forecast - forecast
    innovation = seen * (heard["value"].T - their_forecast)
    rise = (offset * (slope + their_slope)).sum(0, keepdim=True) / 2

    weight = heard.weight.T
    kernels = torch.cat([weight, weight**2 / (1.1 - weight.clamp(max=1))]) * trust.sigmoid()
    kernels = kernels * _plausible(difference.detach().abs() + innovation.detach().abs(), noise.detach())
    of_all = [torch.ones_like(weight), weight, heard.age.T, offset, their_slope, offset * difference, difference, rise]
    of_read = [seen, innovation.detach() ** 2, seen * offset, offset * innovation, innovation]
    columns = torch.cat([*of_all, carried, *of_read, seen * difference, seen * rise])
    return (kernels[:, None] * columns).flatten(0, 1).T.contiguous()


def _means(readings: Readings, memory: Fields, inbox: Inbox) -> Means:
    """Sums `_moments` over the inbox, and divides each sum by the weight that stands behind it."""
    own = torch.cat([memory["forecast"], readings["noise"], readings["place"], memory["slope"]], 1)
    moments = inbox.sum(_moments, own).unflatten(1, (KERNELS, -1))
    heard, of_all, read, of_read = moments.split([1, 10 + CARRIED, 1, 8], 2)
    over_all = (of_all / (heard + LEAST_WEIGHT)).split([1, 1, 2, 2, 2, 2 + CARRIED], 2)
    over_read = (of_read / (read + LEAST_WEIGHT)).split([1, 2, 2, 3], 2)
    return Means._make([heard, *over_all, read, *over_read])


def _evidence(readings: Readings, memory: Fields, inbox: Inbox) -> Evidence:
    """Works out the filter's terms, and from them the network's features."""
    seen = readings["seen"]
    means = _means(readings, memory, inbox)
    innovation = seen * (readings["value"] - memory["forecast"])
    innovation = innovation * _plausible(innovation, readings["noise"])
    level = memory["forecast"].clamp(-REACH, REACH)
    terms = torch.cat([innovation, level, memory["carried"], means.terms.flatten(1), means.read_terms.flatten(1)], 1)

    # A slope shows in how the forecasts and the innovations change with the offset.
    of_forecasts = means.tilt - means.side * means.difference
    of_innovations = means.read_tilt - means.read_side * means.innovation
    against_own = means.read_side * (means.innovation - innovation[:, None]) * seen[:, None]
    slopes = torch.cat([memory["slope"][:, None], means.slope, of_forecasts, of_innovations, against_own], 1)

    with torch.no_grad():
        before = memory["surprise"]
        nearby = means.read[:, 0] / (1 + means.read[:, 0])
        news = seen * (innovation**2 - before) + 2 * nearby * (means.squares[:, 0] - before)
        surprise = (before + FORGETTING * news / 2).clamp(min=LEAST_VARIANCE)
        features = _features(readings, terms, means, surprise)
    return Evidence(terms, slopes, surprise, features)


def _features(readings: Readings, terms: Tensor, means: Means, surprise: Tensor) -> Tensor:
    """Gives the network's input. Sizes enter as logarithms, and as ratios to the `surprise`, so none saturates it."""
    innovation, level, trend = terms[:, :3].split(1, 1)
    noise_variance = readings["noise"] ** 2
    scales = torch.cat([surprise, noise_variance + LEAST_VARIANCE * 10], 1).log().clamp(max=3) / 3 + 0.5
    sizes = torch.cat([level, means.innovation[:, 0], means.difference[:, 0], trend], 1) ** 2
    ratios = (torch.cat([noise_variance, sizes], 1) / surprise).log1p()

    weights = torch.cat([means.heard, means.read], 2).log1p()
    sides = torch.stack([means.side.norm(dim=2), means.read_side.norm(dim=2)], 2)
    unlikeness = (1.01 - means.weight.clamp(max=1)).log() / 2 + 0.5
    links = torch.cat([weights, sides, unlikeness], 2).flatten(1)

    # A term that agrees with the station's own innovation, step after step, deserves a larger gain.
    agreements = 3 * (terms * innovation / surprise / 3).tanh()
    return torch.cat([2 * readings["seen"] - 1, means.age[:, 0].log1p(), scales, ratios, links, agreements], 1)
