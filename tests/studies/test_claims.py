import math

import numpy as np
import pytest

import gnn
import sim
from agents.learned import gnn_program
from agents.sensing import OwnSignal
from sim.graph import Graph
from sim.paper.playback import Playback
from sim.reports.claims import figures
from sim.scenario.build import build
from tests.support import on_threads, random_graph, watched

LOCAL = {"engine": "local", "stability.sizes": [], "stability.top": 0}


def examined(name, **settings):
    result = sim.stability(sim.load(name, LOCAL | settings))
    assert next(figures(result)).name == name
    return result.summary["stability"]["claim"]["found"]


@pytest.mark.parametrize("shift", ["adjacency", "normalized"])
def test_relabelling_commutes_with_the_network(shift):
    found = examined("equivariance", **{"controller.shift": shift})
    assert found["graph and signal relabelled"]["largest_error"] < 1e-12
    assert found["signal alone relabelled"]["largest_error"] > 0.1


def test_a_linear_filter_is_selective_or_stable():
    sharp, smooth = examined("tradeoff").values()
    assert sharp["accuracy"] == 1 and sharp["change"] > 1 and sharp["least_accuracy"] < 0.5
    gap = math.log((1 - math.cos(0.9 * math.pi)) / (1 - math.cos(0.8 * math.pi)))  # the path's top two frequencies
    assert 0.95 * gap < smooth["contrast"] <= gap  # no filter with C ≤ 1 could do better
    assert smooth["change"] <= math.log(1.1) and smooth["accuracy"] < 0.7


def test_a_gnn_is_both():
    found = examined("mixing")
    assert found["gnn"]["C"] <= 1 and found["gnn"]["change"] < found["smooth"]["change"]
    assert found["gnn"]["least_accuracy"] > 0.99


def test_trials_run_on_the_actors_code(random):
    matrices = [gnn.shift_matrix(random_graph(random)) for _ in range(2)]
    first, second = (Graph(list("abcdefg"), matrix) for matrix in matrices)
    signals, network = random.normal(size=(2, 1, 7, 1)), gnn.Network([gnn.Filter.from_taps([1, 2, 3], None, "abs")])
    scenario = sim.load("signal", {"links": [{"kind": "swap", "graph": second, "new_links": True, "from": 1}]})
    job = build(scenario, Playback(first, signals, 2), gnn_program(OwnSignal(1), network))
    expected = [gnn.forward(network, x[0], matrix) for x, matrix in zip(signals, matrices, strict=True)]
    np.testing.assert_allclose(on_threads(watched(job), 2)[0]["action"], np.concatenate(expected))
