"""Attention over the neighbours that were heard, with edge features."""

import torch
from torch import Tensor, nn

from gnn.activations import ACTIVATIONS
from gnn.dense import applied, first_columns, side_by_side
from gnn.edges import EDGE, WithEdges, link_features
from gnn.inbox import Fields, Heard, Inbox
from gnn.layers.layer import Layer


class Attention(Layer):
    """Computes σ([x_i, Σ_{heard j} α_ij m_ij] W + b), where e_ij holds the `edges` features of a link:

        h_ij = relu(x_i A + x_j B + e_ij C + c)        m_ij = relu(h_ij V + v)        s_ij = h_ij Q + q

    Each of the `heads` weighs its own part of m's `channels` by α_ij = exp(s_ij) / (1 + Σ_k exp(s_ik)). The 1 lets a
    node attend to nobody. A node sends only the first `message` numbers of its x. The shift is not used.
    Unless the inbox has edge features of its own, they are the `link_features`.
    """

    kind = "attention"

    def __init__(
        self, inputs: int, outputs: int, channels: int, heads: int, edges: int, message: int | None, activation: str
    ) -> None:
        settings = {"channels": channels, "heads": heads, "edges": edges, "message": message, "activation": activation}
        super().__init__(inputs, outputs, 1, **settings)
        self.message = inputs if message is None else message
        if self.message > inputs:
            raise ValueError(f"a message of {message} numbers does not fit in {inputs} inputs")
        if channels % heads:
            raise ValueError(f"{channels} channels cannot be shared equally among {heads} heads")
        self.heads = heads
        self.edge_features = edges
        self.offer_width = self.message
        self.activation = ACTIVATIONS[activation]
        self.own = nn.Linear(inputs, channels)
        self.link = nn.Linear(self.message + edges, channels, bias=False)
        self.values = nn.Linear(channels, channels)
        self.scores = nn.Linear(channels, heads)
        self.dense = nn.Linear(inputs + channels, outputs)

    def send(self, memory: Tensor) -> Tensor:
        return first_columns(memory, self.message)

    def offer(self, work: Fields, hop: int) -> Tensor:
        return self.send(work["latest"])

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        def scored(heard: Heard, own_part: Tensor) -> tuple[Tensor, Tensor]:
            known = side_by_side([heard[field], heard[EDGE]])
            hidden = (applied(self.link, known) + own_part).relu_()
            return applied(self.scores, hidden), applied(self.values, hidden, torch.relu_)

        if not isinstance(inbox, WithEdges):
            inbox = WithEdges(inbox, link_features)
        nobody = own.new_zeros(len(own), 1, self.heads), own.new_zeros(len(own), 1, self.values.out_features)
        return inbox.softmax(scored, applied(self.own, own), besides=nobody)

    def combine(self, z: Tensor) -> Tensor:
        return applied(self.dense, z, self.activation)
