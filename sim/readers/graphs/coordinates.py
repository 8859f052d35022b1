"""Reads a table of positions, and links its nodes within a radius or to their nearest neighbours."""

import numpy as np
from scipy.spatial import KDTree

from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import quoted
from sim.readers.graphs.assembly import LinkList, from_links
from sim.readers.graphs.source import GraphSource
from sim.readers.tables.cells import is_number, is_word
from sim.readers.tables.columns import LATITUDE, LONGITUDE, NODE, find_column
from sim.readers.tables.table import Table

MAX_LINKS = 50_000_000


def read_coordinates(source: GraphSource) -> Graph:
    """Reads columns x, y and perhaps z, or latitude and longitude. Every link weighs 1."""
    spec = source.spec
    table = source.table
    if not (spec.radius or spec.neighbours):
        raise source.error(None, "coordinates need radius: or neighbours: to say which nodes are linked")
    source.refuse_named_weight("links between coordinates all weigh 1")
    axes, geographic = _take_axes(source)
    label_column = _label_column(table, axes)
    if label_column is None:
        values = table.read([], axes).numbers
        labels = [str(node) for node in range(len(values))]
    else:
        nodes, labels, values = table.read([label_column], axes)
        table.refuse_repeats(nodes[:, 0], labels, label_column)
    table.refuse_numbers(np.abs(values) > ([90, 360] if geographic else 1e150), axes, "{} is out of range")
    source.facts.append(f"distance: {'great-circle km' if geographic else 'Euclidean'}")
    source.facts.append("labels: row numbers, from 0" if label_column is None else f"labels: column {label_column + 1}")

    tree = KDTree(earth.on_sphere(values) if geographic else values)
    if spec.radius:
        links = _within_radius(source, tree, earth.chord(spec.radius) if geographic else spec.radius)
    else:
        links = _nearest_neighbours(source, tree, spec.neighbours or 0)
    positions = earth.projected(values) if geographic else values[:, :2].copy()
    without_facts = GraphSource(spec)  # two nodes that choose each other are not a repeat in the file
    return from_links(without_facts, labels, links, positions)


def _take_axes(source: GraphSource) -> tuple[list[int], bool]:
    """Takes the header. Returns the columns of the coordinates, and whether these are latitude and longitude."""
    table = source.table
    if source.spec.header is False or (source.spec.header is None and any(map(is_number, table.head[0]))):
        reason = "coordinates need a header that names them: x and y, or latitude and longitude"
        raise source.error(table.first_line, reason)
    names = table.take_header()
    latitude, longitude = find_column(names, LATITUDE), find_column(names, LONGITUDE)
    if latitude is not None and longitude is not None:
        return [latitude, longitude], True
    x, y, z = (find_column(names, [axis]) for axis in "xyz")
    if x is None or y is None:
        reason = f"expected columns x and y, or latitude and longitude, and found {quoted(', '.join(names))}"
        raise source.error(table.first_line, reason)
    return [x, y] if z is None else [x, y, z], False


def _label_column(table: Table, axes: list[int]) -> int | None:
    """Returns the column of labels: the first if it can be, else one called `node` or the like, else one of words."""
    named = find_column(table.names, NODE)
    if named is None:
        if 0 not in axes:
            return 0
        cells = table.head[0][: table.width]
        return next((column for column, cell in enumerate(cells) if column not in axes and is_word(cell)), None)
    if 0 in axes or not table.names[0]:
        return named
    first_holds_labels = any(is_word(row[0]) for row in table.head) or find_column(table.names[:1], NODE) == 0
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
