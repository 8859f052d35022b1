"""A bound on how far a network's output can move, which holds for every perturbation in a set at once.

With X a layer's input on the unperturbed S, Δ = Ŝ − S and Y_m = Σ_j S^j X H_{m+1+j}, the layer adds the error
Σ_m Ŝ^m Δ Y_m. That is Σ_p P_p(Ŝ) Δ Z_p for polynomials with ‖P_p(Ŝ)‖ ≤ 1: Chebyshev's on an interval that holds the
spectrum of every symmetric Ŝ in the set, or else (Ŝ/ρ)^p with ρ ≥ ‖Ŝ‖. Later layers enlarge it by at most their gains.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from torch import Tensor

from gnn.bounds import NotApplicable, in_chebyshev
from gnn.cuts import Cuts
from gnn.enclosure import is_symmetric, norm_limit
from gnn.layers import Filter
from gnn.network import Network
from gnn.passes import Matrix, as_signal, as_torch, filters
from gnn.response import largest_gain, largest_gain_on_disc

ROUNDING = 1 + 1e-12  # a factor that covers the eigensolver's rounding


class Taps(NamedTuple):
    """Stands for a last layer of which only the taps [K, inputs, outputs] are at hand."""

    taps: Tensor


def certificate(
    network: Network, signal: ArrayLike, adjacency: Matrix, *, links: int | None = None, relative: float | None = None
) -> float:
    """Bounds ‖Φ(X; Ŝ) − Φ(X; S)‖_F over all Ŝ in one of two sets, where S is the network's shift of the adjacency.

    links     up to so many links are lost, each in both directions and on every hop
    relative  Ŝ = S + EᵀS + SE, for any E whose spectral norm is at most this
    """
    cuts = Cuts.of(adjacency, network.shift)
    x = torch.from_numpy(as_signal(signal, network, cuts.adjacency.shape[0]))
    with torch.no_grad():
        return float(certifier(cuts, links=links, relative=relative)(filters(network), x[:, None])[0])


def certifier(cuts: Cuts, *, links: int | None = None, relative: float | None = None) -> "Certifier":
    """Makes the certifier for the one set that is given, as `certificate` describes them."""
    if links is not None and relative is None and links >= 0:
        return LostLinks(cuts, links)
    if relative is not None and links is None and relative >= 0:
        return RelativeError(cuts.shift(), relative)
    raise ValueError("give either `links` or `relative`, from 0 up")


class Certifier:
    """Gives the certificate for one set, as a function of a network's taps through which gradients pass.

    `growth` is the most by which a shift in the set has a larger norm than S, as a factor.
    """

    def __init__(self, shift: sparse.csr_array, growth: float) -> None:
        self.shift = as_torch(shift)
        self.is_symmetric = is_symmetric(shift)
        self.norm = norm_limit(shift) * ROUNDING
        self.reach = growth * self.norm or 1.0
        self.interval = (-self.reach, self.reach)

    def __call__(self, layers: Sequence[Filter | Taps], x: Tensor) -> Tensor:
        """Gives the certificate of each signal in x, which is [nodes, signals, inputs]."""
        x = x.double()
        error = x.new_zeros(1, x.shape[1])
        for number, layer in enumerate(layers):
            taps = layer.taps.double()
            sequence = [x]
            for _ in range(len(taps) - 1):
                sequence.append((self.shift @ sequence[-1].flatten(1)).view_as(x))
            collected = torch.cat(sequence, 2)
            if number > 0:
                error = error * self._gain(taps)
            for taps_of_z in self._taps_of_z(taps):
                error = error + self.error_terms(collected, taps_of_z, taps.shape[1])
            if number + 1 < len(layers):
                assert isinstance(layer, Filter)
                x = collected @ taps.flatten(0, 1)
                x = layer.activation(x if layer.bias is None else x + layer.bias)
        return self.worst(error)

    def error_terms(self, collected: Tensor, taps: Tensor, inputs: int) -> Tensor:
        """Limits ‖ΔZ‖_F for Z = [X, SX, ...] · taps, as [terms, signals]. `collected` goes one hop beyond the taps."""
        raise NotImplementedError

    def worst(self, terms: Tensor) -> Tensor:
        """Gives the most that a perturbation in the set can make of the terms, for each signal."""
        raise NotImplementedError

    def _gain(self, taps: Tensor) -> Tensor:
        return largest_gain(taps, self.interval) if self.is_symmetric else largest_gain_on_disc(taps, self.reach)

    def _taps_of_z(self, taps: Tensor) -> Tensor:
        """Gives for each p the matrix [hops · inputs, outputs] that turns [X, SX, ...] into Z_p."""
        hops = len(taps) - 1
        if not hops:
            return taps[:0]
        of_y = torch.stack([torch.cat([taps[m + 1 :], 0 * taps[:m]]).flatten(0, 1) for m in range(hops)])
        table = in_chebyshev(hops, self.interval) if self.is_symmetric else np.diag(self.reach ** np.arange(hops))
        return torch.tensordot(torch.from_numpy(table), of_y, ([0], [0]))


class RelativeError(Certifier):
    """Certifies against every Ŝ = S + EᵀS + SE with ‖E‖ ≤ ε, for which ‖ΔZ‖ ≤ ε (‖SZ‖ + ‖S‖ ‖Z‖)."""

    def __init__(self, shift: sparse.csr_array, epsilon: float) -> None:
        super().__init__(shift, 1 + 2 * epsilon)
        self.epsilon = epsilon

    def error_terms(self, collected: Tensor, taps: Tensor, inputs: int) -> Tensor:
        z, shifted = (part @ taps for part in (collected[..., :-inputs], collected[..., inputs:]))
        return self.epsilon * (shifted.norm(dim=(0, 2)) + self.norm * z.norm(dim=(0, 2)))[None]

    def worst(self, terms: Tensor) -> Tensor:
        return terms[0]


class LostLinks(Certifier):
    """Certifies against the loss of any k links. Each link has a term, and the k largest are added.

    With no negative weight, losing links never enlarges the shift's norm, and leaves a Laplacian's spectrum above 0.
    """

    def __init__(self, cuts: Cuts, k: int) -> None:
        if cuts.kind == "mean":
            raise NotApplicable("under the shift 'mean' a lost link makes the others weigh more")
        if cuts.adjacency.data.min(initial=0) < 0:
            raise NotApplicable("with negative weights, a lost link can enlarge the shift")
        shift = cuts.shift()
        super().__init__(shift, 1.0)
        self.is_laplacian = cuts.kind == "laplacian"
        if self.is_laplacian and not self.is_symmetric:
            raise NotApplicable("a lost link can enlarge the Laplacian of a directed graph")
        if self.is_laplacian:
            self.interval = (0.0, self.reach)
        first, second = cuts.links[0].T
        self.k = min(k, len(first))
        self.ends = torch.from_numpy(first), torch.from_numpy(second)
        directions = (shift[first, second], shift[second, first]) if len(first) else (np.zeros(0), np.zeros(0))
        self.entries = [torch.from_numpy(entries)[:, None] for entries in directions]

    def error_terms(self, collected: Tensor, taps: Tensor, inputs: int) -> Tensor:
        z = collected[..., :-inputs] @ taps
        first, second = self.ends
        if self.is_laplacian:
            return 2**0.5 * self.entries[0].abs() * (z[first] - z[second]).norm(dim=2)
        sizes = z.norm(dim=2)
        return torch.stack([self.entries[0] * sizes[second], self.entries[1] * sizes[first]], 2).norm(dim=2)

    def worst(self, terms: Tensor) -> Tensor:
        return terms.topk(min(self.k, len(terms)), 0).values.sum(0)
