"""What a flock's cost does not see, and training should still avoid."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sim.links.linkset import LinkSet
from sim.worlds.world import Trajectory

TOO_NEAR = 0.2


def proximity(trajectory: Trajectory, links: Sequence[LinkSet]) -> Tensor:
    """Σ (1 − d/TOO_NEAR)² over the steps and the pairs at a distance d below TOO_NEAR, per robot."""
    states, ends = trajectory.states["state"], []
    for step, now in enumerate(links):
        near = now.lengths() < TOO_NEAR
        ends.append(np.stack([now.receiver[near], now.sender[near]]) + step * len(now.receivers))
    receiver, sender = states.flatten(0, 2)[torch.from_numpy(np.concatenate(ends, 1)), :2]
    return (1 - (receiver - sender).norm(dim=1) / TOO_NEAR).square().sum() / (2 * states.shape[2])


def unrest(trajectory: Trajectory, links: Sequence[LinkSet]) -> Tensor:
    """The mean of ‖u‖² over an episode's last tenth. A flock that accelerates in step for ever has no cost."""
    actions = trajectory.actions
    return actions[len(actions) * 9 // 10 :].square().sum(3).mean((0, 2)).sum()
