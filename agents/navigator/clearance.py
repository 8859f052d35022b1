"""Where a robot's neighbours are, and how fast it may close on an obstacle."""

import torch
from torch import Tensor

from agents.navigator.body import DT, rays
from gnn.inbox import Heard

RAY_GAIN = 10.0  # 1/s
RAY_MARGIN = 0.065  # a little above the robot's radius, since a corner can stand between two rays
SLIDES = 2


def offset_of(heard: Heard, position: Tensor) -> Tensor:
    """Gives the sender's position less the receiver's. A stale one is advanced by its velocity and its age."""
    theirs, velocity = heard["state"].chunk(2, 1)
    return theirs - position + velocity * (heard.age * DT)


def allowed_closing(ranges: Tensor) -> Tensor:
    """Gives the speed at which a robot may move along each ray: a control barrier function of its range."""
    return RAY_GAIN * (ranges - RAY_MARGIN)


def clear_of_obstacles(wanted: Tensor, ranges: Tensor) -> Tensor:
    """Makes a velocity slide along the obstacles on which it closes too fast. In a corner, it then slows down."""
    directions = rays(wanted.shape[1], wanted.dtype)
    allowed = allowed_closing(ranges)
    for _ in range(SLIDES):
        excess, ray = (wanted @ directions.T - allowed).max(1, keepdim=True)
        wanted = wanted - excess.relu() * directions[ray[:, 0]]
    closing = wanted.detach() @ directions.T
    bearable = allowed.clamp(min=0) + 1e-3
    return wanted * (bearable / torch.maximum(closing, bearable)).amin(1, keepdim=True)
