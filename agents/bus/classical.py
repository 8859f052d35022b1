"""The distributed frequency controllers that need no training. An action is a share of the bus's limit."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from agents.averaging import metropolis
from agents.bus.gains import gain_ceiling, own_or_borrowed, per_limit, rate_ceiling, safe_feedforward
from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox

OWN_MIXING = 0.7  # nearer to 1, estimates on a ring of buses would flip with each step, and drive a fast swing


class BusGains(NamedTuple):
    """Holds the gains of `Droop` and `Dapi`. Each is one number for all buses, or [rows, 1]."""

    feedforward: Tensor | float
    gain: Tensor | float  # limits per Hz
    rate: Tensor | float = 0.0  # limits per Hz and step
    weight: Tensor | float = 1.0  # the share of its estimate that a bus injects


@dataclass(frozen=True)
class OwnGains:
    """Lets each bus work out its gains. `gain` and `rate` are shares of the bus's ceiling.

    A `feedforward` of None leaves that to the bus too.
    """

    dt: float
    feedforward: float | None
    gain: float
    rate: float = 0.0

    def of(self, readings: Readings) -> BusGains:
        """Gives the gains of the buses that have these readings."""
        feedforward = safe_feedforward(readings, self.dt) if self.feedforward is None else self.feedforward
        ceiling = gain_ceiling(readings, feedforward, self.dt)
        weight = 1 - feedforward  # buses with the same estimate then inject the same share, whatever their feedforward
        rate = torch.minimum(self.rate * ceiling / (weight + 1e-9), rate_ceiling(readings))
        return BusGains(feedforward, self.gain * ceiling, rate, weight)


class Droop(Program):
    """Injects a = −gain · f + feedforward · power / limit, and sends nothing.

    The textbook controller has no feedforward. With it, a machine meets at once that share of what is drawn from it.
    """

    def __init__(self, gains: BusGains | OwnGains) -> None:
        super().__init__()
        self.gains = gains

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return memory

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        return memory, _proportional(readings, self.gains_of(readings))

    def gains_of(self, readings: Readings) -> BusGains:
        """Gives the gains of the buses that have these readings."""
        return self.gains.of(readings) if isinstance(self.gains, OwnGains) else self.gains


class Dapi(Droop):
    """Adds to droop an estimate z of the share of its limit that every bus should inject:

        z_i ← z_i − rate · f_i + mixing · Σ_{heard j} (z_j − z_i) / (1 + max(deg_i, deg_j))

    z is held within ±1, so it does not wind up. A bus that is not controllable still measures and relays.
    Under `OwnGains` a bus with no controllable machine has no rate of its own, and takes the mean of those it hears.

    With a `mixing` of None, each bus takes one at which its new z is a weighted mean of its own and those that it
    heard. The averaging is then stable on every graph, and under any loss or delay.
    """

    def __init__(self, gains: BusGains | OwnGains, mixing: float | None) -> None:
        super().__init__(gains)
        self.mixing = mixing

    def start(self, readings: Readings) -> Fields:
        names = ("estimate", "degree", "rate") if isinstance(self.gains, OwnGains) else ("estimate", "degree")
        return {name: torch.zeros_like(readings["frequency"]) for name in names}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        gains = self.gains_of(readings)
        degree = inbox.count()
        updated = {"degree": degree}
        rate = gains.rate
        if "rate" in memory:
            rate = own_or_borrowed(rate, "rate", readings, memory, inbox)
            updated["rate"] = rate
        mixing = OWN_MIXING * (1 + 1 / degree.clamp(min=1)) if self.mixing is None else self.mixing
        averaged = memory["estimate"] + mixing * inbox.sum(metropolis, memory["estimate"], degree)
        estimate = (averaged - rate * readings["frequency"]).clamp(-1, 1)
        return {"estimate": estimate} | updated, gains.weight * estimate + _proportional(readings, gains)


def _proportional(readings: Readings, gains: BusGains) -> Tensor:
    """Gives the droop law's action, feedforward · power / limit − gain · f."""
    return gains.feedforward * per_limit(readings, "power") - gains.gain * readings["frequency"]
