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
        """Distinct unordered pairs, without self-loops."""
        either_way = abs(self.matrix) + abs(self.matrix.T)
        return int(sparse.triu(either_way, k=1).nnz)

    @property
    def directed(self) -> bool:
        return bool((self.matrix != self.matrix.T).nnz)
