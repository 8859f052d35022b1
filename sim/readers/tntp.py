"""Reads the roads, trips and node positions of TNTP files, the format of Transportation Networks for Research."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sim.errors import InputError
from sim.readers import earth
from sim.readers.files import MAX_NODES, error, line_at, quoted, read_utf8
from sim.readers.notes import counted, note
from sim.readers.tables.axes import find_axes, stated_units
from sim.readers.tables.cells import is_number, parse_numbers
from sim.readers.tables.columns import find_column
from sim.readers.tables.table import Table
from sim.readers.units import KILOMETRES

# The columns of a road that are used: where the format puts each, and the names that files give it.
ROAD_COLUMNS = {
    0: ("init", "tail", "from"),
    1: ("term", "head", "to"),
    2: ("capacity",),
    4: ("freeflowtime", "fftt", "fft", "ftime"),
    5: ("b", "alpha"),
    6: ("power", "beta"),
}
ROAD_RANGES = {"capacity": (1e-6, 1e9), "free-flow time": (0, 1e9), "b": (0, 1e9), "power": (0, 20)}
WIDEST_CITY_DEGREES = 3
_METADATA = re.compile(r"(?m)^[ \t]*<([^<>\n]*)>(.*)")
_TRIP_ENTRY = re.compile(
    r"(?i)origin\s+(?P<origin>[^\s;:]+)|(?P<destination>[^\s;:]+)\s*:\s*(?P<trips>[^\s;:]+)|(?P<stray>[^\s;]+)"
)


@dataclass(frozen=True)
class Roads:
    """A road network, with an entry in each array for each road. Nodes count from 0.

    At a flow x, a road takes time · (1 + b (x/capacity)^power). No route passes through a node below `first_through`.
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
    """Reads a network. Parallel roads become one, with their summed capacity and the other values of the quickest."""
    metadata, text = _split_metadata(path)
    if re.search(r"(?im)^[ \t]*origin\s+\d", text):
        raise error(path, None, "this is a file of trips, and not of roads")
    table = _open_table(path, text)
    columns = _road_columns(table, text)
    values = table.read([], columns).numbers
    declared = metadata.get("NUMBER OF LINKS", len(values))
    if len(values) != declared:
        raise error(path, None, f"has {len(values):,} roads, and its <NUMBER OF LINKS> is {declared:,g}")
    nodes = int(min(metadata.get("NUMBER OF NODES", values[:, :2].max()), MAX_NODES))
    table.refuse_numbers(_is_no_node(values[:, :2], nodes), columns[:2], f"{{}} is not a node from 1 to {nodes:,}")
    for index, (name, (least, most)) in enumerate(ROAD_RANGES.items(), 2):
        outside = (values[:, [index]] < least) | (values[:, [index]] > most)
        table.refuse_numbers(outside, [columns[index]], f"the {name} {{}} is not from {least:g} to {most:g}")
    table.refuse_numbers(values[:, [0]] == values[:, [1]], [columns[1]], "the road leads from node {} to itself")

    tail, head, capacity, time, b, power = values.T
    order = np.lexsort((time, head, tail))
    ends, starts = np.unique(values[order, :2].astype(np.int64) - 1, axis=0, return_index=True)
    quickest = order[starts]
    return Roads(
        nodes=nodes,
        first_through=int(np.clip(metadata.get("FIRST THRU NODE", 1) - 1, 0, nodes)),
        tail=ends[:, 0],
        head=ends[:, 1],
        capacity=np.add.reduceat(capacity[order], starts),
        time=time[quickest],
        b=b[quickest],
        power=power[quickest],
    )


def _road_columns(table: Table, text: str) -> list[int]:
    """Finds ROAD_COLUMNS by name if a header, or the comment above the first road, names them all. Else by place."""
    comment = re.split(r"(?m)^[ \t]*\d", text, maxsplit=1)[0].rpartition("~")[2].strip("; \t\n")
    names = table.names or re.split(r"\s*\t\s*" if "\t" in comment else r"\s+", comment)
    named = [find_column(names, choices) for choices in ROAD_COLUMNS.values()]
    if len(names) == table.width and None not in named:
        return [column for column in named if column is not None]
    if table.width <= max(ROAD_COLUMNS):
        expected = "init node, term node, capacity, length, free-flow time, b and power"
        raise table.header_error(f"{table.width} columns, and a road needs {expected}")
    return list(ROAD_COLUMNS)


