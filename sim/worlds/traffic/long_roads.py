"""The far stretches of long roads, which are kept apart so that one such road does not lengthen every node's state."""

import numpy as np
import torch
from torch import Tensor

NEAR_STEPS = 128  # the most steps of travel before a stop line that are held for every approach


def far_steps(travel: np.ndarray) -> np.ndarray:
    """Gives the whole steps of each road's `travel` that lie beyond NEAR_STEPS."""
    return np.maximum(np.ceil(travel) - NEAR_STEPS, 0).astype(int)


class FarStretches:
    """Delays the vehicles that enter a long road, until they are NEAR_STEPS from its stop line.

    Its state is [episodes, long roads, steps]: those that leave each far stretch in each of the next steps.
    Values by approach are [rows, legs], as elsewhere in the world.
    """

    def __init__(self, travel: np.ndarray) -> None:
        steps = torch.from_numpy(far_steps(travel)).flatten()
        self.approaches = steps.nonzero()[:, 0]
        self.steps = steps[self.approaches]
        self.approaches_of_a_city = len(steps)

    def start(self, flow: Tensor) -> Tensor:
        """Gives the state in which each stretch carries the `flow` of its approach."""
        is_filled = torch.arange(int(self.steps.max())) < self.steps[:, None]
        return self._by_episode(flow)[:, self.approaches, None] * is_filled

    def advance(self, state: Tensor, entering: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the next state, and by approach those that enter the near stretch, of long and short roads alike."""
        by_episode = self._by_episode(entering)
        moved = torch.nn.functional.pad(state[..., 1:], (0, 1))
        moved[:, torch.arange(len(self.steps)), self.steps - 1] = by_episode[:, self.approaches]
        return moved, by_episode.index_copy(1, self.approaches, state[..., 0]).view_as(entering)

    def vehicles(self, state: Tensor, like: Tensor) -> Tensor:
        """Gives the vehicles on each approach's far stretch, in the shape of `like`."""
        empty = torch.zeros_like(self._by_episode(like))
        return empty.index_copy(1, self.approaches, state.sum(2)).view_as(like)

    def _by_episode(self, by_approach: Tensor) -> Tensor:
        return by_approach.reshape(-1, self.approaches_of_a_city)
