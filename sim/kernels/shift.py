"""The loop for the entries of a shift. Row i heard the rows `sender[starts[i]:starts[i + 1]]`."""

import numpy as np

from gnn.kernels.compiling import kernel

ADJACENCY, MEAN, LAPLACIAN, NORMALIZED = range(4)
KINDS = {"adjacency": ADJACENCY, "mean": MEAN, "laplacian": LAPLACIAN, "normalized": NORMALIZED}
KINDS["renormalized"] = NORMALIZED  # it differs only in the `loops` that it is given


@kernel
def _reciprocal(value: float) -> float:
    return 1 / value if value else 0.0


@kernel
def entries(
    kind: int, starts: np.ndarray, sender: np.ndarray, weight: np.ndarray, loops: np.ndarray, degrees: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the shift's entry on each link, and its diagonal. An empty `weight` means ones, and empty `loops` zeros."""
    own_degree, degree = degrees
    on_links = weight.copy() if len(weight) else np.ones(len(sender))
    diagonal = np.empty(len(starts) - 1)
    for row in range(len(diagonal)):
        links = range(np.uint32(starts[row]), np.uint32(starts[row + 1]))
        heard = 0.0
        for link in links:
            heard += on_links[link]
        loop = loops[row] if len(loops) else 0.0
        if kind == ADJACENCY:
            factor = 1.0
            diagonal[row] = loop
        elif kind == MEAN:
            factor = _reciprocal(heard + loop)
            diagonal[row] = loop * factor
        elif kind == LAPLACIAN:
            factor = -1.0
            diagonal[row] = heard
        else:
            factor = _reciprocal(np.sqrt(own_degree[row]))
            diagonal[row] = loop * factor**2
        for link in links:
            on_links[link] *= factor * _reciprocal(np.sqrt(degree[sender[link]])) if kind == NORMALIZED else factor
    return on_links, diagonal
