"""One round's messages, as a link model sees them."""

import math
from functools import cache, lru_cache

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
        self.losses: list[tuple[int, np.ndarray]] = []  # what each model lost, by its key
        self.unsent: np.ndarray | None = None
        self.delay: np.ndarray | int = 0

    def __len__(self) -> int:
        return len(self.links)

    def lose(self, mask: np.ndarray) -> None:
        self.lost = mask if self.lost is None else self.lost | mask
        self.losses.append((self.key, mask))

    def postpone(self, rounds: np.ndarray | int) -> None:
        self.delay = self.delay + rounds

    @property
    def sender(self) -> np.ndarray:
        """The sender's node number."""
        return self.at_sender(self.links.senders.node)

    @property
    def receiver(self) -> np.ndarray:
        return self.at_receiver(self.links.receivers.node)

    def at_sender(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of `links.senders`."""
        return kernels.gather(values, self.links.sender)

    def at_receiver(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of `links.receivers`."""
        return kernels.gather(values, self.links.receiver)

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

    def chance(self, p: float, symmetric: bool = False) -> np.ndarray:
        """`uniform(symmetric) < p`, more quickly."""
        return draws.chances(self._ends(symmetric), self.key, self.round, p)

    def lasting_uniform(self, rate: float, symmetric: bool = False) -> np.ndarray:
        """Draws from [0, 1) that each round are redrawn with probability `rate`, in range or not."""
        return draws.lasting_uniforms(self._ends(symmetric), self.key, self.round, *_geometric(rate))

    def noisy(self, values: Tensor, std: float, stream: int) -> Tensor:
        """[links, width], the sender's row of `values` plus normal noise, which is independent for each `stream`."""
        exact = values.detach().numpy()
        key, quantiles = self.key + (stream << 32), _quantiles(exact.dtype) * std
        noisy = torch.from_numpy(draws.with_noise(exact, self._ends(False), key, self.round, quantiles))
        return noisy + (values - values.detach())[self.links.sender] if values.requires_grad else noisy

    def _ends(self, symmetric: bool) -> draws.Ends:
        links = self.links
        return links.receivers.tag, links.senders.tag, links.receiver, links.sender, symmetric


@lru_cache(maxsize=64)
def _geometric(rate: float) -> tuple[int, np.ndarray]:
    """About the mean, and the quantiles, of the rounds from one redraw to the next."""
    gaps = np.ceil(_exponential() / -math.log1p(-min(rate, 1 - 1e-12)))
    return int(1 / rate) + 1, gaps.astype(np.int64)


@cache
def _exponential() -> np.ndarray:
    return -np.log((np.arange(2**16) + 0.5) / 2**16)


@cache
def _quantiles(dtype: np.dtype) -> np.ndarray:
    quantiles = ndtri((np.arange(4096) + 0.5) / 4096)
    return (quantiles / quantiles.std()).astype(dtype)
