"""The distributed frequency controllers that need no training. An action is a share of the bus's limit."""

import torch
from torch import Tensor

from agents.averaging import metropolis
from agents.bus.sensing import per_limit
from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox


class Droop(Program):
    """a = −gain · f + feedforward · power / limit. It sends nothing.

    The textbook controller has no feedforward. With it, a machine meets at once that share of what is drawn from it.
    """

    def __init__(self, gain: float, feedforward: float) -> None:
        super().__init__()
        self.gain, self.feedforward = gain, feedforward

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return memory

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        return memory, self.proportional(readings)

    def proportional(self, readings: Readings) -> Tensor:
        return self.feedforward * per_limit(readings, "power") - self.gain * readings["frequency"]


class Dapi(Droop):
    """Droop plus z, an estimate of the share of its limit that every bus should inject:

        z_i ← z_i − rate · f_i + mixing · Σ_{heard j} (z_j − z_i) / (1 + max(deg_i, deg_j))

    z is held within ±1, so it does not wind up. A bus that is not controllable still measures and relays.
    """

    def __init__(self, gain: float, feedforward: float, rate: float, mixing: float) -> None:
        super().__init__(gain, feedforward)
        self.rate, self.mixing = rate, mixing

    def start(self, readings: Readings) -> Fields:
        return {name: torch.zeros_like(readings["frequency"]) for name in ("estimate", "degree")}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        degree = inbox.count()
        averaged = memory["estimate"] + self.mixing * inbox.sum(metropolis, memory["estimate"], degree)
        estimate = (averaged - self.rate * readings["frequency"]).clamp(-1, 1)
        return {"estimate": estimate, "degree": degree}, estimate + self.proportional(readings)
