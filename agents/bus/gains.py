"""The gains that a bus can afford, given its own inertia, damping and limit, and the control period.

A bus cannot know how fast the grid swings. It samples once a period T, so its feedback on frequency drives some of
the swings that are faster than 1 / (2T). Its damping D takes energy out of every swing, and so does feedforward of the
power that is drawn from its machine. With inertia M and a feedforward β, no swing grows while the gain stays below

    ceiling = √(D² + 8 β D M / T)

The swing that sets this bound is one of nearly two samples a cycle. The bound is close where D T / M is small.
"""

import torch
from torch import Tensor

from agents.program import Readings
from gnn.inbox import Fields, Inbox

FEEDFORWARD = 0.8
LEAST_DECAY = 0.1  # per second; with a smaller D / M the ceiling would leave a bus almost no gain
TINY = 1e-18  # keeps a root's gradient finite at a bus that is not controllable


def per_limit(readings: Readings, name: str) -> Tensor:
    """Gives a reading in MW as a share of the bus's limit, or zero where the bus is not controllable."""
    limit = readings["limit"]
    return readings[name] * torch.where(limit > 0, 1 / limit, 0)


def inertial_share(readings: Readings, dt: float) -> Tensor:
    """Gives M / (M + 2 D T), which is near 1 for a heavy machine, and 0 for a bus with no machine."""
    inertia = readings["inertia"]
    return torch.where(inertia > 0, inertia / (inertia + 2 * dt * readings["damping"]), 0)


def safe_feedforward(readings: Readings, dt: float) -> Tensor:
    """Gives the share of its drawn power that a bus meets at once.

    A light machine takes less, because it would turn the noise of its power meter into an error of frequency.
    """
    return FEEDFORWARD * inertial_share(readings, dt)


def gain_ceiling(readings: Readings, feedforward: Tensor | float, dt: float) -> Tensor:
    """Gives the largest gain on frequency that lets no swing grow, in limits per Hz."""
    damping = _damping(readings)
    return (damping**2 + 8 * feedforward * damping * per_limit(readings, "inertia") / dt + TINY).sqrt()


def rate_ceiling(readings: Readings) -> Tensor:
    """Gives the largest step of an integrator z that never drifts off, in limits per Hz, where (1 − β) z is injected.

    A swing of one sample a cycle looks like a steady error, and only the bus's damping tells the two apart.
    """
    return 5 * _damping(readings)


def own_or_borrowed(own: Tensor | float, field: str, readings: Readings, memory: Fields, inbox: Inbox) -> Tensor:
    """Gives a bus with a controllable machine its `own` gain, and any other the mean of those heard in this `field`.

    A bus that hears nobody keeps the gain in its memory.
    """
    count = inbox.count()
    borrowed = torch.where(count > 0, inbox.sum(field).clamp(min=0) / count.clamp(min=1), memory[field])
    return torch.where(per_limit(readings, "inertia") > 0, own, borrowed)


def _damping(readings: Readings) -> Tensor:
    """Gives the bus's damping in limits per Hz, raised to LEAST_DECAY times its inertia where it is less."""
    return torch.maximum(per_limit(readings, "damping"), LEAST_DECAY * per_limit(readings, "inertia"))
