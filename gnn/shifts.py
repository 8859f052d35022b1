"""The graph shifts, as whole-graph matrices. S[i, j] is the weight with which i hears j."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import sparse

ShiftKind = Literal["adjacency", "mean", "laplacian", "normalized", "renormalized"]
BY_DEGREES = ("normalized", "renormalized")  # the kinds that divide by the square roots of both ends' degrees


@dataclass(frozen=True)
class Shift:
    """Says which shift a network uses. S is divided by `scale`; `spectral` is its largest absolute eigenvalue."""

    kind: ShiftKind = "adjacency"
    scale: float | Literal["spectral"] = 1.0

    def __post_init__(self) -> None:
        if self.kind not in get_args(ShiftKind):
            raise ValueError(f"unknown shift '{self.kind}'")
        if self.scale != "spectral" and not float(self.scale) > 0:
            raise ValueError("the scale of a shift must be positive")


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Gives 1 / values, and 0 where a value is 0, so that a node that hears nobody gets zeros."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values != 0)


def with_own_loops(adjacency: sparse.csr_array, kind: ShiftKind) -> sparse.csr_array:
    """Gives the adjacency matrix with the self-loops that the shift adds. Only `renormalized` adds any."""
    if kind != "renormalized":
        return adjacency
    return adjacency + sparse.diags_array(adjacency.diagonal() == 0, shape=adjacency.shape, dtype=np.float64)


def shift_matrix(
    adjacency: sparse.sparray, kind: ShiftKind = "adjacency", degree: np.ndarray | None = None
) -> sparse.csr_array:
    """Gives the shift of the weighted adjacency matrix A, with D its row sums:

        adjacency  A        mean  D⁻¹A        laplacian  D − A        normalized  D^-½ A D^-½

    `renormalized` is `normalized`, once each node that has no self-loop is given one of weight 1, as in a GCN.

    adjacency  [nodes, columns]. Column i < nodes is node i; further columns stand for other copies of a signal.
    degree     [columns], what those two use for D, where A has lost links.
    """
    adjacency = with_own_loops(sparse.csr_array(adjacency, dtype=np.float64), kind)
    nodes = adjacency.shape[0]
    heard = adjacency.sum(axis=1)
    match kind:
        case "adjacency":
            shift = adjacency
        case "mean":
            shift = sparse.diags_array(reciprocal(heard)) @ adjacency
        case "laplacian":
            shift = sparse.diags_array(heard, shape=adjacency.shape) - adjacency
        case "normalized" | "renormalized":
            root = reciprocal(np.sqrt(heard if degree is None else degree))
            shift = sparse.diags_array(root[:nodes]) @ adjacency @ sparse.diags_array(root)
    return sparse.csr_array(shift)
