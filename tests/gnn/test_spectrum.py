import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from gnn import spectral_radius
from gnn.spectrum import spectral_radii


@pytest.mark.parametrize("nodes", [30, 400, 1600])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("least", [0, -1])
def test_against_dense_eigenvalues(random, nodes, symmetric, least):
    matrix = random.uniform(least, 1, (nodes, nodes)) * (random.random((nodes, nodes)) < 5 / nodes)
    matrix = matrix + matrix.T if symmetric else matrix
    expected = abs(np.linalg.eigvals(matrix)).max()
    assert spectral_radius(sparse.csr_array(matrix)) == pytest.approx(expected, rel=1e-9)
    both = sparse.block_diag([matrix, 2 * matrix], format="csr")
    assert spectral_radii(both, 2) == pytest.approx([expected, 2 * expected], rel=1e-9)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.path_graph(5000), 2 * np.cos(np.pi / 5001)),
        (nx.disjoint_union(nx.path_graph(5000), nx.empty_graph(3)), 2 * np.cos(np.pi / 5001)),
        (nx.cycle_graph(1000, nx.DiGraph), 1),
        (nx.path_graph(1000, nx.DiGraph), 0),
        (nx.empty_graph(1000), 0),
    ],
)
def test_graphs_that_are_hard_for_iterative_solvers(graph, expected):
    assert spectral_radius(nx.to_scipy_sparse_array(graph, dtype=float)) == pytest.approx(expected, abs=1e-10)


def test_a_weighted_directed_ring(random):
    weights = random.uniform(0.9, 1.1, 600)
    ring = sparse.csr_array((weights, (np.arange(600), np.roll(np.arange(600), 1))))
    assert spectral_radius(ring) == pytest.approx(np.exp(np.log(weights).mean()), rel=1e-8)
