"""From a list of links to a graph: the rules that every format shares."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.source import Source


def assemble(
    source: Source,
    labels: Sequence[str],
    senders: np.ndarray,
    receivers: np.ndarray,
    weights: np.ndarray | None,
    *,
    directed: bool,
    line: Callable[[int], int | None] = lambda link: None,
    positions: np.ndarray | None = None,
) -> Graph:
    """The graph in which `receivers[k]` hears `senders[k]` with `weights[k]` (all [links]; None for ones).

    A pair listed again with the same weight is one link, and with another weight an error. A zero weight is no link.
    `line(k)` is where link k stands in the file.
    """
    nodes = len(labels)
    if not nodes:
        raise source.error(None, "the graph has no nodes")

    def name(link: int) -> str:
        return f"the link from {quoted(labels[senders[link]])} to {quoted(labels[receivers[link]])}"

    if weights is not None and not np.isfinite(weights).all():
        link = int(np.argmin(np.isfinite(weights)))
        raise source.error(line(link), f"{name(link)} has weight {weights[link]}, which is not a finite number")
    if weights is not None and source.unweighted:
        weights = (weights != 0).astype(np.float64)

    rows = receivers if directed else np.maximum(senders, receivers)
    columns = senders if directed else np.minimum(senders, receivers)
    matrix = _sorted(rows, columns, nodes)
    order = matrix.data
    repeats = np.empty(0, np.intp) if matrix.has_canonical_format else _repeats(matrix)
    matrix.data = np.ones(len(order), dtype=bool) if weights is None else weights.take(order)  # bytes move faster
    if len(clashes := repeats[matrix.data[repeats] != matrix.data[repeats - 1]]):
        at = clashes[np.argmin(order[clashes])]
        earlier, later = int(order[at - 1]), int(order[at])
        where = f"on line {number}" if (number := line(earlier)) else "elsewhere"
        fix = "keep one" if senders[earlier] == senders[later] else "if each direction has its own, set directed: true"
        reason = f"{name(later)} has conflicting weights: {matrix.data[at]} here and {matrix.data[at - 1]} {where}"
        raise source.error(line(later), f"{reason}; {fix}")
    if len(repeats):
        source.facts.append(f"repeated links merged: {len(repeats)}")
        matrix.data[repeats] = 0
        matrix.sum_duplicates()
    if zeros := matrix.nnz - np.count_nonzero(matrix.data):
        source.facts.append(f"links of weight zero left out: {zeros}")
        matrix.eliminate_zeros()
    matrix = matrix if directed else _mirrored(matrix)
    matrix.data = matrix.data.astype(np.float64, copy=False)
    return Graph(labels, matrix, positions)


def from_matrix(
    source: Source, labels: Sequence[str], matrix: np.ndarray | sparse.sparray, positions: np.ndarray | None = None
) -> Graph:
    """The graph in which node i hears node j with weight `matrix[i, j]`."""
    source.refuse_named_weight("a matrix holds its own weights")
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()  # as scipy defines them
    return assemble(source, labels, entries.col, entries.row, entries.data, directed=True, positions=positions)


def _sorted(rows: np.ndarray, columns: np.ndarray, nodes: int) -> sparse.csr_array:
    """The matrix that holds k at (rows[k], columns[k]), with repeated entries side by side in the order of k.

    Each change of format is a stable counting sort, and the two take a fifth of the time of `numpy.sort`.
    """
    starts = np.arange(len(rows) + 1, dtype=np.int32)
    listed = sparse.csr_array(
        (np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(columns, np.int32), starts),
        shape=(len(rows), nodes),
    )
    by_column = listed.tocsc()
    return sparse.csc_array((by_column.indices, by_column.data, by_column.indptr), shape=(nodes, nodes)).tocsr()


def _repeats(matrix: sparse.csr_array) -> np.ndarray:
    """The positions of the entries that repeat the one before."""
    same = np.zeros(matrix.nnz + 1, dtype=bool)
    same[1:-1] = matrix.indices[1:] == matrix.indices[:-1]
    same[matrix.indptr] = False
    return np.flatnonzero(same)


def _mirrored(lower: sparse.csr_array) -> sparse.csr_array:
    """The symmetric matrix with this lower triangle and diagonal."""
    upper = lower.T.tocsr()
    filled = np.flatnonzero(np.diff(upper.indptr))
    leading = upper.indptr[filled]
    upper.data[leading[upper.indices[leading] == filled]] = 0  # or a self-loop would count twice
    return lower + upper
