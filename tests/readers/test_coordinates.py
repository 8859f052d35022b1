"""Graphs from positions."""

import numpy as np
import pandas as pd
import pytest

from sim.errors import InputError

POINTS = np.random.default_rng(0).random((40, 2))
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=2) + np.diag([np.inf] * 40)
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
        ("a,0,0\nb,1,1\n", {"radius": 1}, "need a header"),
        (PLANE, {"neighbours": 40}, "only 39 others"),
        ("x,y\n" + "0,0\n" * 20_000, {"radius": 1}, "the limit"),
    ],
    ids=range(7),
)
def test_refusals(content, keys, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **keys)
