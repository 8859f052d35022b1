"""Runs a network of graph filters on whole-graph matrices, in the pieces that the bounds and rankings need."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import islice
from typing import TypeAlias, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.layers import Filter
from gnn.network import Network

Matrix: TypeAlias = sparse.sparray | np.ndarray
Shifts: TypeAlias = Matrix | Sequence[Matrix]
"""One shift for the whole pass, or one for each hop."""


def filters(network: Network) -> list[Filter]:
    """Gives the network's layers in float64. Raises ValueError unless each is a graph filter."""
    layers = [layer for _, layer in network.stack]
    for number, layer in enumerate(layers):
        if not isinstance(layer, Filter):
            raise ValueError(f"layer {number} is of the kind '{layer.kind}', and not a graph filter")
    return [f if f.weight.dtype == torch.float64 else deepcopy(f).double() for f in cast(list[Filter], layers)]


def as_shift(matrix: Matrix) -> sparse.csr_array:
    """Gives the matrix as a sparse float64 array by rows. One that is so already is not copied."""
    ready = isinstance(matrix, sparse.csr_array) and matrix.dtype == np.float64
    shift = matrix if ready else sparse.csr_array(matrix, dtype=np.float64)
    if shift.ndim != 2 or shift.shape[0] != shift.shape[1]:
        raise ValueError(f"a shift is a square matrix, not of shape {shift.shape}")
    return shift


def as_torch(shift: sparse.csr_array) -> torch.Tensor:
    """Gives a sparse matrix through whose product with a dense tensor gradients pass."""
    entries = shift.tocoo()
    indices = torch.from_numpy(np.array(entries.coords, np.int64))
    with torch.sparse.check_sparse_tensor_invariants():
        return torch.sparse_coo_tensor(indices, torch.from_numpy(entries.data), shift.shape).coalesce()


def as_signal(signal: ArrayLike, network: Network, nodes: int) -> np.ndarray:
    """Gives the signal as [nodes, inputs]. A network of one input also takes [nodes]."""
    values = np.ascontiguousarray(signal, dtype=np.float64)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape != (nodes, network.inputs):
        raise ValueError(f"the signal has the shape {values.shape}, and [{nodes}, {network.inputs}] is needed")
    return values


def by_layer(shifts: Shifts, layers: Sequence[Filter]) -> Iterator[list[sparse.csr_array]]:
    """Gives the shift of each hop of each layer. Hops that were given the same object still share one."""
    hops = sum(layer.hops for layer in layers)
    given = list(shifts) if isinstance(shifts, Sequence) else [shifts] * hops
    distinct = {id(shift): shift for shift in given}
    converted = {key: as_shift(shift) for key, shift in distinct.items()}
    if len(given) != hops:
        raise ValueError(f"the network takes {hops} hops, and {len(given)} shifts are given")
    remaining = (converted[id(shift)] for shift in given)
    return (list(islice(remaining, layer.hops)) for layer in layers)


def diffused(x: np.ndarray, shifts: Sequence[sparse.csr_array]) -> list[np.ndarray]:
    """Gives the shifted signals Z_0 = X and Z_k = S_k Z_{k−1}."""
    sequence = [x]
    for shift in shifts:
        sequence.append(shift @ sequence[-1])
    return sequence


@torch.no_grad()
def combined(layer: Filter, sequence: Sequence[np.ndarray]) -> np.ndarray:
    """Gives a layer's output σ(Σ_k Z_k H_k + b) from the shifted signals Z_k."""
    return layer.combine(torch.from_numpy(np.hstack(sequence))).numpy()


def forward(network: Network, signal: ArrayLike, shifts: Shifts) -> np.ndarray:
    """Gives the output Φ(X; S), [nodes, outputs], of one pass on the `rounds` schedule."""
    layers = filters(network)
    x = as_signal(signal, network, len(np.asarray(signal)))
    for layer, hops in zip(layers, by_layer(shifts, layers), strict=True):
        x = combined(layer, diffused(x, hops))
    return x


class ClosedForm:
    """Evaluates σ(Σ_k Z_k H_k + b) for each layer straight from its taps, as a check on what the nodes compute.

    rounds    Z_0 = X,        Z_k = S_k Z_{k−1}, with a shift for each hop
    delayed   Z_0(t) = X(t),  Z_k(t) = S(t) Z_{k−1}(t−1), with zeros before the first step
    """

    def __init__(self, network: Network) -> None:
        self.layers = filters(network)
        self.delayed = network.schedule == "delayed"
        self.earlier: dict[int, list[np.ndarray]] = {}  # each layer's Z_k of the step before

    @torch.no_grad()
    def step(self, signal: np.ndarray, shifts: Sequence[Matrix]) -> np.ndarray:
        """Gives the outputs of the next step. `shifts` has one for each hop, or under `delayed` just one."""
        x = np.asarray(signal, np.float64)
        remaining = iter(shifts)
        for number, layer in enumerate(self.layers):
            if self.delayed:
                earlier = self.earlier.get(number, [np.zeros_like(x)] * layer.hops)
                sequence = [x, *(shifts[0] @ z for z in earlier[: layer.hops])]
                self.earlier[number] = sequence
            else:
                sequence = diffused(x, list(islice(remaining, layer.hops)))
            total = sum(torch.from_numpy(z) @ tap for z, tap in zip(sequence, layer.taps, strict=True))
            x = layer.activation(torch.as_tensor(total if layer.bias is None else total + layer.bias)).numpy()
        return x
