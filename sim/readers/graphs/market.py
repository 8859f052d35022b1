"""Matrix Market files. The entries go through the table reader, which refuses what scipy's reader would round."""

import re

import numpy as np

from sim.graph import Graph
from sim.readers.files import MAX_NODES
from sim.readers.graphs.assembly import assemble
from sim.readers.graphs.source import Source
from sim.readers.tables.table import Table

_BANNER = re.compile(
    rb"\s*%%?MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)\s+"
    rb"(general|symmetric|skew-symmetric|hermitian)",
    re.IGNORECASE,
)


def read_market(source: Source) -> Graph:
    """Entry (i, j) is the weight with which i hears j. Labels start at 1."""
    if not (banner := _BANNER.match(source.data)):
        raise source.error(1, "expected a banner such as '%%MatrixMarket matrix coordinate real general' (not complex)")
    source.refuse_named_weight("a matrix holds its own weights")
    storage, field, symmetry = (word.decode().lower() for word in banner.groups())
    source.facts.append(f"stored as: {storage}, {field}, {symmetry}")
    table = Table(source.path, source.data, separator=" ")
    nodes, entries = _sizes(source, table, storage, symmetry)

    table.width = 1 if storage == "array" else 2 if field == "pattern" else 3
    numbers = np.empty((0, table.width))
    if len(table.head) > 1:
        table.take_header()
        table.names = ["value"] if storage == "array" else ["row", "column", "value"]
        numbers = table.read([], range(table.width)).numbers
    if len(numbers) != entries:
        raise source.error(table.first_line, f"{entries} entries are declared, and {len(numbers)} follow")
    if storage == "coordinate":
        ends = numbers[:, :2]
        for row, column in np.argwhere((ends < 1) | (ends > nodes) | (ends != np.floor(ends))):
            raise table.error(row, column, f"{ends[row, column]:g} is not a whole number from 1 to {nodes}")
        rows, columns = ends.T.astype(np.intp) - 1
    elif symmetry == "general":
        columns, rows = np.divmod(np.arange(entries), nodes)
    else:
        columns, rows = np.triu_indices(nodes, k=int(symmetry == "skew-symmetric"))

    weights = np.ones(entries) if field == "pattern" else numbers[:, -1]
    if symmetry == "skew-symmetric":
        rows, columns, weights = np.r_[rows, columns], np.r_[columns, rows], np.r_[weights, -weights]
    labels = [str(node) for node in range(1, nodes + 1)]
    directed = symmetry in ("general", "skew-symmetric")
    return assemble(source, labels, columns, rows, weights, directed=directed, line=lambda k: table.line(k % entries))


def _sizes(source: Source, table: Table, storage: str, symmetry: str) -> tuple[int, int]:
    """The numbers of nodes and of entries that the file declares."""
    cells, wanted = table.head[0], ["rows", "columns", "entries"][: 2 if storage == "array" else 3]
    if len(cells) != len(wanted) or not all(cell.isdecimal() and len(cell) < 100 for cell in cells):
        raise source.error(table.first_line, f"expected the numbers of {', '.join(wanted)}")
    nodes, columns = int(cells[0]), int(cells[1])
    if nodes != columns:
        raise source.error(table.first_line, f"a matrix must be square, and this is {nodes} by {columns}")
    if nodes > MAX_NODES:
        raise source.error(table.first_line, f"{nodes:,} nodes are declared; the limit is {MAX_NODES:,}")
    if storage == "coordinate":
        return nodes, int(cells[2])
    stored = {"general": nodes * nodes, "skew-symmetric": nodes * (nodes - 1) // 2}
    return nodes, stored.get(symmetry, nodes * (nodes + 1) // 2)