def read_trips(path: Path, nodes: int) -> sparse.coo_array:
    """Reads the numbers of trips [origin, destination], without the trips that end where they start."""
    metadata, text = _split_metadata(path)
    text = re.sub(r"[~#].*", "", text)
    cells, offsets = _trip_cells(path, text)

    def error_at(row: int, _column: int, reason: str) -> InputError:
        return error(path, line_at(text, offsets[row]), reason)

    def refuse(wrong: np.ndarray, reason: str) -> None:
        """Refuses the first `wrong` entry, whose origin, destination and trips fill {0}, {1} and {2} in `reason`."""
        if wrong.any():
            row = int(wrong.argmax())
            raise error_at(row, 0, reason.format(*cells[row]))

    origins, destinations, trips = parse_numbers(cells, " ", error_at).T
    refuse(_is_no_node(origins, nodes), f"{{0}} is not one of the network's nodes, 1 to {nodes:,}")
    refuse(_is_no_node(destinations, nodes), f"{{1}} is not one of the network's nodes, 1 to {nodes:,}")
    refuse((trips < 0) | (trips > 1e9), "{2} is not a number of trips from 0 to 1e9")
    refuse(pd.Index(origins * nodes + destinations).duplicated(), "the trips from {0} to {1} are given twice")
    total = metadata.get("TOTAL OD FLOW", trips.sum())
    if not np.isclose(trips.sum(), total, rtol=1e-3, atol=0.5):
        raise error(path, None, f"its trips add up to {trips.sum():,.1f}, and its <TOTAL OD FLOW> is {total:,.1f}")
    kept = (trips > 0) & (origins != destinations)
    if not kept.any():
        raise error(path, None, "there are no trips from one node to another")
    note(path, [f"{trips[kept].sum():,.7g} trips between {counted(int(kept.sum()), 'pair')} of nodes"])
    ends = (origins[kept].astype(np.int64) - 1, destinations[kept].astype(np.int64) - 1)
    return sparse.coo_array((trips[kept], ends), shape=(nodes, nodes))


def _trip_cells(path: Path, text: str) -> tuple[np.ndarray, list[int]]:
    """Returns each entry's origin, destination and trips as text [entries, 3], and its offset in `text`."""
    cells = []
    offsets = []
    origin = None
    for found in _TRIP_ENTRY.finditer(text):
        origin = found["origin"] or origin
        if found["stray"] or not origin:
            expected = "expected 'Origin N', and below it 'destination : trips;'"
            raise error(path, line_at(text, found.start()), f"{expected}, and found {quoted(found[0])}")
        if found["destination"]:
            cells.append((origin, found["destination"], found["trips"]))
            offsets.append(found.start())
    if not cells:
        raise error(path, None, "there are no trips")
    return np.array(cells, object), offsets


def read_positions(path: Path, wanted: np.ndarray, unit: str | None = None) -> np.ndarray:
    """Reads the positions [wanted, 2] of some nodes, which count from 0, in metres.

    The file's values are in `unit`, or else as its header states. With neither, they are degrees if they look like
    those of one city, and otherwise metres.
    """
    _, text = _split_metadata(path)
    table = _open_table(path, text)
    if table.width < 3:
        raise table.header_error(f"{table.width} columns, and expected node, x and y")
    axes = find_axes(table.names)[:2] or [1, 2]
    columns = [find_column(table.names, ["node"]) or 0, *axes]
    values = table.read([], columns).numbers
    nodes = pd.Index(values[:, 0] - 1)
    table.refuse_numbers(nodes.duplicated(keep="last")[:, None], columns[:1], "node {} has another row further down")
    rows = nodes.get_indexer(pd.Index(wanted))
    if (rows < 0).any():
        raise error(path, None, f"node {wanted[rows < 0].min() + 1} has no row")
    places = values[rows, 1:]
    units = [unit, unit] if unit else stated_units(table, axes)
    source = "as stated"
    if units is None:
        is_one_city = earth.may_be_degrees(places) and np.ptp(places, axis=0).max() < WIDEST_CITY_DEGREES
        units = ["degrees" if is_one_city else "m"] * 2
        source = "by their range (state another with unit:)"
    note(path, [f"positions of {counted(len(places), 'node')}", f"unit: {units[0]}, {source}"])
    if units[0] != "degrees":
        return places * [1000 * KILOMETRES[name] for name in units]
    table.refuse_numbers(abs(values[:, 1:]) > [360, 90], axes, "{} is out of range for degrees")
    return 1000 * earth.projected(places[:, ::-1])


def _split_metadata(path: Path) -> tuple[dict[str, float], str]:
    """Returns the numbers of lines such as `<NUMBER OF NODES> 24`, and the text with all such lines left blank."""
    text = read_utf8(path)
    tags = {" ".join(name.upper().split()): value.strip(" \t;") for name, value in _METADATA.findall(text)}
    numbers = {name: float(value) for name, value in tags.items() if re.fullmatch(r"\d{1,15}(\.\d*)?", value)}
    return numbers, _METADATA.sub("", text)


def _open_table(path: Path, text: str) -> Table:
    """Makes a table of the rows, without the `;` that ends each and without the comments, which start with `~`."""
    rows = (line.partition("~")[0].strip().rstrip("; \t") for line in text.split("\n"))
    table = Table(path, "\n".join(rows))
    if not any(map(is_number, table.head[0])):
        table.take_header()
    return table


def _is_no_node(numbers: np.ndarray, nodes: int) -> np.ndarray:
    return (numbers < 1) | (numbers > nodes) | (numbers % 1 != 0)
