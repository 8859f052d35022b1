"""The links whose loss moves a network's output most."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.cuts import Cuts
from gnn.network import Network
from gnn.passes import Matrix, as_shift, as_signal, diffused, filters, forward
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radius

PROBES, BLOCK_LINKS = 16, 8192
LEAST_CUTS, MOST_CUTS = 4, 50  # as multiples of the links asked for
SHORTFALL = 1.6  # by the probes' chance alone, about one estimate in a hundred is short by more
FEW_LINKS, LOCAL_NODES = 250, 10_000


class Ranking(NamedTuple):
    """Every link, worst first. `harm` is exact for the first `exact` of them, and an estimate for the rest."""

    ends: np.ndarray  # [links, 2], the smaller node number first
    harm: np.ndarray
    exact: int


def rank_links(network: Network, signal: ArrayLike, adjacency: Matrix, top: int = 10) -> Ranking:
    """A link's harm is ‖Φ(X; S without it, either way) − Φ(X; S)‖_F, with S the network's own kind of shift.

    A few backward passes estimate every link's harm to first order. Links are then really cut, in that order, until
    the next could not reach the `top` even if its estimate were as far short as any seems to be. Few links are all cut.
    """
    matrix, kind, scale = as_shift(adjacency), network.shift.kind, network.shift.scale
    cuts = Cuts(matrix, kind, spectral_radius(shift_matrix(matrix, kind)) or 1.0 if scale == "spectral" else scale)
    x, (ends, _) = as_signal(signal, network, matrix.shape[0]), cuts.links
    if not len(ends):
        return Ranking(ends, np.zeros(0), 0)
    estimates, harm_of = _estimates(network, x, cuts), _harm(network, x, cuts)
    order = np.argsort(-estimates, kind="stable")
    harm, shortfall, exact = estimates[order], SHORTFALL, 0
    least, most = (len(ends),) * 2 if len(ends) <= FEW_LINKS else (LEAST_CUTS * top, MOST_CUTS * top)
    for link in order[:most]:
        if exact >= least and shortfall * estimates[link] <= np.sort(harm[:exact])[-top]:
            break
        harm[exact] = harm_of(link)
        shortfall, exact = max(shortfall, harm[exact] / (estimates[link] or np.inf)), exact + 1
    ranks = np.r_[np.argsort(-harm[:exact], kind="stable"), exact : len(ends)]
    return Ranking(ends[order[ranks]], harm[ranks], exact)


def _harm(network: Network, x: np.ndarray, cuts: Cuts) -> Callable[[int], float]:
    """Exact. A cut shows only within the network's hops of it, and those outputs depend on nothing beyond twice that."""
    nominal, local = forward(network, x, cuts.shift()), len(x) > LOCAL_NODES

    def harm(link: int) -> float:
        nonlocal local
        if not local:
            return float(np.linalg.norm(forward(network, x, cuts.shift(link)) - nominal))
        nodes, part, link = cuts.around(link, 2 * network.hops)
        local = len(nodes) < len(x) / 4  # in a small world, finding the part costs more than it saves
        before, after = (forward(network, x[nodes], part.shift(without)) for without in (None, link))
        return float(np.linalg.norm(after - before))

    return harm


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
