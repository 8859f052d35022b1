"""The graph of similar movies."""

import numpy as np
from scipy import sparse

from gnn.spectrum import spectral_radius


def similarity_graph(stars: np.ndarray, neighbours: int, overlap: int) -> sparse.csr_array:
    """[movies, movies] from stars [users, movies], divided by its largest eigenvalue.

    A weight is the Pearson correlation over the users who rated both movies, if there are `overlap` of them. Each
    movie keeps its `neighbours` largest positive ones, and the result is averaged with its transpose.
    """
    movies = stars.shape[1]
    known = np.flatnonzero(np.count_nonzero(stars, axis=0) >= overlap)
    x = stars[:, known]
    rated = (x > 0).astype(float)
    count, total = rated.T @ rated, x.T @ rated  # total[i, j] sums the ratings of i by those who also rated j
    spread = count * (np.square(x).T @ rated) - np.square(total)
    usable = (count >= overlap) & (spread > 1e-6) & (spread.T > 1e-6) & ~np.eye(len(known), dtype=bool)
    pearson = np.zeros_like(count)
    pearson[usable] = (count * (x.T @ x) - total * total.T)[usable] / np.sqrt((spread * spread.T)[usable])
    nearest = np.argsort(-pearson, axis=1, kind="stable")[:, :neighbours]
    weights = np.take_along_axis(pearson, nearest, axis=1)
    row, rank = np.nonzero(weights > 0)
    kept = sparse.csr_array((weights[row, rank], (known[row], known[nearest[row, rank]])), shape=(movies, movies))
    matrix = sparse.csr_array(kept + kept.T).sorted_indices()
    return matrix / (spectral_radius(matrix) or 1.0)
