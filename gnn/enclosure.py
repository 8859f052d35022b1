"""Sure limits on a shift's spectrum and norm, at any size. Lanczos estimates fall short, and so cannot serve."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from gnn.response import Interval
from gnn.spectrum import DENSE_NODES

POWER_STEPS = 30
ROUNDING = 1e-13


@lru_cache(maxsize=1)
def probe(nodes: int) -> np.ndarray:
    """A fixed random signal. Matrices that agree on it are equal, but for a coincidence of probability zero."""
    return np.random.default_rng(0).uniform(0.5, 1.5, nodes)


def agree(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(abs(first - second).max() <= ROUNDING * abs(first).max())


def is_symmetric(shift: sparse.csr_array, probed: np.ndarray | None = None) -> bool:
    """To rounding. Two products cost far less than a transposition; the first, S · probe, may be given."""
    signal = probe(shift.shape[0])
    return agree(shift @ signal if probed is None else probed, shift.T @ signal)


def spectrum_interval(shift: sparse.csr_array, steps: int = POWER_STEPS) -> Interval:
    """[a, b] that holds the spectrum of a symmetric shift: exactly up to DENSE_NODES nodes, and with room above.

    For any v > 0 every eigenvalue is within (|S_off| v)_i / v_i of some S_ii (Gershgorin). The power steps improve v.
    """
    if shift.shape[0] <= DENSE_NODES:
        eigenvalues = np.linalg.eigvalsh(shift.toarray())
        return float(eigenvalues[0]), float(eigenvalues[-1])
    sizes = _sizes(shift)
    diagonal = shift.diagonal()
    sums = sizes @ np.ones(len(diagonal))
    low = -np.inf
    high = np.inf
    vector = np.ones(len(sums))
    image = sums
    for step in range(steps + 1):
        if step:
            vector = _next(vector, image)
            image = sizes @ vector
        radii = image / vector - abs(diagonal)
        low = max(low, (diagonal - radii).min())
        high = min(high, (diagonal + radii).max())
    return float(low), float(high)


def norm_limit(shift: sparse.csr_array, steps: int = POWER_STEPS) -> float:
    """ρ ≥ ‖S‖ for any shift: exact up to DENSE_NODES nodes, and above that the same limit applied to |S|ᵀ|S|."""
    if shift.shape[0] <= DENSE_NODES:
        return float(np.linalg.norm(shift.toarray(), 2))
    sizes = _sizes(shift)
    vector = np.ones(shift.shape[0])
    limit = np.inf
    for _ in range(steps // 2 + 1):
        image = sizes.T @ (sizes @ vector)
        limit = min(limit, (image / vector).max())
        vector = _next(vector, image)
    return float(np.sqrt(limit))


def _sizes(shift: sparse.csr_array) -> sparse.csr_array:
    """|S|. Most shifts have no negative entry, and need no copy."""
    if shift.data.min(initial=0) >= 0:
        return shift
    return sparse.csr_array((abs(shift.data), shift.indices, shift.indptr), shape=shift.shape)


def _next(vector: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A power step. Keeping some of the old vector keeps it positive, and damps a bipartite graph's swing."""
    return image / (image.max() or 1.0) + vector / (8 * vector.max())
