"""From a list of links to a graph: the rules that every format shares."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.source import Source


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

    rows, columns = receivers.astype(np.int32), senders.astype(np.int32)
    if not directed:
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
    bits = nodes.bit_length()
    keys = rows.astype(np.int64)
    keys <<= bits
    keys |= columns
    if weights is None:
        keys.sort()
    else:
        keys, order = _sorted_with_order(keys, 2 * bits)
        weights = weights.take(order)

    first = np.ones(len(keys), dtype=bool)
    first[1:] = keys[1:] != keys[:-1]
    if repeats := len(keys) - np.count_nonzero(first):
        if weights is not None and len(clashes := np.flatnonzero(~first[1:] & (weights[1:] != weights[:-1]))):
            at = clashes[np.argmin(order[clashes + 1])]
            earlier, later = int(order[at]), int(order[at + 1])
            where = f"on line {number}" if (number := line(earlier)) else "elsewhere"
            fix = (
                "keep one"
                if senders[earlier] == senders[later]
                else "if each direction has its own, set directed: true"
            )
            reason = f"{name(later)} has conflicting weights: {weights[at + 1]} here and {weights[at]} {where}"
            raise source.error(line(later), f"{reason}; {fix}")
        source.facts.append(f"repeated links merged: {repeats}")
        keys, weights = keys[first], None if weights is None else weights[first]
    if weights is not None and not weights.all():
        source.facts.append(f"links of weight zero left out: {len(keys) - np.count_nonzero(weights)}")
        keys, weights = keys[weights != 0], weights[weights != 0]

    starts = np.searchsorted(keys, np.arange(nodes + 1, dtype=np.int64) << bits).astype(np.int32)
    keys &= (1 << bits) - 1
    values = np.ones(len(keys), dtype=bool) if weights is None else weights  # bytes are quicker to mirror
    matrix = sparse.csr_array((values, keys.astype(np.int32), starts), shape=(nodes, nodes))
    matrix = matrix if directed else _mirrored(matrix)
    matrix.data = matrix.data.astype(np.float64, copy=False)
    return Graph(labels, matrix, positions)


def from_matrix(
    source: Source, labels: Sequence[str], matrix: np.ndarray | sparse.sparray, positions: np.ndarray | None = None
) -> Graph:
    """The graph in which node i hears node j with weight `matrix[i, j]`."""
    if source.spec.weight and not source.unweighted:
        raise source.error(None, f"a matrix holds its own weights, and has no {quoted(source.spec.weight)}")
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()  # as scipy defines them
    return assemble(source, labels, entries.col, entries.row, entries.data, directed=True, positions=positions)


def _sorted_with_order(keys: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable sort of keys below 2**bits. Carrying the position in the spare bits is far quicker than argsort."""
    spare = len(keys).bit_length()
    if bits + spare > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    keys <<= spare
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << spare) - 1)
    keys >>= spare
    return keys, order


def _mirrored(lower: sparse.csr_array) -> sparse.csr_array:
    """The symmetric matrix with this lower triangle and diagonal."""
    upper = lower.T.tocsr()
    filled = np.flatnonzero(np.diff(upper.indptr))
    leading = upper.indptr[filled]
    upper.data[leading[upper.indices[leading] == filled]] = 0  # or a self-loop would count twice
    return lower + upper
