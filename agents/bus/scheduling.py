"""A GNN that never acts itself: it schedules the gains of a fixed law, within bounds that keep the grid stable.

With w the power drawn from its machine as a share of its limit, a bus keeps an estimate z of the share to inject:

    z ← z + pull · (the weighted mean of the z that it heard − z)
    z ← z + tracking · (w − z) − rate · f
    a = z + feedforward · (w − z) − gain · f − lagged · (f + the f of the step before)

In every steady state f is zero and all w and z are equal. Each gain then multiplies a zero, so no output of the network
can move a grid that is at rest, and a small swing meets the linear law alone.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.bus.gains import gain_ceiling, inertial_share, own_or_borrowed, per_limit, safe_feedforward
from agents.learned import DelayedGnn, require_delayed
from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Heard, Inbox
from gnn.network import Network

# The bounds of the gains. The first three are shares of `inertial_share`, and the next two of the bus's ceiling.
LEAST_FEEDFORWARD = 0.3
MOST_FEEDFORWARD = 0.9
MOST_TRACKING = 0.7
MOST_GAIN = 0.8  # `gain` and `rate` together
MOST_LAGGED = 0.8
MOST_PULL = 0.7  # at a bus that acts; nearer to 1, estimates could flip with each step and drive a fast swing
MOST_RELAY_PULL = 0.95
MOST_RATE = 0.4  # the share of MOST_GAIN that may go to `rate`
WEIGHT_RANGE = 4.0  # the natural logarithm of a bus's weight in the averaging lies within plus and minus this
MOST_ESTIMATE = 2.0  # a heavy machine may be drawn on beyond its limit, and must be able to say so

TYPICAL_ERROR = 0.005  # Hz
TYPICAL_SHARE = 0.05
TYPICAL_GAIN = 15.0  # limits per Hz
STATE = ("estimate", "weight", "ceiling", "frequency")


class ScheduledGains(NamedTuple):
    """Holds the gains of one step, each [rows, 1].

    In the averaging, a bus counts for `own_weight` to itself now, and for `weight` to its neighbours in the next step.
    """

    feedforward: Tensor
    tracking: Tensor
    gain: Tensor
    lagged: Tensor
    rate: Tensor
    own_weight: Tensor
    weight: Tensor


def bounded(outputs: Tensor, readings: Readings, dt: float, borrowed: Tensor) -> ScheduledGains:
    """Turns any outputs [rows, 7] of a network into gains under which no swing grows.

    A bus with no controllable machine only integrates, at a rate that follows from the ceiling that it has `borrowed`.
    """
    feedforward, tracking, gain, lagged, rate, own_weight, weight = outputs.sigmoid().split(1, 1)
    heavy = inertial_share(readings, dt) * (readings["limit"] > 0)
    feedforward = heavy * (LEAST_FEEDFORWARD + (MOST_FEEDFORWARD - LEAST_FEEDFORWARD) * feedforward)
    tracking = heavy * MOST_TRACKING * tracking
    fast = feedforward + (1 - feedforward) * tracking / 2  # the feedforward that the fastest swing meets
    ceiling = gain_ceiling(readings, fast, dt)
    # Feedback on the mean of two samples is blind to the swing that sets the ceiling, but it is late for slower ones.
    in_time = feedforward * per_limit(readings, "inertia") / dt
    rate = MOST_RATE * rate
    return ScheduledGains(
        feedforward=feedforward,
        tracking=tracking,
        gain=MOST_GAIN * ceiling * gain * (1 - rate),
        lagged=MOST_LAGGED * lagged * ceiling * in_time / (ceiling + in_time + 1e-9),
        rate=MOST_GAIN * rate * torch.where(heavy > 0, ceiling, borrowed),
        own_weight=(WEIGHT_RANGE * (2 * own_weight - 1)).exp(),
        weight=(WEIGHT_RANGE * (2 * weight - 1)).exp(),
    )


class GainSensing(Sensing):
    """Gives a network the inputs from which it schedules a bus's gains. They are ratios, so they fit any grid.

    Five describe the bus and what it heard. The other six are zero in every steady state.
    """

    adapts_to = ("dt",)
    features = 11
    outputs = len(ScheduledGains._fields)

    def __init__(self, dt: float) -> None:
        self.dt = dt

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """Gives the inputs of a bus that remembers nothing and has heard nothing."""
        zero = torch.zeros_like(readings["frequency"])
        return self.inputs(readings, dict.fromkeys(STATE, zero), count=zero, weight=zero, gap=zero)

    def inputs(self, readings: Readings, memory: Fields, count: Tensor, weight: Tensor, gap: Tensor) -> Tensor:
        """Gives the inputs of a bus that heard `count` messages of total `weight`, whose mean z is `gap` higher."""
        frequency = readings["frequency"]
        controllable = (readings["limit"] > 0).to(frequency.dtype)
        deadbeat = per_limit(readings, "inertia") / self.dt
        context = [
            controllable,
            2 * deadbeat / (deadbeat + TYPICAL_GAIN),
            inertial_share(readings, self.dt),
            2 / (1 + count),
            weight.log1p() / 2,
        ]
        power = per_limit(readings, "power")
        errors = [
            frequency / TYPICAL_ERROR,
            (frequency - memory["frequency"]) / TYPICAL_ERROR,
            frequency * deadbeat / TYPICAL_SHARE,
            (power - per_limit(readings, "control")) / TYPICAL_SHARE,
            controllable * (power - memory["estimate"]) / TYPICAL_SHARE,
            gap / TYPICAL_SHARE,
        ]
        return torch.cat([*context, torch.cat(errors, 1).asinh()], 1)

    def program(self, network: Network) -> "GainScheduler":
        require_delayed(network, "the sensing 'gains'")
        return GainScheduler(self, network)


class GainScheduler(DelayedGnn):
    """Runs the law at the top of this module, with the gains that the network gives in each step.

    Beside the network's part, a message holds the estimate, its weight, and the bus's ceiling.
    """

    sensing: GainSensing

    def start(self, readings: Readings) -> Fields:
        return super().start(readings) | {name: torch.zeros_like(readings["frequency"]) for name in STATE}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {name: memory[name] for name in ("estimate", "weight", "ceiling")} | self.network.send(memory)

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        dt = self.sensing.dt
        frequency = readings["frequency"]
        power = per_limit(readings, "power")
        count = inbox.count()
        heard_weight, difference = inbox.sum(_weighted_difference, memory["estimate"]).split(1, 1)
        gap = difference / (heard_weight + 1e-9)
        inputs = self.sensing.inputs(readings, memory, count=count, weight=heard_weight, gap=gap)
        registers = {name: values for name, values in memory.items() if name not in STATE}
        registers, outputs = self.network.step(inputs, registers, inbox, readings["node"])
        own_ceiling = gain_ceiling(readings, safe_feedforward(readings, dt), dt)
        ceiling = own_or_borrowed(own_ceiling, "ceiling", readings, memory, inbox)
        gains = bounded(outputs, readings, dt, ceiling)

        most_pull = torch.full_like(frequency, MOST_RELAY_PULL).masked_fill(readings["limit"] > 0, MOST_PULL)
        estimate = memory["estimate"] + most_pull * difference / (heard_weight + gains.own_weight)
        estimate = estimate + gains.tracking * (power - estimate) - gains.rate * frequency
        estimate = estimate.clamp(-MOST_ESTIMATE, MOST_ESTIMATE)
        feedback = gains.gain * frequency + gains.lagged * (frequency + memory["frequency"])
        action = estimate + gains.feedforward * (power - estimate) - feedback
        state = {"estimate": estimate, "weight": gains.weight, "ceiling": ceiling, "frequency": frequency}
        return registers | state, action


def _weighted_difference(heard: Heard, estimate: Tensor) -> Tensor:
    """Gives each message's weight, and that times the excess of its estimate.

    A noisy link cannot make a weight negative. A late estimate pulls less, or the buses would chase each other's past.
    """
    weight = heard["weight"].clamp(min=0)
    return torch.cat([weight, weight * (heard["estimate"] - estimate) / (1 + heard.age)], 1)
