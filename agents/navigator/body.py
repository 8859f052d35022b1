"""What a navigating robot knows of itself: its size, its limits and its range sensor. Units are metres and seconds."""

import math
from functools import cache

import torch
from torch import Tensor

from agents.saturation import saturated

DT = 0.03
RADIUS = 0.05
TOP_SPEED = 0.5  # along each axis
ACCELERATION = 10.0  # along each axis, under an action of 1
RAY_LENGTH = 0.5
PLANAR_RAYS = 32
SPATIAL_RAYS = 64


@cache
def rays(dimensions: int, dtype: torch.dtype) -> Tensor:
    """Gives the direction of each ray, [rays, dimensions], in the world's axes.

    In the plane, ray k has the angle −π + 2πk/32. In space they are spread evenly, on a Fibonacci spiral.
    """
    with torch.inference_mode(False):  # training shares this
        if dimensions == 2:
            angle = torch.arange(PLANAR_RAYS, dtype=torch.float64) * (math.tau / PLANAR_RAYS) - math.pi
            return torch.stack([angle.cos(), angle.sin()], 1).to(dtype)
        number = torch.arange(SPATIAL_RAYS, dtype=torch.float64)
        height = 1 - (2 * number + 1) / SPATIAL_RAYS
        angle = number * math.pi * (3 - math.sqrt(5))
        across = (1 - height.square()).sqrt()
        return torch.stack([across * angle.cos(), across * angle.sin(), height], 1).to(dtype)


def action_toward(wanted: Tensor, velocity: Tensor) -> Tensor:
    """Gives the action that comes nearest to the `wanted` velocity in one step."""
    return saturated((wanted - velocity) / (ACCELERATION * DT), 1.0)
