"""A fixed graph whose nodes carry the user's own labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Graph:
    """`matrix[i, j]` is the weight with which node i hears node j; the diagonal holds self-loops.

    labels     [nodes], text, distinct
    matrix     [nodes, nodes], float64, sorted indices, with no duplicates and no stored zeros
    positions  [nodes, 2] in the unit of distance, where the source gives them
    """

    labels: Sequence[str]
    matrix: sparse.csr_array
    positions: np.ndarray | None = None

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


def linked_pairs(matrix: sparse.csr_array) -> np.ndarray:
    """Gives the pairs [2, pairs] that have a link in either direction, in ascending order and lower number first."""
    upper = sparse.triu(abs(matrix) + abs(matrix.T), k=1, format="csr").sorted_indices().tocoo()
    return np.stack([upper.row, upper.col]).astype(np.int64)
