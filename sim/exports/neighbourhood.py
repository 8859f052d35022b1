"""What a node must know of a fixed graph, which is built into its program."""

import hashlib

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.padded import LocalShift
from gnn.shifts import BY_DEGREES, ShiftKind, with_own_loops
from sim.errors import InputError
from sim.worlds.world import World

MOST_ENTRIES = 4_000_000


class AnyNeighbours:
    """Serves where every link weighs 1 and no degree matters. A node then takes in whoever it hears."""

    digest: str | None = None

    def __init__(self, kind: ShiftKind, scale: float) -> None:
        self.kind = kind
        self.scale = scale

    def weight(self, number: Tensor, sender: Tensor) -> Tensor:
        """Gives the weight with which the node of this number hears a sender. It is 0 for the node's own echo."""
        return (sender != number).float()

    def shift(self, number: Tensor, senders: Tensor) -> LocalShift:
        return LocalShift(self.kind, self.scale, torch.zeros(1))


class KnownNeighbours(AnyNeighbours):
    """Holds every node's links, of which a node looks up its own. `digest` identifies the graph."""

    def __init__(self, kind: ShiftKind, scale: float, adjacency: sparse.csr_array) -> None:
        super().__init__(kind, scale)
        self.digest = digest_of(adjacency)
        self.loops = torch.tensor(adjacency.diagonal()).float()
        self.degrees = torch.tensor(with_own_loops(adjacency, kind).sum(axis=1)).float()
        links = _without_loops(adjacency)
        counts = np.diff(links.indptr)
        most = max(1, counts.max())
        if len(counts) * most > MOST_ENTRIES:
            size = f"{len(counts):,} nodes of up to {most:,} links each"
            raise InputError(f"the graph's weights are built into the program, and {size} are over {MOST_ENTRIES:,}")
        is_link = np.arange(most) < counts[:, None]
        self.neighbours = torch.zeros(is_link.shape, dtype=torch.int32)
        self.weights = torch.zeros(is_link.shape)
        self.neighbours.numpy()[is_link] = links.indices
        self.weights.numpy()[is_link] = links.data

    def weight(self, number: Tensor, sender: Tensor) -> Tensor:
        return (self.weights[number] * (self.neighbours[number] == sender)).sum(1)

    def shift(self, number: Tensor, senders: Tensor) -> LocalShift:
        degrees = (self.degrees[number], self.degrees[senders]) if self.kind in BY_DEGREES else ()
        return LocalShift(self.kind, self.scale, self.loops[number], degrees)


def neighbourhood(world: World, kind: ShiftKind, scale: float) -> AnyNeighbours:
    if world.graph is None:
        if kind in BY_DEGREES:
            reason = "counts the nodes in range, heard or not, which a moving node cannot know"
            raise InputError(f"the shift '{kind}' {reason}; use 'mean'")
        return AnyNeighbours(kind, scale)
    adjacency = world.adjacency(0)
    if kind in BY_DEGREES or adjacency.diagonal().any() or (adjacency.data != 1).any():
        return KnownNeighbours(kind, scale, adjacency)
    return AnyNeighbours(kind, scale)


def most_neighbours(world: World) -> int:
    """Gives the most links into any node of the world's fixed graph."""
    return int(np.diff(_without_loops(world.adjacency(0)).indptr).max())


def digest_of(adjacency: sparse.csr_array) -> str:
    ordered = adjacency.sorted_indices()
    parts = ordered.indptr.astype(np.int64), ordered.indices.astype(np.int64), ordered.data.astype(np.float32)
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


def _without_loops(adjacency: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(adjacency - sparse.diags_array(adjacency.diagonal()))
