"""Runs the PyG layers that are graph filters, σ(Σ_k S^k X H_k + b), as a `Filter` on PyG's own parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor, nn
from torch_geometric import nn as pyg

from gnn.layers import Filter, Layer

Taps = tuple[list[Tensor], Tensor | None]
"""The transposed taps H_kᵀ, each [outputs, inputs], and the bias."""


def _polynomial(coefficients: Sequence[float], weight: Tensor, bias: Tensor | None) -> Taps:
    return [coefficient * weight for coefficient in coefficients], bias


def _chebyshev(layer: Any, ones: Tensor) -> Taps:
    """With PyG's default λ_max = 2, the scaled Laplacian is −S, so this is Σ_k T_k(−S) X W_k in powers of S."""
    count = len(layer.lins)
    taps = [torch.zeros_like(layer.lins[0].weight)] * count
    for degree, linear in enumerate(layer.lins):
        for power, coefficient in enumerate(chebyshev.cheb2poly(np.eye(count)[degree])):
            taps[power] = taps[power] + (-1) ** power * float(coefficient) * linear.weight
    return taps, layer.bias


def _sage(layer: Any, ones: Tensor) -> Taps:
    own = layer.lin_r.weight if layer.root_weight else torch.zeros_like(layer.lin_l.weight)
    return [own, layer.lin_l.weight], layer.lin_l.bias


def _simple_spectral(layer: Any, ones: Tensor) -> Taps:
    return _polynomial([layer.alpha] + [(1 - layer.alpha) / layer.K] * layer.K, layer.lin.weight, layer.lin.bias)


def _page_rank(layer: Any, ones: Tensor) -> Taps:
    restarts = [layer.alpha * (1 - layer.alpha) ** hop for hop in range(layer.K)]
    return _polynomial([*restarts, (1 - layer.alpha) ** layer.K], ones.diag(), None)


def _batch_norm(layer: Any, ones: Tensor) -> Taps:
    scale = (layer.running_var + layer.eps).rsqrt() * (layer.weight if layer.affine else 1)
    return [scale.diag()], (layer.bias if layer.affine else 0) - scale * layer.running_mean


# Each takes the layer, and a one for each input. Whether a layer's options and the graph let it be this filter, and on
# which shift, is not listed here: that is found by comparing it with PyG's own answer.
TAPS: dict[type, Callable[[Any, Tensor], Taps]] = {
    nn.Identity: lambda layer, ones: ([ones.diag()], None),
    nn.Linear: lambda layer, ones: ([layer.weight], layer.bias),
    nn.BatchNorm1d: _batch_norm,
    pyg.Linear: lambda layer, ones: ([layer.weight], layer.bias),
    pyg.BatchNorm: lambda layer, ones: _batch_norm(layer.module, ones),
    pyg.TAGConv: lambda layer, ones: ([linear.weight for linear in layer.lins], layer.bias),
    pyg.GCNConv: lambda layer, ones: _polynomial([0, 1], layer.lin.weight, layer.bias),
    pyg.SGConv: lambda layer, ones: _polynomial([0] * layer.K + [1], layer.lin.weight, layer.lin.bias),
    pyg.SSGConv: _simple_spectral,
    pyg.LGConv: lambda layer, ones: _polynomial([0, 1], ones.diag(), None),
    pyg.APPNP: _page_rank,
    pyg.ChebConv: _chebyshev,
    pyg.GraphConv: lambda layer, ones: ([layer.lin_root.weight, layer.lin_rel.weight], layer.lin_rel.bias),
    pyg.SAGEConv: _sage,
}
ACTIVATION_FUNCTIONS = (
    torch.relu,
    torch.tanh,
    torch.abs,
    *(getattr(nn.functional, name) for name in ("relu", "tanh", "elu", "leaky_relu")),
)


def may_be_filter(layer: Any, inputs: int) -> bool:
    """Says whether the layer is of a class with taps, and has no option that they could not follow."""
    if type(layer) not in TAPS or vars(layer).get("dropout"):
        return False
    taps, _ = TAPS[type(layer)](layer, torch.ones(inputs))
    return all(tap.shape[1] == inputs for tap in taps)


def is_activation(layer: Any) -> bool:
    """Says whether the layer may be a filter's σ, for which the bounds need |σ(a) − σ(b)| ≤ |a − b| and σ(0) = 0."""
    if type(layer) is nn.LeakyReLU:
        return abs(layer.negative_slope) <= 1
    if type(layer) is nn.ELU:
        return abs(layer.alpha) <= 1
    return type(layer) in (nn.ReLU, nn.ReLU6, nn.Tanh, nn.Softsign, nn.Dropout) or layer in ACTIVATION_FUNCTIONS


class PygFilter(Filter):
    """A filter that works its taps out from a PyG layer's parameters, so that training leaves a layer of that class."""

    def __init__(self, source: Any, inputs: int) -> None:
        taps, _ = TAPS[type(source)](source, torch.ones(inputs))
        Layer.__init__(self, inputs, len(taps[0]), len(taps) - 1)  # it has no parameters of its own, as a Filter has
        self.source = source
        self.after: list[Callable[[Tensor], Tensor]] = []  # the model holds these, and sets their mode
        self.register_buffer("ones", torch.ones(inputs), persistent=False)

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        return torch.cat(self._taps()[0], 1)

    @property
    def bias(self) -> Tensor | None:  # type: ignore[override]
        return self._taps()[1]

    def activation(self, x: Tensor) -> Tensor:
        for function in self.after:
            x = function(x)
        return x

    def _taps(self) -> Taps:
        return TAPS[type(self.source)](self.source, self.get_buffer("ones"))
