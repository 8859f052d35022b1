"""The links whose loss moves a network's output most."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.network import Network
from gnn.passes import Matrix, as_shift, as_signal, diffused, filters, forward
from gnn.shifts import ShiftKind, reciprocal, shift_matrix
from gnn.spectrum import spectral_radius

PROBES, SHORTLIST, FEW_LINKS, BLOCK_LINKS = 16, 4, 250, 8192


class Ranking(NamedTuple):
    """Every link, worst first. `harm` is exact for the first `exact` of them, and an estimate for the rest."""

    ends: np.ndarray  # [links, 2], the smaller node number first
    harm: np.ndarray
    exact: int


@dataclass(frozen=True)
class Cuts:
    """The shift of an adjacency matrix, whole or without a link. Its scale and degrees stay those of the whole."""

    adjacency: sparse.csr_array
    kind: ShiftKind
    scale: float

    @cached_property
    def entries(self) -> sparse.coo_array:
        return self.adjacency.tocoo()

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs [links, 2], and for each entry the number of its pair; a self-loop's is −1."""
        low, high = np.sort(np.array(self.entries.coords, np.int64), axis=0)
        number, between, nodes = np.full(len(low), -1), low != high, self.adjacency.shape[0]
        codes, number[between] = np.unique((low * nodes + high)[between], return_inverse=True)
        return np.stack(np.divmod(codes, nodes), 1), number

    def shift(self, without: int | None = None) -> sparse.csr_array:
        whole = self.adjacency
        left = sparse.csr_array((whole.data * (self.links[1] != without), whole.indices, whole.indptr), whole.shape)
        return shift_matrix(left, self.kind, whole.sum(axis=1)) / self.scale

    def terms(self, shift: sparse.csr_array) -> dict[str, np.ndarray]:
        """Losing the entry (i, j) adds theirs · Z_j + own · Z_i + heard · (SZ)_i to (SZ)_i. Each is [entries]."""
        receiver, sender = self.entries.coords
        entry = shift[receiver, sender]
        if self.kind != "mean":
            return {"theirs": -entry} | ({"own": entry} if self.kind == "laplacian" else {})
        rest = 1 - entry * self.scale  # the share of the weights that still arrives
        others = reciprocal(np.where(abs(rest) > 1e-12, rest, 0))
        return {"theirs": -entry * others, "heard": others - 1}


def rank_links(network: Network, signal: ArrayLike, adjacency: Matrix, top: int = 10) -> Ranking:
    """A link's harm is ‖Φ(X; S without it, either way) − Φ(X; S)‖_F, with S the network's own kind of shift.

    A few backward passes estimate all links' harm to first order. The SHORTLIST · `top` worst are then really cut,
    or every link if there are few.
    """
    matrix, kind, scale = as_shift(adjacency), network.shift.kind, network.shift.scale
    cuts = Cuts(matrix, kind, spectral_radius(shift_matrix(matrix, kind)) or 1.0 if scale == "spectral" else scale)
    x, (ends, _) = as_signal(signal, network, matrix.shape[0]), cuts.links
    if not len(ends):
        return Ranking(ends, np.zeros(0), 0)
    harm, nominal = _estimates(network, x, cuts), forward(network, x, cuts.shift())
    order = np.argsort(-harm, kind="stable")
    shortlist = order[: SHORTLIST * top if len(ends) > FEW_LINKS else None]
    harm[shortlist] = [np.linalg.norm(forward(network, x, cuts.shift(link)) - nominal) for link in shortlist]
    shortlist[:] = shortlist[np.argsort(-harm[shortlist], kind="stable")]
    return Ranking(ends[order], harm[order], len(shortlist))


def _estimates(network: Network, x: np.ndarray, cuts: Cuts) -> np.ndarray:
    """[links]. For random signs g, the mean of ⟨g, change⟩² is ‖change‖², and one pass gives ⟨g, change⟩ for all."""
    shift, (ends, number), (receiver, sender) = cuts.shift(), cuts.links, cuts.entries.coords
    backward, terms, squares = _linearised(network, x, shift), cuts.terms(shift), np.zeros(len(ends))
    blocks = [slice(first, first + BLOCK_LINKS) for first in range(0, len(number), BLOCK_LINKS)]
    for signs in np.random.default_rng(0).choice([-1.0, 1.0], (PROBES, len(x), network.outputs)):
        effect = np.zeros(len(number))
        for adjoint, before, after in backward(signs):
            theirs = [np.einsum("ij,ij->i", adjoint.take(receiver[b], 0), before.take(sender[b], 0)) for b in blocks]
            effect += terms["theirs"] * np.concatenate(theirs)
            for name, values in (("own", before), ("heard", after)):
                if name in terms:
                    effect += terms[name] * np.einsum("ij,ij->i", adjoint, values)[receiver]
        squares += np.square(np.bincount(number + 1, effect, len(ends) + 1)[1:])
    return np.sqrt(squares / PROBES)


Backward = Callable[[np.ndarray], Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]]


@torch.inference_mode(False)
@torch.enable_grad()
def _linearised(network: Network, x: np.ndarray, shift: sparse.csr_array) -> Backward:
    """From g to (the gradient of ⟨g, Φ⟩ in Z_k, Z_{k−1}, Z_k) for each hop, last first."""
    tape = []
    for layer in filters(network):
        sequence = diffused(x, [shift] * layer.hops)
        collected = torch.from_numpy(np.hstack(sequence)).requires_grad_()
        tape.append((sequence, collected, output := layer.combine(collected)))
        x = output.detach().numpy()

    def backward(adjoint: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for sequence, collected, output in reversed(tape):
            (gradient,) = torch.autograd.grad(output, collected, torch.from_numpy(adjoint), retain_graph=True)
            *direct, adjoint = map(np.ascontiguousarray, np.hsplit(gradient.numpy(), len(sequence)))
            for hop in reversed(range(len(direct))):
                yield adjoint, sequence[hop], sequence[hop + 1]
                adjoint = direct[hop] + shift.T @ adjoint

    return backward
