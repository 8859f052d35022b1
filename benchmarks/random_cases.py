"""The random graphs and networks that several benchmarks measure on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

import gnn


def geometric(random: np.random.Generator, nodes: int, degree: float = 8.0) -> sparse.csr_array:
    """Draws points in the unit square, and joins those within the radius that gives about this mean degree."""
    pairs = KDTree(random.random((nodes, 2))).query_pairs((degree / np.pi / nodes) ** 0.5, output_type="ndarray")
    upper = sparse.csr_array((np.ones(len(pairs)), pairs.T.astype(np.int32)), shape=(nodes, nodes))
    return upper + upper.T


def network(
    random: np.random.Generator, widths: Sequence[int], taps: Sequence[int], shift: gnn.Shift | None = None
) -> gnn.Network:
    layers = []
    for count, (inputs, outputs) in zip(taps, pairwise(widths), strict=True):
        weights = random.normal(0, (count * inputs) ** -0.5, (count, inputs, outputs))
        activation = str(random.choice(["relu", "tanh", "abs"]))
        layers.append(gnn.Filter.from_taps(weights, random.normal(0, 0.1, outputs), activation))
    return gnn.Network(layers, shift)
