"""TNTP files, the routes that their trips take, and Sioux Falls."""

import numpy as np
import pytest

import sim
from sim.errors import InputError
from sim.runs.execute import execute
from sim.scenario.build import build
from sim.worlds.traffic import long_roads
from sim.worlds.traffic import world as traffic_world
from sim.worlds.traffic.spec import TntpSpec
from sim.worlds.traffic.tntp import tntp_city
from tests.support import SHARED, needs_shared

# Braess's network, with costs 10x (here with a hair of free-flow time), 50 + x and 10 + x.
NETWORK = """<NUMBER OF ZONES> 4
<NUMBER OF NODES> 4
<FIRST THRU NODE> 1
<NUMBER OF LINKS> 5
<END OF METADATA>

~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\tb\tpower\tspeed\ttoll\tlink_type\t;
\t1\t2\t1\t7\t0.00001\t1000000\t1\t0\t0\t1\t;
\t1\t3\t1\t7\t50\t0.02\t1\t0\t0\t1\t;
\t2\t3\t1\t7\t10\t0.1\t1\t0\t0\t1\t;
\t2\t4\t1\t7\t50\t0.02\t1\t0\t0\t1\t;
\t3\t4\t1\t7\t0.00001\t1000000\t1\t0\t0\t1\t;
"""
TRIPS = "<TOTAL OD FLOW> 9.0\n<END OF METADATA>\n\nOrigin 1\n    1 :   3.0;    4 :   6.0;\n"
NODES = "Node\tX\tY\t;\n1\t0\t0\t;\n2\t500\t400\t;\n3\t500\t-400\t;\n4\t1000\t0\t;\n"
SIOUX_FALLS = {
    key: SHARED / f"data/traffic/SiouxFalls_{name}.tntp"
    for key, name in {"network": "net", "trips": "trips", "nodes": "node"}.items()
} | {"time_unit": 36}


@pytest.fixture
def files(tmp_path):
    def write(**changed):
        texts = {"network": NETWORK, "trips": TRIPS, "nodes": NODES} | changed
        for name, text in texts.items():
            (tmp_path / f"{name}.tntp").write_text(text, newline="")
        return {name: tmp_path / f"{name}.tntp" for name in texts}

    return write


def flows(city):
    return city.starting + city.turning.sum(0)


def test_braess_trips_split_evenly_over_the_three_routes(files):
    city = tntp_city(TntpSpec(**files()))
    np.testing.assert_allclose(flows(city), [4, 2, 2, 2, 4], atol=0.01)
    np.testing.assert_allclose(city.turning.toarray()[0], [0, 0, 2, 2, 0], atol=0.01)
    np.testing.assert_array_equal(city.positions[2], [500, -400])
    assert city.seconds[1] == 50 * 60


def test_no_route_passes_through_a_zone(files):
    city = tntp_city(TntpSpec(**files(network=NETWORK.replace("THRU NODE> 1", "THRU NODE> 3"))))
    np.testing.assert_allclose(flows(city), [0, 6, 0, 0, 6])


def test_parallel_roads_add_their_capacity(files):
    network = NETWORK.replace("LINKS> 5", "LINKS> 6") + "2 4 2 7 60 0.02 1 0 0 1;".replace(" ", "\t")
    city = tntp_city(TntpSpec(**files(network=network)))
    assert (city.capacity.tolist(), city.seconds[3]) == ([1, 1, 1, 3, 1], 3000)


