"""The largest absolute eigenvalue of a shift."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from gnn.enclosure import DENSE_NODES, spectrum_interval

DENSE_COMPLEX_NODES = 1_500
RESTARTS = 60
POWER_STEPS = 250  # many more, and the entry of a node with no links would round to zero


def spectral_radius(shift: sparse.sparray) -> float:
    """Gives the largest |λ| among the eigenvalues of `shift` [nodes, nodes]."""
    shift = sparse.csr_array(shift)
    symmetric = not (shift != shift.T).nnz
    if not symmetric:
        shift = _on_cycles(shift)
    if not shift.count_nonzero():
        return 0.0
    real = symmetric or shift.data.min() >= 0  # then the largest eigenvalue is real, or ties with one that is
    if shift.shape[0] <= (DENSE_NODES if real else DENSE_COMPLEX_NODES):
        eigenvalues = np.linalg.eigvalsh if symmetric else np.linalg.eigvals
        return float(np.abs(eigenvalues(shift.toarray())).max())
    sums = shift.sum(axis=1)[shift.count_nonzero(axis=1) > 0]
    if shift.data.min() >= 0 and np.ptp(sums) <= 1e-13 * sums.max():
        return float(sums.max())  # Perron and Frobenius; a directed ring defeats the iterative solvers
    return _iterate(shift, symmetric, real)


def spectral_radii(shift: sparse.sparray, blocks: int) -> np.ndarray:
    """Gives the spectral radius of each of the equal diagonal blocks of `shift`, [blocks]."""
    shift = sparse.csr_array(shift)
    nodes = shift.shape[0] // blocks
    if nodes <= DENSE_NODES:
        entries = shift.tocoo()
        dense = np.zeros((blocks, nodes, nodes))
        dense[entries.row // nodes, entries.row % nodes, entries.col % nodes] = entries.data
        symmetric = np.allclose(dense, dense.transpose(0, 2, 1), rtol=1e-14, atol=0)
        return np.abs(np.linalg.eigvalsh(dense) if symmetric else np.linalg.eigvals(dense)).max(axis=1)
    spans = (slice(block * nodes, (block + 1) * nodes) for block in range(blocks))
    return np.array([spectral_radius(shift[span, span]) for span in spans])


def _on_cycles(shift: sparse.csr_array) -> sparse.csr_array:
    """Drops the links that lie on no cycle. They change no eigenvalue, and make the solvers report false ones."""
    _, component = csgraph.connected_components(shift, connection="strong")
    entries = shift.tocoo()
    keep = component[entries.row] == component[entries.col]
    return sparse.csr_array((entries.data[keep], (entries.row[keep], entries.col[keep])), shape=shift.shape)


def _iterate(shift: sparse.csr_array, symmetric: bool, real: bool) -> float:
    """Finds the spectral radius with ARPACK. `real` says that a real eigenvalue attains it."""
    solve = linalg.eigsh if symmetric else linalg.eigs
    start = np.random.default_rng(0).uniform(0.5, 1.5, shift.shape[0])
    options = {"v0": start, "tol": 1e-12, "return_eigenvectors": False}
    try:
        # Asked for one of several complex eigenvalues of nearly equal size, ARPACK may settle on a smaller one.
        k, restarts = (1, RESTARTS) if real else (16, 10 * RESTARTS)
        return float(abs(solve(shift, k=k, maxiter=restarts, ncv=40 + 3 * k, **options)).max())
    except linalg.ArpackNoConvergence:
        if not real:
            raise ArithmeticError("the largest eigenvalue of this shift was not found") from None
        # Long, thin graphs crowd their top eigenvalues together, and those graphs are cheap to factorise.
        beyond = spectrum_interval(abs(shift), POWER_STEPS)[1] * (1 + 1e-9)
        sides = (1,) if shift.data.min() >= 0 else (1, -1)
        return float(max(abs(solve(shift.tocsc(), k=1, sigma=side * beyond, **options)[0]) for side in sides))
