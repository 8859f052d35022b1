"""A fixed graph whose nodes carry the user's own labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gnn.shifts import BY_DEGREES, ShiftKind, with_own_loops
from sim.errors import InputError

EQUATOR_KM = 40_075


@dataclass(frozen=True)
class Graph:
    """`matrix[i, j]` is the weight with which node i hears node j; the diagonal holds self-loops.

    labels     [nodes], text, distinct
    matrix     [nodes, nodes], float64, sorted indices, with no duplicates and no stored zeros
    positions  [nodes, 2] in the unit of distance, where the source gives them
    unit_km    the kilometres in that unit, where the source states it
    """

    labels: Sequence[str]
    matrix: sparse.csr_array
    positions: np.ndarray | None = None
    unit_km: float | None = None

    @property
    def nodes(self) -> int:
        return len(self.labels)

    @property
    def links(self) -> int:
        """The number of pairs of nodes that have a link in either direction."""
        return linked_pairs(self.matrix).shape[1]

    @property
    def directed(self) -> bool:
        return bool((self.matrix != self.matrix.T).nnz)

    def positions_km(self) -> np.ndarray:
        """Gives the positions [nodes, 2] in km. Those with no stated unit are taken as km, unless they cannot be."""
        assert self.positions is not None
        if self.unit_km is None and (farthest := abs(self.positions).max()) > EQUATOR_KM:
            reason = f"its coordinates state no unit, and {farthest:,.0f} is too large for km"
            raise InputError(f"graph: {reason}; state one, as in unit: m")
        return self.positions * (self.unit_km or 1.0)


def linked_pairs(matrix: sparse.csr_array) -> np.ndarray:
    """Gives the pairs [2, pairs] that have a link in either direction, in ascending order and lower number first."""
    upper = sparse.triu(abs(matrix) + abs(matrix.T), k=1, format="csr").sorted_indices().tocoo()
    return np.stack([upper.row, upper.col]).astype(np.int64)


def require_degrees(matrix: sparse.csr_array, labels: Sequence[str], shift: ShiftKind) -> None:
    """Refuses a negative degree under a shift that takes its square root."""
    if shift in BY_DEGREES:
        negative = np.flatnonzero(with_own_loops(matrix, shift).sum(axis=1) < 0)
        if len(negative):
            raise InputError(f"node '{labels[negative[0]]}' has a negative degree, which '{shift}' cannot take")
