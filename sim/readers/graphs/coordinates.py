"""Reads a table of positions, and links its nodes within a radius or to their nearest neighbours."""

from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import quoted
from sim.readers.graphs.assembly import LinkList, from_links, placed
from sim.readers.graphs.source import GraphSource
from sim.readers.tables.axes import find_axes, stated_units
from sim.readers.tables.cells import is_fraction, is_number, is_word
from sim.readers.tables.columns import NODE, counts_up, find_column, plain_name
from sim.readers.tables.summaries import refuse_added_rows
from sim.readers.tables.table import Table
from sim.readers.units import KILOMETRES

MAX_LINKS = 50_000_000


def read_coordinates(source: GraphSource) -> Graph:
    """Reads columns x, y and perhaps z, or latitude and longitude. Every link weighs 1."""
    spec = source.spec
    table = source.table
    if not (spec.radius or spec.neighbours):
        reason = "coordinates need radius: or neighbours: to say which nodes are linked"
        raise source.error(None, f"{reason}; if the rows are links, set format: edges")
    source.refuse_named_weight("links between coordinates all weigh 1")
    axes = _take_axes(source)
    label_column = table.column(spec.label, "label") if spec.label else _label_column(table, axes)
    if label_column is None:
        values = table.read([], axes).numbers
        labels = [str(node) for node in range(len(values))]
    else:
        nodes, labels, values = table.read([label_column], axes)
        table.refuse_repeats(nodes[:, 0], labels, label_column)
        refuse_added_rows(table, [label_column])
    values, unit = _in_one_unit(source, axes, values)
    source.facts.append(f"axes: {', '.join(map(table.title, axes[: values.shape[1]]))}")
    unit_in_words = "degrees, with distances in great-circle km" if unit == "degrees" else unit or "not stated"
    source.facts.append(f"unit: {unit_in_words}")
    source.facts.append(f"labels: {'row numbers, from 0' if label_column is None else table.title(label_column)}")

    geographic = unit == "degrees"
    tree = KDTree(earth.on_sphere(values[:, ::-1]) if geographic else values)
    if spec.radius:
        links = _within_radius(source, tree, earth.chord(spec.radius) if geographic else spec.radius)
    else:
        links = _nearest_neighbours(source, tree, spec.neighbours or 0)
    is_small_unit = KILOMETRES.get(unit or "", 1) < 1  # the user may then have meant a radius in km
    if not len(links.weights) and tree.n > 1 and is_small_unit:
        raise source.error(
            None, f"no two nodes are within the radius, which is in the file's unit: {spec.radius:g} {unit}"
        )
    without_facts = GraphSource(spec)  # two nodes that choose each other are not a repeat in the file
    return placed(from_links(without_facts, labels, links), values[:, :2].copy(), unit)


def _take_axes(source: GraphSource) -> list[int]:
    """Takes any header, and returns the columns of x, y and perhaps z. In degrees, x is the longitude."""
    spec = source.spec
    table = source.table
    names = table.take_header() if source.has_header() else []
    if spec.axes:
        return [table.column(axis, "axes") for axis in spec.axes]
    axes = find_axes(names) if names else _bare_axes(table)
    if axes and (names or spec.unit != "degrees"):
        return axes
    reason = f"expected columns x and y, or latitude and longitude, and found {quoted(', '.join(names) or 'no header')}"
    raise table.header_error(f"{reason}; name or number the columns of x and y, as in axes: [2, 3]")


def _bare_axes(table: Table) -> list[int]:
    """Returns the axes of a table with no header: all columns, after one of labels. The list is empty in doubt."""
    firsts = [row[0] for row in table.head]
    if table.width == 2 or (table.width == 3 and all(map(is_number, firsts)) and any(map(is_fraction, firsts))):
        return list(range(table.width))
    ascends = all(map(str.isdecimal, firsts)) and all(float(a) < float(b) for a, b in pairwise(firsts))
    has_labels = ascends or not all(map(is_number, firsts))
    return list(range(1, table.width)) if has_labels and table.width in (3, 4) else []


def _in_one_unit(source: GraphSource, axes: list[int], values: np.ndarray) -> tuple[np.ndarray, str | None]:
    """Returns the coordinates [nodes, axes] in the unit of x, and that unit if it is stated. Degrees have no z."""
    table = source.table
    table.refuse_numbers(abs(values) > 1e150, axes, "{} is out of range")
    units: list[str] | None = [source.spec.unit] * len(axes) if source.spec.unit else stated_units(table, axes)
    if units is None:
        if not table.names and (earth.may_be_degrees(values[:, :2]) or earth.may_be_degrees(values[:, 1::-1])):
            fix = "set unit: degrees and axes: [longitude's column, latitude's column], or another unit:"
            raise table.header_error(f"these coordinates may be degrees; {fix}")
        return values, None
    if units[0] == "degrees":
        table.refuse_numbers(abs(values[:, :2]) > [360, 90], axes, "{} is out of range")
        return values[:, :2], "degrees"
    scales = np.array([KILOMETRES.get(unit, 1.0) for unit in units])
    return values * (scales / scales[0]), units[0]


def _label_column(table: Table, axes: list[int]) -> int | None:
    """Returns the column of labels: the first if it can be, else one called `node` or the like, else one of words."""
    named = find_column(table.names, NODE)
    if named is None:
        if 0 not in axes:
            return 0
        cells = table.head[0][: table.width]
        worded = (column for column, cell in enumerate(cells) if column not in axes and is_word(cell))
        return next((column for column in worded if 2 * len(set(table.cells[:, column])) > len(table.cells)), None)
    firsts = [row[0] for row in table.head]
    if 0 in axes or not table.names[0] or (plain_name(table.names[0]) == "id" and counts_up(firsts)):
        return named
    first_holds_labels = any(map(is_word, firsts)) or find_column(table.names[:1], NODE) == 0
    return 0 if first_holds_labels else named


def _within_radius(source: GraphSource, tree: KDTree, radius: float) -> LinkList:
    reach = radius * (1 + 1e-12)  # nodes exactly one radius apart are linked, however their decimals round
    sample = tree.data[:: max(1, tree.n // 200)]
    _check_size(source, tree.query_ball_point(sample, reach, return_length=True).mean() * tree.n / 2)
    pairs = tree.query_pairs(reach, output_type="ndarray")
    return LinkList(pairs[:, 0], pairs[:, 1], np.ones(len(pairs)), directed=False)


def _nearest_neighbours(source: GraphSource, tree: KDTree, count: int) -> LinkList:
    """Returns the links by which each node hears its `count` nearest."""
    if count >= tree.n:
        raise source.error(None, f"neighbours is {count}, but each node has only {tree.n - 1} others")
    _check_size(source, count * tree.n)
    _, nearest = tree.query(tree.data, k=count + 1)
    others = nearest != np.arange(tree.n)[:, None]
    others[others.all(axis=1), -1] = False  # among nodes at one spot, a node need not find itself
    receivers = np.repeat(np.arange(tree.n), count)
    return LinkList(nearest[others], receivers, np.ones(len(receivers)), directed=bool(source.spec.directed))


def _check_size(source: GraphSource, links: float) -> None:
    if links > MAX_LINKS:
        key = "radius" if source.spec.radius else "neighbours"
        raise source.error(None, f"about {links:,.0f} links would result, and the limit is {MAX_LINKS:,}; lower {key}")
