"""The signal controllers that need no training."""

import torch
from torch import Tensor

from agents.intersection import legs
from agents.intersection.legs import FORECAST, PHASES, Timing
from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox

MARGIN = 1e-4  # a rival must lead by more than rounding


class FixedTime(Program):
    """Runs a cycle of fixed length. Green is split as Webster does, by each phase's largest flow over saturation.

    The cycle starts `progression` × the intersection's `distance` late, which at 1 makes green waves. It sends nothing.
    """

    def __init__(self, timing: Timing, cycle: float, progression: float, evenness: float) -> None:
        super().__init__()
        self.timing = timing
        self.cycle = round(cycle / timing.dt)
        self.progression = progression
        self.evenness = evenness

    def start(self, readings: Readings) -> Fields:
        serves = readings["serves"][:, None] == torch.arange(PHASES)[:, None]
        ratio = (serves * (readings["flow"] / readings["saturation"].clamp(min=1e-9))[:, None]).amax(2)
        exists = serves.any(2).to(ratio.dtype)
        phases = exists.sum(1, keepdim=True).clamp(min=1)
        share = torch.lerp(ratio / ratio.sum(1, keepdim=True).clamp(min=1e-9), exists / phases, self.evenness)
        cycle = (phases * self.timing.locked).clamp(min=self.cycle)
        wanted = exists * self.timing.lost + share * (cycle - phases * self.timing.lost)
        spare = (wanted - self.timing.locked).clamp(min=0)  # every phase gets its least, and these share the rest
        spare = spare / spare.sum(1, keepdim=True).clamp(min=1e-9) * (cycle - phases * self.timing.locked)
        return {"ends": (exists * self.timing.locked + spare).cumsum(1).round()}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        ends = memory["ends"]
        now = (readings["clock"] - (self.progression * readings["distance"]).round()) % ends[:, -1:].clamp(min=1)
        return memory, (readings["order"] == (now >= ends).sum(1, keepdim=True)).to(ends.dtype)


class MaxPressure(Program):
    """Gives green to the phase of highest pressure, Σ over its approaches a of s_a (x_a − downstream · Σ_b r_ab x_b).

    s is the saturation flow over the intersection's mean, and r the turning shares. x is a road's queue, those waiting
    to enter it, and those due at its stop line within `lookahead` seconds. The far end of a road tells its queue, and
    the near end what it sent; the last that was heard stands. The green phase stays for `min_green` seconds, and then
    until a rival's pressure passes its own, raised by the share `loyalty`, by `hysteresis` seconds of saturation flow.
    """

    def __init__(
        self, timing: Timing, min_green: float, hysteresis: float, loyalty: float, lookahead: float, downstream: float
    ) -> None:
        super().__init__()
        self.least_age = timing.lost + min_green / timing.dt
        self.hysteresis = hysteresis / timing.dt
        self.loyalty = loyalty
        self.downstream = downstream
        self.lookahead = lookahead / timing.dt

    def start(self, readings: Readings) -> Fields:
        return {"beyond": torch.zeros_like(readings["queue"]), "due": torch.zeros_like(readings["sent"])}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        queue = readings["queue"][:, :, None]
        return {"legs": torch.cat([queue, readings["sent"].view(len(queue), -1, FORECAST)], 2).flatten(1)}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        told, heard, age = legs.from_neighbours(readings, inbox, "legs")
        beyond = torch.where(heard[..., 0] > 0, told[..., 0], memory["beyond"])
        known = torch.where(heard > 0, told[..., 1:], memory["due"].view_as(told[..., 1:]))
        due = legs.brought_forward(known, torch.where(heard > 0, age, 1))

        counted = (self.lookahead - torch.arange(FORECAST, dtype=due.dtype)).clamp(0, 1)
        here = readings["queue"] + readings["waiting"] + counted[0] * readings["near"] + due[..., 1:] @ counted[1:]
        there = beyond + readings["sent"].view_as(due) @ counted
        weight = here - self.downstream * (legs.turns(readings) * there[:, None]).sum(2)
        saturation = readings["saturation"]
        member = legs.served(readings)
        unit = legs.mean_saturation(readings)
        pressure = (member * (saturation * weight / unit**2)[:, None]).sum(2)

        threshold = pressure[:, :1] + self.loyalty * pressure[:, :1].clamp(min=0) + self.hysteresis
        is_forbidden = (readings["order"] < 0) | (readings["age"] < self.least_age - 1e-6)
        scores = (pressure - threshold).masked_fill(is_forbidden, -1)
        scores[:, 0] = MARGIN
        return {"beyond": beyond, "due": due.flatten(1)}, scores
