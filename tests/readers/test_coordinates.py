"""Graphs from positions."""

import numpy as np
import pandas as pd
import pytest

import sim
from sim.errors import InputError

POINTS = np.random.default_rng(0).random((40, 2))
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=2) + np.diag([np.inf] * 40)
MOTES = "1 0.5 2\n2 3.5 6\n3 7.5 1\n5 9.5 8\n8 2.5 9\n"
PLANE = pd.DataFrame(POINTS, columns=["X", "Y"]).to_csv(index=False)


def test_radius(read):
    graph = read(PLANE, radius=0.3)
    assert np.array_equal(graph.matrix.toarray(), DISTANCES <= 0.3)
    assert np.array_equal(graph.positions, POINTS)


def test_neighbours(read):
    hears = DISTANCES.argsort().argsort() < 3
    assert np.array_equal(read(PLANE, neighbours=3, directed=True).matrix.toarray(), hears)
    assert np.array_equal(read(PLANE, neighbours=3).matrix.toarray(), hears | hears.T)


def test_nodes_at_one_spot_do_not_choose_themselves(read):
    matrix = read("x,y\n" + "1,1\n" * 6, neighbours=2, directed=True).matrix
    assert (matrix.sum(axis=1).tolist(), matrix.trace()) == ([2] * 6, 0)


def test_nodes_exactly_a_radius_apart_are_linked(read):
    assert read("x,y\n0.1,0\n0.4,0\n0.7,0\n", radius=0.3).links == 2


def test_great_circles_across_the_date_line(read):
    content = "Lon;Lat;Name\n179,5;0;west\n-179,5;0;east\n"  # one degree of the equator is 111.195 km
    graph = read(content, radius=111.2)
    assert (graph.labels, graph.links, read(content, radius=111.19).links) == (["west", "east"], 1, 0)
    assert np.allclose(graph.positions, [[-55.5975, 0], [55.5975, 0]], atol=1e-3)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (PLANE, {}, "need radius: or neighbours:"),
        ("id,lat,lon\na,95,0\n", {"radius": 1}, "line 2, column 'lat': 95 is out of range"),
        ("id,x,y\na,0,0\na,1,1\n", {"radius": 1}, "line 3, .* already has a row, on line 2"),
        ("id,p,q\na,0,0\n", {"radius": 1}, "expected columns x and y"),
        ("7,0,0\n3,1,1\n", {"radius": 1}, "no header.*axes: "),
        ("a,48.1,-3.2\nb,48.4,-2.9\n", {"radius": 1}, "may be degrees; set unit: degrees and axes"),
        (MOTES, {}, "need radius: or neighbours:.*format: edges"),
        ("a 0.5 4\nb 3.5 6\nc 7.5 1\n", {"format": "coordinates"}, "need radius: or neighbours:"),
        ("1 20 40\n2 35 60\n3 75 10\n4 95 80\n", {}, "need radius: or neighbours:"),
        ("x (m),y (m)\n0,0\n3000,0\n", {"radius": 5}, "the file's unit: 5 m"),
        (PLANE, {"neighbours": 40}, "only 39 others"),
        ("x,y\n" + "0,0\n" * 20_000, {"radius": 1}, "the limit"),
    ],
    ids=range(12),
)
def test_refusals(content, keys, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **keys)


@pytest.mark.parametrize(
    ("content", "keys", "labels"),
    [
        ("4 0.5 2\n7 3.5 6\n", {}, ["4", "7"]),
        ("a,0.5,2\nb,3.5,6\n", {}, ["a", "b"]),
        ("a,0.5,2,9\nb,3.5,6,9\n", {}, ["a", "b"]),
        ("0.5 2\n3.5 6\n", {}, ["0", "1"]),
        ("2 0.5 7\n6 3.5 4\n", {"axes": [2, 1], "label": 3}, ["7", "4"]),
        ("id,station,x,y\n1,a,0.5,2\n2,b,3.5,6\n", {}, ["a", "b"]),
        ("id,station,x,y\n1,a,0.5,2\n2,b,3.5,6\n", {"label": "id"}, ["1", "2"]),
        ("id,name,pos_x,pos_y\n1,a,0.5,2\n2,b,3.5,6\n", {}, ["1", "2"]),
    ],
)
def test_labels_and_axes_with_and_without_a_header(content, keys, labels, read):
    graph = read(content, radius=5, **keys)
    assert (graph.labels, graph.links, graph.positions.tolist()) == (labels, 1, [[0.5, 2], [3.5, 6]])


@pytest.mark.parametrize(
    ("header", "keys", "km"),
    [
        ("x (m),y (m)", {}, 1e-3),
        ("Easting [metres],Northing [metres]", {}, 1e-3),
        ("x_km,y_km", {}, 1),
        ("X (ft),Y", {}, 0.0003048),
        ("x,y", {"unit": "mi"}, 1.609344),
        ("x,y", {}, 1),
    ],
)
def test_a_stated_unit_counts(header, keys, km, read):
    graph = read(header + "\n0,0\n30,40\n", radius=50, **keys)
    assert graph.links == 1
    np.testing.assert_allclose(graph.positions_km()[1], [30 * km, 40 * km])


def test_degrees_by_a_key(read):
    graph = read("a,0,179.5\nb,0,-179.5\n", radius=111.2, axes=[3, 2], unit="degrees")
    assert (graph.links, graph.positions_km()[1, 0]) == (1, pytest.approx(55.5975))


def test_a_field_is_the_same_over_metres_and_kilometres(write):
    def cost(header, scale):
        content = pd.DataFrame(POINTS[:8] * scale, columns=header).to_csv(index=False)
        world = {"kind": "sensor", "steps": 5, "graph": {"file": write(content), "neighbours": 3}}
        return sim.run({"world": world, "controller": "tikhonov", "dtype": "float64"}).metrics["cost"]

    assert cost(["x (m)", "y (m)"], 1e5) == pytest.approx(cost(["x", "y"], 100))
    with pytest.raises(InputError, match=r"too large for km.*unit: m"):
        cost(["x", "y"], 1e5)
