"""Layers as labs write them. Each takes and gives WIDTH features."""

import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops, degree, scatter, softmax

WIDTH = 4


def mlp(inputs, outputs=WIDTH):
    return nn.Sequential(nn.Linear(inputs, 8), nn.Tanh(), nn.Linear(8, outputs))


class DegreeNormalized(pyg.MessagePassing):
    """Counts the degrees at the `end` 1 of the links, or as older code does, at the end 0."""

    def __init__(self, end=1):
        super().__init__(aggr="add")
        self.linear = nn.Linear(WIDTH, WIDTH)
        self.end = end

    def forward(self, x, edge_index):
        edge_index, _ = add_self_loops(edge_index, num_nodes=x.size(0))
        root = degree(edge_index[self.end], x.size(0), dtype=x.dtype).pow(-0.5)
        row, col = edge_index
        return self.propagate(edge_index, x=self.linear(x), norm=root[row] * root[col])

    def message(self, x_j, norm):
        return norm.view(-1, 1) * x_j


class Gated(pyg.MessagePassing):
    """Uses both ends of several tensors, a pair, a softmax that is not told the number of nodes, and `update`."""

    def __init__(self, aggr="add", **options):
        super().__init__(aggr=aggr, **options)
        self.key = nn.Linear(WIDTH, 2)
        self.gate = mlp(4, 1)
        self.value = mlp(2 * WIDTH)
        self.out = nn.LazyLinear(WIDTH) if isinstance(aggr, list) else mlp(2 * WIDTH)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=(x, x), key=self.key(x), own=x)

    def message(self, x_i, x_j, key_i, key_j, index):
        return softmax(self.gate(torch.cat([key_i, key_j], 1)), index) * self.value(torch.cat([x_i, x_j - x_i], 1))

    def update(self, inputs, own):
        return self.out(torch.cat([own, inputs], 1))


class Diffusion(pyg.MessagePassing):
    """Makes attention weights once, uses them for three hops, and keeps a tensor on itself meanwhile."""

    def __init__(self):
        super().__init__(aggr="add")
        self.score = nn.Linear(2 * WIDTH, 1)

    def forward(self, x, edge_index, edge_weight=None):
        self.alpha = self.edge_updater(edge_index, x=x)
        if edge_weight is not None:
            self.alpha = self.alpha * edge_weight[:, None]
        total = x
        for _ in range(3):
            x = self.propagate(edge_index, x=x).tanh()
            total = total + x
        return total

    def edge_update(self, x_i, x_j, index, size_i):
        return softmax(self.score(torch.cat([x_i, x_j], 1)), index, num_nodes=size_i)

    def message(self, x_j):
        return self.alpha * x_j


class TwoReductions(pyg.MessagePassing):
    """Has an `aggregate` of its own, which gives a pair."""

    def __init__(self):
        super().__init__(aggr=None)
        self.out = mlp(2 * WIDTH)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def aggregate(self, inputs, index, dim_size):
        return scatter(inputs, index, 0, dim_size, "mean"), scatter(inputs, index, 0, dim_size, "min")

    def update(self, inputs):
        return self.out(torch.cat(inputs, 1))


class ByHand(nn.Module):
    """Is no MessagePassing. It drops some links by their values, and takes the `end` 1 or 0 for the receiver."""

    def __init__(self, end=1):
        super().__init__()
        self.edge = mlp(WIDTH)
        self.end = end

    def forward(self, h, edges):
        edges = edges[:, (h[edges[0]] - h[edges[1]]).norm(dim=1) < 3]
        receiver, sender = edges[self.end], edges[1 - self.end]
        total = torch.zeros_like(h).index_add_(0, receiver, self.edge(h[sender, :] - h[receiver]))
        h += total / torch.bincount(receiver, minlength=len(h)).clamp(min=1)[:, None]
        return h


class WholeModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = pyg.GCNConv(WIDTH, 6, cached=True)
        self.second = pyg.GATConv(6, WIDTH)
        self.third = pyg.SAGEConv(WIDTH, WIDTH)

    def forward(self, data):
        hidden = nn.functional.dropout(self.first(data.x, data.edge_index).relu(), 0.3, self.training)
        return data.x + self.third(self.second(hidden, data.edge_index), data.edge_index)


class Relative(pyg.MessagePassing):
    def __init__(self, features=WIDTH, outputs=WIDTH):
        super().__init__(aggr="max")
        self.edge = mlp(features + 2, outputs)

    def forward(self, x, pos, edge_index):
        return self.propagate(edge_index, x=x, pos=pos)

    def message(self, x_j, pos_i, pos_j):
        return self.edge(torch.cat([x_j, pos_j - pos_i], 1))
