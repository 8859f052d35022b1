"""A table of positions, linked within a radius or to the nearest neighbours."""

import numpy as np
from scipy.spatial import KDTree

from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import quoted
from sim.readers.graphs.assembly import assemble
from sim.readers.graphs.source import Source
from sim.readers.tables.cells import is_number, is_word
from sim.readers.tables.columns import LATITUDE, LONGITUDE, NODE, find_column

MAX_LINKS = 50_000_000


def read_coordinates(source: Source) -> Graph:
    spec, table = source.spec, source.table
    if not (spec.radius or spec.neighbours):
        raise source.error(None, "coordinates need radius: or neighbours: to say which nodes are linked")
    source.refuse_named_weight("links between coordinates all weigh 1")
    label, axes, geographic = _columns(source)
    nodes, labels, values = table.read(label, axes)
    if label:
        table.refuse_repeats(nodes[:, 0], labels, label[0])
    for row, axis in np.argwhere(np.abs(values) > ([90, 360] if geographic else 1e150)):
        raise table.error(row, axes[axis], f"{values[row, axis]:g} is out of range")
    source.facts.append(f"distance: {'great-circle km' if geographic else 'Euclidean'}")
    source.facts.append(f"labels: {f'column {label[0] + 1}' if label else 'row numbers, from 0'}")

    tree = KDTree(earth.on_sphere(values) if geographic else values)
    if spec.radius:
        senders, receivers = _within(source, tree, earth.chord(spec.radius) if geographic else spec.radius)
    else:
        senders, receivers = _nearest(source, tree, spec.neighbours or 0)
    labels = labels or [str(node) for node in range(len(values))]
    positions = earth.projected(values) if geographic else values[:, :2].copy()
    directed = bool(spec.neighbours and spec.directed)
    unreported = Source(spec)  # that two nodes chose each other says nothing about the file
    return assemble(unreported, labels, senders, receivers, None, directed=directed, positions=positions)


def _columns(source: Source) -> tuple[list[int], list[int], bool]:
    """The column of labels (if any), those of the coordinates, and whether these are latitude and longitude."""
    table = source.table
    first = table.head[0]
    if source.spec.header is False or (source.spec.header is None and any(map(is_number, first))):
        reason = "coordinates need a header that names them: x and y, or latitude and longitude"
        raise source.error(table.first_line, reason)
    names = table.take_header()
    degrees, plane = (
        [find_column(names, LATITUDE), find_column(names, LONGITUDE)],
        [find_column(names, [axis]) for axis in "xyz"],
    )
    geographic = None not in degrees
    if not geographic and None in plane[:2]:
        reason = f"expected columns x and y, or latitude and longitude, and found {quoted(', '.join(names))}"
        raise source.error(table.first_line, reason)
    axes = [column for column in (degrees if geographic else plane) if column is not None]
    named = find_column(names, NODE)
    if 0 not in axes and (names[0] or named is None):
        worded = any(is_word(row[0]) for row in table.head)
        return [0 if worded or named is None or find_column(names[:1], NODE) == 0 else named], axes, geographic
    words = [column for column, cell in enumerate(table.head[0][: table.width]) if column not in axes and is_word(cell)]
    return words[:1] if named is None else [named], axes, geographic


def _within(source: Source, tree: KDTree, radius: float) -> tuple[np.ndarray, np.ndarray]:
    reach = radius * (1 + 1e-12)  # nodes exactly one radius apart are linked, however their decimals round
    probes = tree.data[:: max(1, tree.n // 200)]
    _check_size(source, tree.query_ball_point(probes, reach, return_length=True).mean() * tree.n / 2)
    pairs = tree.query_pairs(reach, output_type="ndarray")
    return pairs[:, 0], pairs[:, 1]


def _nearest(source: Source, tree: KDTree, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node hears its `count` nearest."""
    if count >= tree.n:
        raise source.error(None, f"neighbours is {count}, but each node has only {tree.n - 1} others")
    _check_size(source, count * tree.n)
    nearest = tree.query(tree.data, k=count + 1)[1]
    others = nearest != np.arange(tree.n)[:, None]
    others[others.all(axis=1), -1] = False  # among nodes at one spot, a node need not find itself
    return nearest[others], np.repeat(np.arange(tree.n), count)


def _check_size(source: Source, links: float) -> None:
    if links > MAX_LINKS:
        key = "radius" if source.spec.radius else "neighbours"
        raise source.error(None, f"about {links:,.0f} links would result, and the limit is {MAX_LINKS:,}; lower {key}")
