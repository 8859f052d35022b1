"""The edge-variant filter, which gives every link a weight of its own at every hop."""

from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from gnn.activations import ACTIVATIONS
from gnn.dense import applied
from gnn.inbox import Heard, Inbox
from gnn.layers.layer import Layer


class EdgeVariant(Layer):
    """Computes σ(Σ_{k<K} Φ_k ⋯ Φ_1 X H_k + b), where each learned Φ_k is zero except on the links and the diagonal.

    Row i of each Φ_k belongs to node i. So the layer serves one graph only, and is not permutation equivariant.
    """

    kind = "edge_variant"
    codes: Tensor  # [links], ascending: receiver · nodes + sender

    def __init__(self, inputs: int, outputs: int, taps: int, activation: str, nodes: int, links: int) -> None:
        super().__init__(inputs, outputs, taps - 1, taps=taps, activation=activation, nodes=nodes, links=links)
        self.nodes = nodes
        self.activation = ACTIVATIONS[activation]
        self.register_buffer("codes", torch.zeros(links, dtype=torch.int64))
        self.on_links = nn.Parameter(torch.rand(links, self.hops) * (2 * nodes / (nodes + links)))
        self.on_diagonal = nn.Parameter(torch.rand(nodes, self.hops) * (2 * nodes / (nodes + links)))
        self.dense = nn.Linear(taps * inputs, outputs)

    @classmethod
    def fresh(cls, inputs: int, outputs: int, graph: sparse.csr_array | None, **options: Any) -> Self:
        codes = _codes(graph)
        assert graph is not None
        layer = cls(inputs, outputs, nodes=graph.shape[0], links=len(codes), **options)
        layer.codes.copy_(codes)
        return layer

    def require(self, graph: sparse.csr_array | None) -> None:
        if not torch.equal(_codes(graph), self.codes) or (graph is not None and graph.shape[0] != self.nodes):
            raise ValueError("an edge-variant layer serves only the graph that it was made for, and this is another")

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        hops = slice(first_hop, first_hop + own.shape[1] // self.inputs)

        def function(heard: Heard, receiver: Tensor) -> Tensor:
            code = receiver[:, 0] * self.nodes + heard.sender
            link = torch.searchsorted(self.codes, code).clamp(max=len(self.codes) - 1)
            weights = self.on_links[link, hops] * (self.codes[link] == code)[:, None]  # an added link has none
            return heard[field] * weights.repeat_interleave(self.inputs, 1)

        return inbox.sum(function, node) + own * self.on_diagonal[node[:, 0], hops].repeat_interleave(self.inputs, 1)

    def combine(self, z: Tensor) -> Tensor:
        return applied(self.dense, z, self.activation)


def _codes(graph: sparse.csr_array | None) -> Tensor:
    entries = None if graph is None else graph.tocoo()
    if entries is None or (entries.row == entries.col).all():
        raise ValueError("an edge-variant layer needs a fixed graph with links")
    codes = entries.row.astype(np.int64) * entries.shape[0] + entries.col
    return torch.from_numpy(np.sort(codes[entries.row != entries.col]))
