"""One round's messages, as a link model sees them."""

from functools import cache

import numpy as np
import torch
from scipy import sparse
from scipy.special import ndtri
from torch import Tensor

from sim.draws import kernels as draws
from sim.links import kernels
from sim.links.linkset import LinkSet


class Post:
    """A message on each link. Every array here has an entry a link, and every draw belongs to the model at work."""

    def __init__(self, links: LinkSet, step: int, round: int) -> None:
        self.links, self.step, self.round = links, step, round
        self.key = 0
        self.lost: np.ndarray | None = None
        self.unsent: np.ndarray | None = None
        self.delay: np.ndarray | int = 0

    def __len__(self) -> int:
        return len(self.links)

    def lose(self, mask: np.ndarray) -> None:
        self.lost = mask if self.lost is None else self.lost | mask

    def postpone(self, rounds: np.ndarray | int) -> None:
        self.delay = self.delay + rounds

    @property
    def sender(self) -> np.ndarray:
        """The sender's node number."""
        return self.links.senders.node.take(self.links.sender)

    @property
    def receiver(self) -> np.ndarray:
        return self.links.receivers.node.take(self.links.receiver)

    @property
    def distance(self) -> np.ndarray:
        return self.links.lengths()

    def look_up(self, matrix: sparse.csr_array, values: np.ndarray | None = None, absent: float = 0.0) -> np.ndarray:
        """`matrix[receiver, sender]`, or the entry of `values` that stands in that one's place; else `absent`."""
        places = kernels.find(matrix.indptr, matrix.indices, self.receiver, self.sender)
        return np.append(matrix.data if values is None else values, absent).take(places)

    def uniform(self, symmetric: bool = False, fixed: bool = False) -> np.ndarray:
        """Draws from [0, 1): the same in both directions if `symmetric`, and in every round if `fixed`."""
        return draws.uniforms(self._ends(symmetric), self.key, -1 if fixed else self.round)

    def lasting_uniform(self, rate: float, symmetric: bool = False) -> np.ndarray:
        """Draws from [0, 1) that each round are redrawn with probability `rate`, in range or not."""
        return draws.lasting_uniforms(self._ends(symmetric), self.key, self.round, rate)

    def noisy(self, values: Tensor, std: float, stream: int) -> Tensor:
        """values [links, width] plus normal noise. Each `stream` is independent of the others."""
        exact = values.detach().numpy()
        key, quantiles = self.key + (stream << 32), _quantiles(exact.dtype) * std
        noisy = torch.from_numpy(draws.with_noise(exact, self._ends(False), key, self.round, quantiles))
        return noisy + (values - values.detach()) if values.requires_grad else noisy

    def _ends(self, symmetric: bool) -> draws.Ends:
        links = self.links
        return links.receivers.tag, links.senders.tag, links.receiver, links.sender, symmetric


@cache
def _quantiles(dtype: np.dtype) -> np.ndarray:
    quantiles = ndtri((np.arange(4096) + 0.5) / 4096)
    return (quantiles / quantiles.std()).astype(dtype)
