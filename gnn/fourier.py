"""The graph Fourier transform. It takes a dense eigendecomposition, and so has a size limit."""

import numpy as np
from numpy.typing import ArrayLike

from gnn.bounds import NotApplicable
from gnn.enclosure import is_symmetric
from gnn.passes import Matrix, as_shift

EIGEN_NODES = 2_000


class Fourier:
    """Decomposes S = V Λ Vᵀ. `frequencies` is Λ's diagonal in ascending order, and `basis` is V [nodes, nodes].

    A filter acts on row i of a transform by its response H(λ_i).
    """

    def __init__(self, shift: Matrix) -> None:
        matrix = as_shift(shift)
        if (nodes := matrix.shape[0]) > EIGEN_NODES:
            raise NotApplicable(f"an eigendecomposition is limited to {EIGEN_NODES:,} nodes, and there are {nodes:,}")
        if not is_symmetric(matrix):
            raise NotApplicable("the shift is not symmetric, so it has no orthogonal Fourier basis")
        self.frequencies, self.basis = np.linalg.eigh(matrix.toarray())

    def transform(self, signal: ArrayLike) -> np.ndarray:
        """Gives the transform VᵀX of a signal [nodes] or [nodes, features]."""
        return self.basis.T @ np.asarray(signal)

    def inverse(self, spectrum: ArrayLike) -> np.ndarray:
        """Gives the signal V X̃ whose transform this is."""
        return self.basis @ np.asarray(spectrum)
