"""A small graph like the world's, on which a layer's answer on the nodes is compared with PyG's own."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.pyg.calls import Call, Inputs, Widths
from gnn.pyg.interception import Links

NODES = 13
ISOLATED = 5
DENSITY = 0.3
JITTER = 0.02
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4}


@dataclass(frozen=True)
class GraphKind:
    """Says what a world's graph is like, as far as that changes what a layer does."""

    directed: bool = False
    weighted: bool = False
    loops: bool = False

    @classmethod
    def of(cls, adjacency: sparse.csr_array) -> "GraphKind":
        directed = (adjacency != adjacency.T).nnz > 0
        return cls(directed, bool((adjacency.data != 1).any()), bool(adjacency.diagonal().any()))

    def example(self, random: np.random.Generator) -> np.ndarray:
        """Draws an adjacency matrix of this kind, with an entry at [receiver, sender] and one isolated node."""
        linked = random.random((NODES, NODES)) < DENSITY
        linked |= np.roll(np.eye(NODES, dtype=bool), 2, 1)
        np.fill_diagonal(linked, self.loops & (np.arange(NODES) % 3 == 0))
        matrix = linked * (random.uniform(0.5, 1.5, linked.shape) if self.weighted else 1.0)
        matrix[ISOLATED] = 0
        matrix[:, ISOLATED] = 0
        return matrix if self.directed else np.maximum(matrix, matrix.T)


def example_inputs(adjacency: np.ndarray, widths: Widths, dtype: torch.dtype) -> Inputs:
    """Gives random values on this graph. The links are in order of receiver, and a self-loop's `edges` are zeros."""
    random = np.random.default_rng(1)
    receiver, sender = np.nonzero(adjacency)
    edges = random.normal(size=(len(sender), widths.edges)) * (receiver != sender)[:, None]
    return Inputs(
        x=torch.tensor(random.normal(size=(NODES, widths.features)), dtype=dtype),
        pos=torch.tensor(random.normal(size=(NODES, widths.positions)), dtype=dtype),
        sender=torch.tensor(sender),
        receiver=torch.tensor(receiver),
        weight=torch.tensor(adjacency[receiver, sender], dtype=dtype),
        edges=torch.tensor(edges, dtype=dtype),
    )


def whole_graph_answer(call: Call, inputs: Inputs) -> Any:
    """Runs a layer as PyG does, on copies that it may change."""
    return call(Inputs(*(values.clone() for values in vars(inputs).values())))


class Probe:
    """Holds a copy of a layer in evaluation mode, `inputs` on a small graph, and the output that is `expected`.

    The copy's parameters are moved a little, so that weights which start at zero hide nothing. It is in float64, unless
    the layer's code cannot run in that.
    """

    def __init__(self, call: Call, kind: GraphKind, widths: Widths) -> None:
        self.kind = kind
        self.widths = widths
        self.adjacency = kind.example(np.random.default_rng(0))
        try:
            self._prepare(call, example_inputs(self.adjacency, widths, torch.float64))
        except RuntimeError:
            self._prepare(call, example_inputs(self.adjacency, widths, torch.float32))

    def undirected(self) -> "Probe":
        return Probe(self.call, replace(self.kind, directed=False), self.widths)

    def matches(self, found: Tensor, expected: Tensor | None = None) -> bool:
        expected = self.expected if expected is None else expected
        tolerance = TOLERANCES[self.inputs.x.dtype]
        if found.shape != expected.shape:
            return False
        return torch.allclose(found.double(), expected.double(), rtol=tolerance, atol=tolerance, equal_nan=True)

    def links_into(self, block: slice) -> tuple[Links, Tensor]:
        """Gives the links into a block of nodes, and the sender of each."""
        inputs = self.inputs
        row = inputs.receiver - block.start
        heard = (row >= 0) & (inputs.receiver < block.stop) & (inputs.receiver != inputs.sender)
        loop = torch.tensor(self.adjacency.diagonal()[block], dtype=inputs.x.dtype)
        return Links(row[heard], inputs.weight[heard], inputs.edges[heard], loop), inputs.sender[heard]

    def _prepare(self, call: Call, inputs: Inputs) -> None:
        self.inputs = inputs
        self.call = copy.deepcopy(call).to(inputs.x.dtype).eval()
        whole_graph_answer(self.call, inputs)  # lazy parameters now take their shapes
        for parameter in self.call.parameters():
            if parameter.is_floating_point() and not torch.nn.parameter.is_lazy(parameter):
                parameter.add_(JITTER * torch.rand_like(parameter))
        self.expected = whole_graph_answer(self.call, inputs)
