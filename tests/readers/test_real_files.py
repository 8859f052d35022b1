"""Published files, against the counts known for them."""

import numpy as np
import pytest

from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.readers.traces import read_trace


@pytest.mark.parametrize(
    ("name", "nodes", "count"),
    [
        ("as20graph.txt", 6474, 12572),
        ("flights-airport.csv", 305, 2834),
        ("los_adj.csv", 207, 1313),
        ("karate.mtx", 34, 78),
        ("Erdos971.mtx", 472, 1314),
        ("west0067.mtx", 67, 287),
        ("Abilene.gml", 11, 14),
        ("Cogentco.gml", 197, 243),
        ("Interoute.graphml", 110, 146),
    ],
)
def test_counts(name, nodes, count, shared):
    graph = read_graph(GraphSpec(file=shared / "graphs" / name))
    assert (graph.nodes, graph.links) == (nodes, count)


def test_weather_stations_against_the_haversine_formula(shared):
    path = shared / "molene" / "stations.csv"
    lat, lon = np.radians(np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2))).T[:, :, None]
    haversine = np.sin((lat - lat.T) / 2) ** 2 + np.cos(lat) * np.cos(lat.T) * np.sin((lon - lon.T) / 2) ** 2
    km = 2 * 6371.0088 * np.arcsin(np.sqrt(haversine))
    graph = read_graph(GraphSpec(file=path, radius=50))
    assert np.array_equal(graph.matrix.toarray(), (km > 0) & (km <= 50))
    assert np.allclose(np.linalg.norm(graph.positions[:, None] - graph.positions, axis=2), km, rtol=1e-3)


def test_the_grenoble_trace(shared):
    path = shared / "links" / "grenoble.k7.gz"
    graph = read_graph(GraphSpec(file=path))
    assert (graph.nodes, graph.matrix.nnz) == (50, 477)
    table = np.loadtxt(path, delimiter=",", skiprows=2, usecols=(3, 5))
    delivery = read_trace(path, channel=11).delivery
    assert sorted(delivery[delivery > 0]) == sorted(table[table[:, 0] == 11, 1])
    assert (delivery == 0).any()
