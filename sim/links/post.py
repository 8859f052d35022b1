"""One round's messages, as a link model sees them."""

from numbers import Integral

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sim.kernels import links as link_kernels
from sim.links import hashing
from sim.linkset import LinkSet

CALL_STRIDE = 2**20  # a model's later draws in a round have keys this far apart, so that they meet no other model's


class Post:
    """Holds the messages that were sent in one round, one on each of `links`, and what the models decide about them.

    Every tensor here has an entry for each message.

    key       the place in the stack of the model that is at work, which owns the draws and the losses that are made
    lost      the messages that any model has lost so far, or None if none has
    losses    the key of each model that lost some, with its own mask
    delay     the rounds by which each message is late so far, or one number for all
    strength  with which each message arrives, in dBm, or None if no radio acts
    size      the bytes of one message
    silent    the mask of the rows of `links.senders` that send nothing, or None if all send
    """

    __slots__ = ("_draws", "delay", "key", "links", "losses", "lost", "round", "silent", "size", "step", "strength")

    def __init__(self, links: LinkSet, step: int, round: int, size: int = 0, silent: Tensor | None = None) -> None:
        self.links = links
        self.step = step
        self.round = round
        self.size = size
        self.silent = silent
        self.key = self._draws = 0
        self.strength: Tensor | None = None
        self.lost: Tensor | None = None
        self.losses: list[tuple[int, Tensor]] = []
        self.delay: Tensor | int = 0

    def __len__(self) -> int:
        return len(self.links)

    def hand_to(self, key: int) -> "Post":
        """Makes the model at this place in the stack the one at work."""
        self.key = key
        self._draws = 0
        return self

    def lose(self, mask: Tensor | np.ndarray) -> None:
        """Loses the messages at which the mask is true."""
        if not isinstance(mask, Tensor):
            mask = torch.as_tensor(mask, device=self.links.sender.device)
        if mask.dtype is not torch.bool or mask.shape != (len(self.links),):
            raise ValueError(f"post.lose takes [{len(self)}] booleans, not {list(mask.shape)} of {mask.dtype}")
        self.lost = mask if self.lost is None else self.lost | mask
        self.losses.append((self.key, mask))

    def postpone(self, rounds: Tensor | np.ndarray | int) -> None:
        """Delays each message by so many more rounds."""
        if isinstance(rounds, int | Integral) and rounds >= 0:
            self.delay = self.delay + int(rounds)
            return
        each = torch.as_tensor(rounds, device=self.links.sender.device)
        if each.is_floating_point() or each.shape != (len(self.links),) or (len(each) and each.min() < 0):
            raise ValueError(f"post.postpone takes a whole number from 0 up, or [{len(self)}] of them")
        self.delay = each.int() if isinstance(self.delay, int) and not self.delay else self.delay + each.int()

    @property
    def sender(self) -> Tensor:
        """The node number of each message's sender."""
        return self.links.at_sender(self.links.senders.node)

    @property
    def receiver(self) -> Tensor:
        """The node number of each message's receiver."""
        return self.links.at_receiver(self.links.receivers.node)

    @property
    def distance(self) -> Tensor:
        """The distance that each message has to cover."""
        return self.links.lengths()

    def look_up(self, matrix: sparse.csr_array, values: np.ndarray | None = None, absent: float = 0.0) -> Tensor:
        """Gives each message `matrix[receiver, sender]`, or `absent` where the matrix has no such entry.

        `values` may stand in for the matrix's own `data`. Its indices must be sorted.
        """
        places = link_kernels.find(
            matrix.indptr, matrix.indices, self.receiver.cpu().numpy(), self.sender.cpu().numpy()
        )
        found = np.append(matrix.data if values is None else values, absent).take(places)
        return torch.from_numpy(found).to(self.links.sender.device)

    def uniform(self, symmetric: bool = False, fixed: bool = False) -> Tensor:
        """Draws from [0, 1), independently of the model's earlier calls in this round.

        A link draws the same in both directions if `symmetric`, and the same in every round if `fixed`.
        """
        return hashing.uniforms(self.links, self._next_key(), -1 if fixed else self.round, symmetric)

    def chance(self, p: float, symmetric: bool = False) -> Tensor:
        """Gives `uniform(symmetric) < p`, more quickly."""
        return hashing.chances(self.links, self._next_key(), self.round, symmetric, p)

    def lasting_uniform(self, rate: float, symmetric: bool = False) -> Tensor:
        """Draws from [0, 1) that are drawn anew in each round with the probability `rate`, in range or not."""
        return hashing.lasting_uniforms(self.links, self._next_key(), self.round, symmetric, rate)

    def normal_by_place(self, cell: float) -> Tensor:
        """Draws from the standard normal, the same both ways, until an end enters another cell of a grid so wide."""
        return hashing.normals_by_place(self.links, self._next_key(), cell)

    def noisy(self, values: Tensor, std: float, stream: int) -> Tensor:
        """Gives each message its sender's row of `values` plus normal noise, which is independent for each `stream`."""
        noisy = hashing.with_noise(values.detach(), self.links, self.key + (stream << 32), self.round, std)
        return noisy + (values - values.detach())[self.links.sender] if values.requires_grad else noisy

    def _next_key(self) -> int:
        self._draws += 1
        return self.key + (self._draws - 1) * CALL_STRIDE
