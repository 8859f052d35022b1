"""The graph convolution."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from gnn.activations import ACTIVATIONS
from gnn.dense import DenseLayer, dense
from gnn.layers.layer import Layer


class Filter(Layer):
    """Computes σ(Σ_{k<K} S^k X H_k + b), with K taps H_k of [inputs, outputs]. A readout is a filter of one tap."""

    kind = "filter"

    def __init__(self, inputs: int, outputs: int, taps: int = 1, activation: str = "none", bias: bool = True) -> None:
        super().__init__(inputs, outputs, taps - 1, taps=taps, activation=activation, bias=bias)
        self.activation = ACTIVATIONS[activation]
        bound = (taps * inputs) ** -0.5
        # Held as [outputs, taps · inputs], the order in which the product is fastest.
        self.weight = nn.Parameter(torch.empty(outputs, taps * inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    @classmethod
    def from_taps(cls, taps: ArrayLike, bias: ArrayLike | None = None, activation: str = "none") -> "Filter":
        """Makes a float64 filter from taps [K, inputs, outputs], or [K] for one feature, and a bias [outputs]."""
        matrices = torch.as_tensor(taps, dtype=torch.float64)
        if matrices.ndim == 1:
            matrices = matrices[:, None, None]
        count, inputs, outputs = matrices.shape
        layer = cls(inputs, outputs, count, activation, bias is not None).double()
        with torch.no_grad():
            layer.taps.copy_(matrices)
            if layer.bias is not None:
                layer.bias.copy_(torch.as_tensor(bias, dtype=torch.float64))
        return layer

    @property
    def taps(self) -> Tensor:
        """The taps H_k, [K, inputs, outputs], as a view of the parameters."""
        return self.weight.view(self.outputs, -1, self.inputs).permute(1, 2, 0)

    def combine(self, z: Tensor) -> Tensor:
        return dense(z, *self.as_dense())

    def as_dense(self) -> DenseLayer:
        return self.weight, self.bias, self.activation
