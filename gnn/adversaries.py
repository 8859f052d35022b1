"""Searches for the perturbation in a set that moves a network's output most. The truth is at least what they find."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gnn.cuts import Cuts
from gnn.layers import Filter
from gnn.network import Network
from gnn.passes import Matrix, as_signal, as_torch, filters
from gnn.ranking import harm_of_cuts, rank_links
from gnn.search import Failure, FailureSearch, ends_of

RUNS = 600
SUSPECTS = 200  # of a graph with more links, only so many of the worst are combined
DENSE_NODES = 300
ASCENTS = 12


def worst_links(network: Network, signal: ArrayLike, adjacency: Matrix, k: int) -> tuple[np.ndarray, float]:
    """Gives the k links [k, 2] whose loss moved the output most, and by how much in the Frobenius norm."""
    cuts = Cuts.of(adjacency, network.shift)
    x = as_signal(signal, network, cuts.adjacency.shape[0])
    pairs = cuts.links[0]
    if not 1 <= k <= len(pairs):
        raise ValueError(f"k must be from 1 to the graph's {len(pairs):,} links")
    links = np.arange(len(pairs))
    if len(pairs) > max(SUSPECTS, k):
        suspects = rank_links(network, x, adjacency).ends[: max(SUSPECTS, k)]
        links = np.searchsorted(pairs @ [len(x), 1], suspects @ [len(x), 1])
    harm = harm_of_cuts(network, x, cuts)

    def squared_harms(failures: list[Failure]) -> list[float]:
        """Gives the squares because those of distant links add up, which is what the search expects."""
        return [harm(links[list(failure)]) ** 2 for failure in failures]

    search = FailureSearch(ends_of(pairs[links], len(x)), squared_harms, RUNS)
    worst = search.worst(k)
    return pairs[links[list(worst)]], search.known[worst] ** 0.5


@torch.inference_mode(False)
@torch.enable_grad()
def worst_relative_error(network: Network, signal: ArrayLike, adjacency: Matrix, epsilon: float) -> float:
    """Gives the largest change that gradient ascent finds over Ŝ = S + EᵀS + SE with ‖E‖ ≤ ε.

    From each dilation, it moves to the E in the set that lies furthest along the gradient, again and again.
    Beyond DENSE_NODES nodes, E is diagonal.
    """
    shift = as_torch(Cuts.of(adjacency, network.shift).shift())
    layers = filters(network)
    x = torch.from_numpy(as_signal(signal, network, len(shift)))
    is_dense = len(x) <= DENSE_NODES
    nominal = _output(layers, x, shift.matmul).detach()

    def change(error: Tensor) -> Tensor:
        left, right = (error.T.matmul, error.matmul) if is_dense else (error.mul, error.mul)

        def perturbed(z: Tensor) -> Tensor:
            shifted = shift @ z
            return shifted + left(shifted) + shift @ right(z)

        return (_output(layers, x, perturbed) - nominal).norm()

    if not network.hops:
        return 0.0
    largest = 0.0
    for sign in (1, -1):
        error = sign * epsilon * (torch.eye(len(x), dtype=x.dtype) if is_dense else torch.ones_like(x[:, :1]))
        for _ in range(ASCENTS):
            found = change(error.requires_grad_())
            largest = max(largest, found.item())
            (gradient,) = torch.autograd.grad(found, error)
            if not gradient.isfinite().all():
                break
            error = epsilon * (_orthogonal_part(gradient) if is_dense else gradient.sign())
    return largest


def _output(layers: Sequence[Filter], x: Tensor, shifted: Callable[[Tensor], Tensor]) -> Tensor:
    """Runs one pass through which gradients flow, where `shifted` multiplies a signal by the shift."""
    for layer in layers:
        sequence = [x]
        for _ in range(layer.hops):
            sequence.append(shifted(sequence[-1]))
        x = layer.combine(torch.cat(sequence, 1))
    return x


def _orthogonal_part(matrix: Tensor) -> Tensor:
    """Gives the matrix of spectral norm 1 that has the largest inner product with this one."""
    left, _, right = torch.linalg.svd(matrix)
    return left @ right
