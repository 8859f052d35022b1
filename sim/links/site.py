"""Where a link model is put to work, and the checks that models share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from gnn.shifts import ShiftKind, shift_matrix
from sim.errors import InputError
from sim.graph import Graph
from sim.links.model import LinkModel, Topology
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph

if TYPE_CHECKING:
    from sim.worlds.world import World


@dataclass(frozen=True)
class Site:
    """
    scale     what the shift is divided by; None where that is retaken each step
    messages  the width of each field, for each kind of message that the controller sends
    earlier   the models before this one in the stack, prepared

    For a check that builds no controller, `shift` and `messages` are None.
    """

    world: "World"
    seed: int
    shift: ShiftKind | None = None
    scale: float | None = None
    messages: Sequence[dict[str, int]] | None = None
    earlier: Sequence[LinkModel] = ()

    def graph(self) -> Graph:
        if self.world.graph is None:
            raise InputError("this needs a fixed graph, and the nodes of this world move")
        return self.world.graph

    def nominal_shift(self) -> sparse.csr_array:
        assert self.shift is not None
        return shift_matrix(self.graph().matrix, self.shift) / (self.scale or 1.0)

    def find(self, labels: Sequence[str], source: object) -> np.ndarray:
        try:
            return self.world.find(labels)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def named_links(self, pairs: Sequence[tuple[str, str]], directed: bool) -> sparse.csr_array:
        """Ones at [receiver, sender], for pairs of the labels of sender and receiver."""
        sender, receiver = self.world.find(label for pair in pairs for label in pair).reshape(-1, 2).T
        for link in np.flatnonzero(sender == receiver)[:1]:
            raise InputError(f"a link joins two nodes, and this one names '{pairs[link][0]}' twice")
        named = sparse.csr_array((np.ones(len(pairs)), (receiver, sender)), shape=(self.world.nodes,) * 2)
        return (named if directed else named + named.T).astype(bool).astype(float).sorted_indices()

    def read_matrix(self, spec: GraphSpec) -> sparse.csr_array:
        """Another graph on some or all of the fixed graph's nodes, with its rows and columns in their order."""
        shape, other = self.graph().matrix.shape, read_graph(spec, self.seed)
        numbers, entries = self.find(other.labels, spec.file or "graph"), other.matrix.tocoo()
        return sparse.csr_array((entries.data, (numbers[entries.row], numbers[entries.col])), shape=shape)

    def possible_links(self) -> sparse.csr_array | None:
        """Positive at each link that is known to exist at some time; None where nodes move."""
        if self.world.graph is None:
            return None
        opened = [model.opens() for model in self.earlier if isinstance(model, Topology)]
        return sum((abs(links) for links in opened if links is not None), abs(self.world.graph.matrix))

    def require_links(self, matrix: sparse.csr_array, advice: str = "") -> None:
        """Refuse a matrix with an entry that no message could carry."""
        beyond = (abs(matrix) - abs(matrix) * (self.possible_links() != 0)).tocoo()
        size = 1e-12 * np.abs(matrix.data).max(initial=0)  # less is a product's rounding
        for entry in np.flatnonzero((beyond.data > size) & (beyond.row != beyond.col))[:1]:
            sender, receiver = self.world.labels[beyond.col[entry]], self.world.labels[beyond.row[entry]]
            raise InputError(f"this would need a message from '{sender}' to '{receiver}', which have no link{advice}")

    def require_degrees(self, matrix: sparse.csr_array) -> None:
        if self.shift == "normalized":
            for node in np.flatnonzero(matrix.sum(axis=1) < 0)[:1]:
                raise InputError(
                    f"node '{self.world.labels[node]}' has a negative degree, which 'normalized' cannot take"
                )

    def require_positions(self) -> None:
        if self.world.graph is not None and self.world.graph.positions is None:
            raise InputError("this needs the nodes' positions, and the graph gives none")
