"""The signal heads: how an action becomes a green phase, whichever controller took it."""

import torch
from torch import Tensor

from agents.intersection.legs import Timing

FALLBACK_SECONDS = 20.0


def switched(order: Tensor, age: Tensor, action: Tensor, timing: Timing) -> tuple[Tensor, Tensor]:
    """The phase of this step and its age, each [rows, 1].

    A signal that gets no action, all zeros, gives each phase FALLBACK_SECONDS of green in turn.
    """
    phase, phases = order[:, :1], (order >= 0).sum(1, keepdim=True).clamp(min=1)
    asked = order.gather(1, action.masked_fill(order < 0, -torch.inf).argmax(1, keepdim=True))
    timer = torch.where(age >= timing.lost + FALLBACK_SECONDS / timing.dt, (phase + 1) % phases, phase)
    asked = torch.where(action.any(1, keepdim=True), asked, timer)
    switch = (asked != phase) & (age >= timing.locked)
    return torch.where(switch, asked, phase), age.masked_fill(switch, 0)


def ordered(phase: Tensor, queue: Tensor, member: Tensor) -> Tensor:
    """[rows, PHASES]: `phase`, the others by their longest queue, and then −1. `member` is [rows, PHASES, legs]."""
    longest = queue[:, None].masked_fill(~member, -1).amax(2).scatter(1, phase.long(), torch.inf)
    longest, order = longest.sort(dim=1, descending=True, stable=True)
    return order.masked_fill(longest < 0, -1).to(queue.dtype)
