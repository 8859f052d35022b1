"""A flocking GNN that never acts itself: it schedules the gains of a fixed law, under which an aligned flock rests.

A robot keeps an estimate m of the velocity that the flock will share, and steers toward it. With a the largest thrust:

    g = the weighted mean of its own m and those that it heard, less its own m
    m ← m + g
    target = m + follow ⊙ (the mean velocity that it heard − m) + lead ⊙ g
    d ← keep ⊙ d + Σ_k dodge_k ⊙ threat_k
    u = a · (share ⊙ tanh((target − v) / (a · MOST_SHARE · dt)) + d)

Each m is a mean of earlier ones, so none ever leaves the range of the velocities at the start, and all come to agree.
Then g is zero, v settles on m, and a threat can only push two robots apart. So every gain comes to multiply a zero, and
no output of the network can keep a flock accelerating.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.learned import DelayedGnn, require_delayed
from agents.program import Readings
from agents.robot.kernels import RANGES
from agents.robot.sensing import Approach, ApproachSensing, FlockSensing
from gnn.activations import tanh
from gnn.dense import side_by_side
from gnn.inbox import Fields, Heard, Inbox
from gnn.network import Network

LEAST_SHARE = 0.05
MOST_SHARE = 1.4  # above 1, so that full thrust is within reach of the network's bounded outputs
MOST_FOLLOW = 0.7  # below 1, so that m always has a say
MOST_LEAD = 6.0
MOST_DODGE = 12.0
MOST_KEEP = 0.8  # a dodge may outlast the message that called for it, but it dies away
WEIGHT_RANGE = 3.0  # the natural logarithm of a robot's weight in the averaging lies within plus and minus this
SLOW = 0.2  # m/s; the sign of an error fades to zero below about this
WIDTHS = (2, 2, 2, 2, 2 * len(RANGES), 1, 1)  # of the fields of FlockGains


class FlockGains(NamedTuple):
    """Holds the gains of one step. All but the weights have a column for each axis, and `dodge` for each range too.

    In the next step's averaging, a robot counts for `weight` to its neighbours and for `own_weight` to itself.
    """

    share: Tensor
    follow: Tensor
    lead: Tensor
    keep: Tensor
    dodge: Tensor
    weight: Tensor
    own_weight: Tensor


def bounded(outputs: Tensor) -> FlockGains:
    """Turns any outputs of a network into gains under which a flock comes to rest."""
    share, follow, lead, keep, dodge, weight, own_weight = outputs.sigmoid().split(WIDTHS, 1)
    return FlockGains(
        share=LEAST_SHARE + (MOST_SHARE - LEAST_SHARE) * share,
        follow=MOST_FOLLOW * follow,
        lead=MOST_LEAD * lead.square(),
        keep=MOST_KEEP * keep,
        dodge=MOST_DODGE * dodge.square(),
        weight=(WEIGHT_RANGE * (2 * weight - 1)).exp(),
        own_weight=(WEIGHT_RANGE * (2 * own_weight - 1)).exp(),
    )


class FlockGainSensing(FlockSensing):
    """Gives a network the inputs from which it schedules a robot's gains: those of `approach`, m − v and g.

    Each vector is mirrored into the quadrant in which m − v is positive, since the gains should not depend on that.
    """

    features = ApproachSensing.features + 4
    outputs = sum(WIDTHS)

    def __init__(self, dt: float, max_acceleration: float) -> None:
        super().__init__(dt)
        self.max_acceleration = max_acceleration
        self.approach = ApproachSensing(dt)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """Gives the inputs of a robot whose estimate is its own velocity, and that has heard no other estimate."""
        zero = torch.zeros_like(readings["state"][:, 2:])
        return self.inputs(self.approach.sensed(readings, inbox), zero, zero)

    def inputs(self, approach: Approach, error: Tensor, move: Tensor) -> Tensor:
        """Gives the inputs of a robot whose m − v is `error`, and whose estimate has just moved by `move`."""
        vectors = side_by_side([error, 4 * move, approach.disagreement, 2 * approach.threat])
        sign = error / (error.abs() + SLOW)
        return side_by_side([approach.trust, vectors * side_by_side([sign] * (vectors.shape[1] // 2))])

    def program(self, network: Network) -> "FlockGainScheduler":
        require_delayed(network, "the sensing 'gains'")
        return FlockGainScheduler(self, network)


class FlockGainScheduler(DelayedGnn):
    """Runs the law. Beside the network's part, a message holds the robot's state, its estimate and its weight."""

    sensing: FlockGainSensing

    def start(self, readings: Readings) -> Fields:
        velocity = readings["state"][:, 2:].contiguous()
        one = torch.ones_like(velocity[:, :1])
        own = {"estimate": velocity, "dodge": torch.zeros_like(velocity), "weight": one, "own_weight": one}
        return super().start(readings) | own

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return super().message(readings, memory) | {"estimate": memory["estimate"], "weight": memory["weight"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        sensing = self.sensing
        heard_weight, difference = inbox.sum(_weighted_difference, memory["estimate"]).split([1, 2], 1)
        move = difference / (heard_weight + memory["own_weight"])
        estimate = memory["estimate"] + move
        error = estimate - readings["state"][:, 2:]

        approach = sensing.approach.sensed(readings, inbox)
        inputs = sensing.inputs(approach, error, move)
        registers, outputs = self.network.step(inputs, memory, self.for_layers(readings, inbox), readings["node"])
        gains = bounded(outputs)

        in_one_step = sensing.max_acceleration * MOST_SHARE * sensing.dt
        to_target = torch.lerp(error, -approach.disagreement, gains.follow) + gains.lead * move
        steer = gains.share * tanh(to_target / in_one_step)
        dodge = sum((gains.dodge * approach.threat).split(2, 1), gains.keep * memory["dodge"])
        own = {"estimate": estimate, "dodge": dodge, "weight": gains.weight, "own_weight": gains.own_weight}
        return registers | own, sensing.max_acceleration * (steer + dodge)


def _weighted_difference(heard: Heard, estimate: Tensor) -> Tensor:
    """Gives each message's weight, and that times the excess of its estimate. Noise cannot make a weight negative."""
    weight = heard["weight"].clamp(min=0)
    return side_by_side([weight, weight * (heard["estimate"] - estimate)])
