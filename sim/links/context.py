"""What a link model is told about the run before it starts, and the checks that models share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gnn.network import Schedule
from gnn.shifts import ShiftKind, shift_matrix
from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.worlds.world import World


@dataclass(frozen=True)
class Context:
    """The world and the controller that a link model is prepared for.

    dimensions     of the nodes' positions, or 0 if they have none
    scale          what the shift is divided by, or None if that is worked out anew at each step
    round_seconds  how long a round of messages lasts
    sends_packets  whether the controller's messages already have their header
    messages       the width of each field, for each kind of message that the controller sends
    opened         the links that earlier models in the stack are known to add
    """

    world: World
    seed: int
    dimensions: int
    shift: ShiftKind
    scale: float | None
    schedule: Schedule
    round_seconds: float
    sends_packets: bool
    messages: Sequence[dict[str, int]] = ()
    opened: Sequence[sparse.csr_array] = ()

    def graph(self) -> Graph:
        if self.world.graph is None:
            raise InputError("this needs a fixed graph, and the nodes of this world move")
        return self.world.graph

    def nominal_shift(self) -> sparse.csr_array:
        return shift_matrix(self.graph().matrix, self.shift) / (self.scale or 1.0)

    def find(self, labels: Sequence[str], source: object) -> np.ndarray:
        """Gives the node numbers of the labels, which came from `source`."""
        try:
            return self.world.find(labels)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def ends(self, pairs: Sequence[tuple[str, str]]) -> tuple[np.ndarray, np.ndarray]:
        """Gives the senders and the receivers of links that are named as pairs of labels."""
        for first, second in pairs:
            if first == second:
                raise InputError(f"a link joins two nodes, and this one names '{first}' twice")
        sender, receiver = self.world.find(label for pair in pairs for label in pair).reshape(-1, 2).T
        return sender, receiver

    def named_links(self, pairs: Sequence[tuple[str, str]], directed: bool) -> sparse.csr_array:
        """Gives the matrix that has a one at [receiver, sender] for each of the named links."""
        sender, receiver = self.ends(pairs)
        named = sparse.csr_array((np.ones(len(pairs)), (receiver, sender)), shape=(self.world.nodes,) * 2)
        return (named if directed else named + named.T).astype(bool).astype(float).sorted_indices()

    def read_matrix(self, spec: GraphSpec) -> sparse.csr_array:
        """Reads another graph on some or all of the fixed graph's nodes, and puts its rows and columns in order."""
        shape = self.graph().matrix.shape
        other = read_graph(spec, self.seed)
        numbers = self.find(other.labels, spec.file or "graph")
        entries = other.matrix.tocoo()
        return sparse.csr_array((entries.data, (numbers[entries.row], numbers[entries.col])), shape=shape)

    def possible_links(self) -> sparse.csr_array:
        """Gives a matrix that is positive at each link of the fixed graph that is known to exist at some time."""
        return sum((abs(links) for links in self.opened), abs(self.graph().matrix))

    def require_links(self, matrix: sparse.csr_array, advice: str = "") -> None:
        """Refuses a matrix with an entry that no message could carry."""
        beyond = (abs(matrix) - abs(matrix) * (self.possible_links() != 0)).tocoo()
        rounding = 1e-12 * np.abs(matrix.data).max(initial=0)
        impossible = np.flatnonzero((beyond.data > rounding) & (beyond.row != beyond.col))
        if len(impossible):
            sender, receiver = (self.world.labels[end[impossible[0]]] for end in (beyond.col, beyond.row))
            raise InputError(f"this would need a message from '{sender}' to '{receiver}', which have no link{advice}")

    def require_positions(self) -> None:
        if not self.dimensions:
            raise InputError("this needs the nodes' positions, and the graph gives none")
