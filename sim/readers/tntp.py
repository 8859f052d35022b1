"""TNTP files, the format of the Transportation Networks for Research collection: roads, trips and node positions."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from sim.readers import earth
from sim.readers.files import MAX_NODES, error, quoted, read_utf8
from sim.readers.tables.cells import parse_numbers
from sim.readers.tables.columns import find, is_number
from sim.readers.tables.table import Table

# Each column's names, in the order in which the format lists them. The length is not used.
COLUMNS = (
    ("init", "tail", "from"),
    ("term", "head", "to"),
    ("capacity",),
    ("length",),
    ("freeflowtime", "fftt", "fft", "ftime"),
    ("b", "alpha"),
    ("power", "beta"),
)
_TAG = re.compile(r"(?m)^[ \t]*<([^<>\n]*)>(.*)")
_TRIP = re.compile(r"(?i)origin\s+([^\s;:]+)|([^\s;:]+)\s*:\s*([^\s;:]+)|([^\s;]+)")


@dataclass(frozen=True)
class Roads:
    """A row for each road, between nodes that count from 0. Its time at a flow x is time · (1 + b (x/capacity)^power).

    No route passes through a node below `first_through`.
    """

    nodes: int
    first_through: int
    tail: np.ndarray
    head: np.ndarray
    capacity: np.ndarray
    time: np.ndarray
    b: np.ndarray
    power: np.ndarray


def read_roads(path: Path) -> Roads:
    """Parallel roads become one, with their summed capacity and the other values of the quickest."""
    tags, text = _opened(path)
    if re.search(r"(?im)^[ \t]*origin\s+\d", text):
        raise error(path, None, "this is a file of trips, and not of roads")
    table, used = _table(path, text), [0, 1, 2, 4, 5, 6]
    columns = used
    if len(names := table.names or _last_comment(text)) == table.width:
        named = [find(names, COLUMNS[column]) for column in used]
        columns = used if None in named else [column for column in named if column is not None]
    if table.width <= max(columns):
        expected = "init node, term node, capacity, length, free-flow time, b and power"
        raise error(path, table.first_line, f"{table.width} columns, and a road needs {expected}")
    values = table.read([], columns).numbers
    if len(values) != tags.get("NUMBER OF LINKS", len(values)):
        raise error(path, None, f"has {len(values):,} roads, and its <NUMBER OF LINKS> is {tags['NUMBER OF LINKS']:,g}")
    nodes = int(min(tags.get("NUMBER OF NODES", values[:, :2].max()), MAX_NODES))
    for row, column in np.argwhere(_no_node(values[:, :2], nodes))[:1]:
        raise table.error(row, columns[column], f"{values[row, column]:g} is not a node from 1 to {nodes:,}")
    least, most = np.array([1e-6, 0, 0, 0]), np.array([1e9, 1e9, 1e9, 20])
    for row, k in np.argwhere((values[:, 2:] < least) | (values[:, 2:] > most))[:1]:
        name = ("capacity", "free-flow time", "b", "power")[k]
        raise table.error(
            row, columns[k + 2], f"the {name} {values[row, k + 2]:g} is not from {least[k]:g} to {most[k]:g}"
        )
    for row in np.flatnonzero(values[:, 0] == values[:, 1])[:1]:
        raise table.error(row, columns[1], f"the road leads from node {values[row, 0]:g} to itself")

    values = values[np.lexsort(values.T[[3, 1, 0]])]
    ends, first = np.unique(values[:, :2].astype(np.int64) - 1, axis=0, return_index=True)
    capacity, through = np.add.reduceat(values[:, 2], first), int(np.clip(tags.get("FIRST THRU NODE", 1) - 1, 0, nodes))
    return Roads(nodes, through, ends[:, 0], ends[:, 1], capacity, *values[first, 3:].T)


def read_trips(path: Path, nodes: int) -> sparse.coo_array:
    """[origin, destination], without the trips that stay where they are."""
    tags, text = _opened(path)
    text = re.sub(r"(?m)[~#].*", "", text)
    cells, places, origin = [], [], None

    def line(place: int) -> int:
        return text.count("\n", 0, place) + 1

    for found in _TRIP.finditer(text):
        if found[4] or not (origin := found[1] or origin):
            expected = "expected 'Origin N', and below it 'destination : trips;'"
            raise error(path, line(found.start()), f"{expected}, and found {quoted(found[0])}")
        if found[2]:
            cells.append((origin, found[2], found[3]))
            places.append(found.start())
    if not cells:
        raise error(path, None, "there are no trips")
    values = parse_numbers(np.array(cells, object), " ", lambda row, _, why: error(path, line(places[row]), why))
    for row, column in np.argwhere(_no_node(values[:, :2], nodes))[:1]:
        raise error(path, line(places[row]), f"{cells[row][column]} is not one of the network's nodes, 1 to {nodes:,}")
    origins, destinations, trips = values[:, 0].astype(np.int64) - 1, values[:, 1].astype(np.int64) - 1, values[:, 2]
    for row in np.flatnonzero((trips < 0) | (trips > 1e9))[:1]:
        raise error(path, line(places[row]), f"{cells[row][2]} is not a number of trips from 0 to 1e9")
    for row in np.setdiff1d(np.arange(len(trips)), np.unique(origins * nodes + destinations, return_index=True)[1])[:1]:
        raise error(path, line(places[row]), f"the trips from {cells[row][0]} to {cells[row][1]} are given twice")
    if not np.isclose(trips.sum(), total := tags.get("TOTAL OD FLOW", trips.sum()), rtol=1e-3, atol=0.5):
        raise error(path, None, f"its trips add up to {trips.sum():,.1f}, and its <TOTAL OD FLOW> is {total:,.1f}")
    kept = (trips > 0) & (origins != destinations)
    if not kept.any():
        raise error(path, None, "there are no trips from one node to another")
    return sparse.coo_array((trips[kept], (origins[kept], destinations[kept])), shape=(nodes, nodes))


def read_positions(path: Path, wanted: np.ndarray) -> np.ndarray:
    """[wanted, 2], for nodes that count from 0. Values that can be longitude and latitude are, and become metres."""
    table = _table(path, _opened(path)[1])
    if table.width < 3:
        raise error(path, table.first_line, f"{table.width} columns, and expected node, x and y")
    named = [find(table.names, [name]) for name in ("node", "x", "y")]
    values = table.read([], [0, 1, 2] if None in named else [k for k in named if k is not None]).numbers
    rows = {number - 1: row for row, number in enumerate(values[:, 0].tolist())}
    if len(rows) < len(values):
        row = next(row for row, number in enumerate(values[:, 0]) if rows[number - 1] != row)
        raise table.error(row, 0, f"node {values[row, 0]:g} has another row further down")
    for node in sorted(set(wanted.tolist()) - rows.keys())[:1]:
        raise error(path, None, f"node {node + 1} has no row")
    places = values[[rows[node] for node in wanted.tolist()], 1:]
    degrees = (abs(places) <= [180, 90]).all() and np.ptp(places, axis=0).max() < 3
    return 1000 * earth.projected(places[:, ::-1]) if degrees else places


def _opened(path: Path) -> tuple[dict[str, float], str]:
    """The numbers among the metadata, and the text with the metadata's lines left blank."""
    text = re.sub(r"\r\n?", "\n", read_utf8(path).decode())
    tags = {" ".join(name.upper().split()): value.strip(" \t;") for name, value in _TAG.findall(text)}
    numbers = {name: float(value) for name, value in tags.items() if re.fullmatch(r"\d{1,15}(\.\d*)?", value)}
    return numbers, _TAG.sub("", text)


def _table(path: Path, text: str) -> Table:
    """The rows without the `;` that ends each, and without the comments, which start with `~`."""
    rows = "\n".join(line.partition("~")[0].strip().rstrip("; \t") for line in text.split("\n"))
    table = Table(path, rows.encode())
    if not any(map(is_number, table.head[0])):
        table.take_header()
    return table


def _last_comment(text: str) -> list[str]:
    """The cells of the comment above the first road, which names the columns."""
    above = re.split(r"(?m)^[ \t]*\d", text, maxsplit=1)[0].rpartition("~")[2].strip("; \t\n")
    return re.split(r"\s*\t\s*" if "\t" in above else r"\s+", above)


def _no_node(numbers: np.ndarray, nodes: int) -> np.ndarray:
    return (numbers < 1) | (numbers > nodes) | (numbers % 1 != 0)