def swapped(text):
    """The columns of length and free-flow time change places, with their names."""
    rows = [line.split("\t") for line in text.split("\n")]
    return "\n".join("\t".join([*row[:4], *row[4:6][::-1], *row[6:]]) for row in rows)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace(";", ""),
        lambda text: text.replace("\t;", ";") + "\n~ the end\n\n",
        lambda text: text.replace("~", ""),
        lambda text: "\n".join(line for line in text.split("\n") if not line.startswith(("<", "~"))),
        lambda text: text.replace("_node", " node").replace("free_flow_time", "fftt").replace("\t", " "),
        swapped,
    ],
)
def test_files_read_the_same_however_they_were_saved(files, saved):
    clean = tntp_city(TntpSpec(**files()))
    city = tntp_city(TntpSpec(**files(network=saved(NETWORK), trips=saved(TRIPS))))
    np.testing.assert_array_equal(flows(city), flows(clean))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("network", "LINKS> 5", "LINKS> 6", "has 5 roads, and its <NUMBER OF LINKS> is 6"),
        ("network", "\t2\t4\t1", "\t2\t5\t1", "line 11, column 2: 5 is not a node from 1 to 4"),
        ("network", "\t2\t4\t1", "\t2\t2\t1", "line 11.*to itself"),
        ("network", "\t2\t4\t1", "\t2\t4\t0", "line 11, column 3: the capacity 0"),
        ("network", "\t10\t", "\tten\t", "line 10, column 5: 'ten' is not a finite number"),
        ("network", NETWORK, TRIPS, "a file of trips"),
        ("network", NETWORK, "1 2 3\n2 1 3\n", "3 columns"),
        ("trips", TRIPS, NETWORK, "line 8: expected 'Origin N'"),
        ("trips", "6.0", "5.0", "add up to 8.0"),
        ("trips", "6.0", "-6.0", "line 5: -6.0 is not a number of trips"),
        ("trips", "4 :", "9 :", "line 5: 9 is not one of the network's nodes"),
        ("trips", "1 :", "4 :", "from 1 to 4 are given twice"),
        ("trips", "Origin 1", "Origin 4", "from node 4 to node 1, and no route"),
        ("nodes", "4\t1000\t0\t;\n", "", "node 4 has no row"),
        ("nodes", "4\t1000", "3\t1000", "node 3 has another row"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(files, name, old, new, message):
    text = {"network": NETWORK, "trips": TRIPS, "nodes": NODES}[name].replace(old, new)
    with pytest.raises(InputError, match=f"{name}.tntp.*{message}"):
        tntp_city(TntpSpec(**files(**{name: text})))


def test_without_a_load_the_trips_are_vehicles_an_hour(files):
    world = {"kind": "traffic", "tntp": files() | {"time_unit": 1}, "load": None, "random": False, "variation": 0}
    result = sim.run({"world": world, "controller": "max_pressure"})
    np.testing.assert_allclose(result.steps["began"][1:], 6 * 5 / 3600, rtol=1e-6)


def test_a_placeholder_for_a_capacity_is_refused_until_the_key_replaces_it(files):
    busy = files(trips="Origin 1\n4 : 900;")
    with pytest.raises(InputError, match=r"capacity of 5 roads is a placeholder, such as 1 from .*capacity: 1800"):
        tntp_city(TntpSpec(**busy))
    assert tntp_city(TntpSpec(**busy, capacity=1800)).capacity.tolist() == [1800] * 5


@pytest.mark.parametrize(
    ("header", "corner", "keys", "metres"),
    [
        ("X Y", (0.3, 0.2), {}, 0.5),
        ("X Y", (0.3, 0.2), {"unit": "km"}, 500),
        ("X(ft) Y(ft)", (0.3, 0.2), {}, 0.1524),
        ("X Y", (-90, 0), {}, 55_597.5),
        ("X Y", (-90, 0), {"unit": "m"}, 0.5),
        ("Lon Lat", (0.3, 0), {}, 55_597.5),
    ],
)
def test_coordinates_become_metres(files, header, corner, keys, metres):
    rows = "".join(f"{node + 1} {corner[0] + node / 2} {corner[1]}\n" for node in range(4))
    positions = tntp_city(TntpSpec(**files(nodes=f"Node {header}\n{rows}"), **keys)).positions
    assert positions[1, 0] - positions[0, 0] == pytest.approx(metres, rel=1e-5)


def star(files, minutes):
    """A crossing of eight roads, one of which takes so many minutes."""
    times = {node: minutes if node == 2 else 1 for node in range(1, 9)}
    network = "".join(f"{node} 9 1800 1 {time} 0.15 4\n9 {node} 1800 1 {time} 0.15 4\n" for node, time in times.items())
    tntp = files(network=network, trips="Origin 1\n2 : 600;\nOrigin 2\n1 : 600;\nOrigin 3\n2 : 300;") | {"nodes": None}
    return {"world": {"kind": "traffic", "tntp": tntp, "steps": 60}, "episodes": 2, "dtype": "float64"}


def test_a_long_road_runs_and_conserves_its_vehicles(files):
    steps = sim.run(star(files, minutes=25) | {"controller": "max_pressure"}).steps
    present = steps["transit"] + steps["queue"] + steps["waiting"]
    np.testing.assert_allclose(present - present[0], (steps["began"] - steps["ended"]).cumsum(), atol=1e-7)


def test_a_far_stretch_changes_no_result(files, monkeypatch):
    scenario = star(files, minutes=3.1) | {"controller": "max_pressure"}
    whole = sim.run(scenario).metrics
    for module in (long_roads, traffic_world):
        monkeypatch.setattr(module, "NEAR_STEPS", 20)
    assert sim.run(scenario).metrics == pytest.approx(whole, rel=1e-9)


def test_a_node_with_too_many_roads_is_refused(files):
    star = "".join(f"1 {node} 1800 1 1 0.15 4\n" for node in range(2, 19))
    with pytest.raises(InputError, match="node 1 has roads to or from 17 others, and the limit is 16"):
        build(sim.load("traffic", {"world.tntp": files(network=star) | {"nodes": None}}))


@needs_shared
def test_sioux_falls_has_its_published_equilibrium():
    city, known = (
        tntp_city(TntpSpec(**SIOUX_FALLS)),
        np.loadtxt(SHARED / "data/traffic/SiouxFalls_flow.tntp", skiprows=1),
    )
    np.testing.assert_array_equal(np.column_stack([city.tail, city.head]) + 1, known[:, :2])
    np.testing.assert_allclose(flows(city), known[:, 2], rtol=0.005)
    assert (len(city.labels), city.starting.sum()) == (24, pytest.approx(360_600))


@needs_shared
def test_sioux_falls_runs_and_conserves_its_vehicles():
    cost = {}
    for kind in ("gnn", "max_pressure", "expert"):
        changes = {"world.tntp": SIOUX_FALLS, "controller.kind": kind, "episodes": 2, "dtype": "float64"}
        outcome = execute(build(sim.load("traffic", changes)))
        steps, cost[kind] = outcome.steps, outcome.metrics["cost"]
        present = steps["transit"] + steps["queue"] + steps["waiting"]
        np.testing.assert_allclose(present - present[0], (steps["began"] - steps["ended"]).cumsum(), atol=1e-7)
    assert cost["expert"] < cost["gnn"] < cost["max_pressure"]
