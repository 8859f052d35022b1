import json
from pathlib import Path

import numpy as np
import pytest

import sim
from tests.support import (
    SHIFTS,
    dense_network,
    flock_scenario,
    random_graph,
    random_layers,
    signal_scenario,
    write_signal,
)

QUICK = {"stability.sizes": [], "stability.top": 0}
GEOMETRIC = {"generator": "random_geometric_graph", "args": {"n": 12, "radius": 0.5}}
LINKS = [
    {"kind": "loss", "p": 0.3},
    {"kind": "burst", "p": 0.3, "mean_length": 3, "symmetric": True},
    {"kind": "delay", "jitter": 1},
    {"kind": "cut", "links": [[0, 1]], "directed": True},
    {"kind": "partition", "nodes": [0, 1, 2]},
    {"kind": "jam", "radius": 0.7},
    {"kind": "crash", "fraction": 0.3},
    {"kind": "wake", "every": 2},
    {"kind": "add", "count": 3},
    {"kind": "rewire", "fraction": 0.2},
    {"kind": "swap", "graph": {"generator": "cycle_graph", "args": {"n": 12}}, "new_links": True},
    {"kind": "dilation", "epsilon": -0.2},
    {"kind": "relative", "epsilon": 0.3},
    {"kind": "absolute", "epsilon": 0.05},
]


def found(scenario, settings=QUICK):
    return sim.stability(sim.load(scenario, settings)).summary["stability"]


@pytest.mark.parametrize("model", LINKS, ids=lambda model: model["kind"])
def test_the_bound_holds_for_what_the_engine_does(model, random):
    graph = (
        {"generator": "random_geometric_graph", "args": {"n": 12, "radius": 2}} if model["kind"] == "cut" else GEOMETRIC
    )
    for shift in SHIFTS:
        scenario = signal_scenario(graph, random_layers(random), [model], shift=shift, scale="spectral")
        stability = found(scenario | {"episodes": 2})
        assert 1e-6 < stability["measured"] <= stability["bound"]


def test_the_bound_holds_on_a_measured_trace(random, tmp_path):
    (trace := tmp_path / "trace.csv").write_text("time,sender,receiver,delivery\n0,0,1,0.2\n0,1,0,0.5\n0,2,1,1\n")
    path = {"generator": "path_graph", "args": {"n": 3}}
    stability = found(signal_scenario(path, random_layers(random), [{"kind": "trace", "file": trace}]))
    assert 0 < stability["measured"] <= stability["bound"]


def test_one_hop_is_bounded_exactly_so_the_shift_is_the_engines():
    links = [{"kind": "loss", "p": 0.4}, {"kind": "relative", "epsilon": 0.2}]
    for shift in SHIFTS:
        stability = found(signal_scenario(GEOMETRIC, [{"taps": [1, 2]}], links, shift=shift) | {"episodes": 3})
        assert stability["bound"] == pytest.approx(stability["measured"])


def test_a_dilation_against_dense_algebra(random, tmp_path):
    graph, x = random_graph(random, symmetric=True), random.normal(size=(7, 1))
    shift, layers = graph / abs(np.linalg.eigvalsh(graph)).max(), [{"taps": [0, 0, 0, 0, 1]}]
    links, signal = [{"kind": "dilation", "epsilon": 0.1}], write_signal(tmp_path / "x.csv", x)
    result = sim.stability(signal_scenario(graph, layers, links, signal, scale="spectral") | {"dtype": "float32"})
    stability, curve = result.summary["stability"], result.table("stability/curve")
    length = np.linalg.norm(np.linalg.matrix_power(shift, 4) @ x)
    np.testing.assert_allclose(curve["measured"], ((1 + 0.1 * curve.index) ** 4 - 1) * length)
    assert (curve["measured"] <= curve["bound"]).all()
    assert stability["measured"] == pytest.approx(0.4641 * length, rel=1e-12)
    assert stability["paper_bound"] == pytest.approx(0.4 * np.linalg.norm(x), rel=0.02)
    assert stability["integral_lipschitz"] == [pytest.approx(4, rel=0.02)]
    assert stability["relative_distance"] == pytest.approx(0.05)
    error = np.load(result.folder / "stability" / "error_matrix.npy")
    np.testing.assert_allclose(error.T @ shift + shift @ error, 0.1 * shift, atol=1e-12)


def test_a_cut_is_blended_in_and_the_worst_link_does_the_harm_that_is_said(random, tmp_path):
    graph, x, layers = random_graph(random, symmetric=True), random.normal(size=(7, 2)), random_layers(random)
    scenario = signal_scenario(graph, layers, [], write_signal(tmp_path / "x.csv", x))
    worst = found(scenario, {})["ranking"][0]
    result = sim.stability(scenario | {"links": [{"kind": "cut", "links": [worst["link"]]}]})
    assert result.summary["stability"]["measured"] == pytest.approx(worst["harm"])
    (i, j), half = map(int, worst["link"]), graph.copy()
    half[i, j] = half[j, i] = graph[i, j] / 2
    expected = np.linalg.norm(dense_network(layers, x, [half] * 3) - dense_network(layers, x, [graph] * 3))
    assert result.table("stability/curve")["measured"][0.5] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "key", "reason"),
    [
        ({"links": [{"kind": "noise", "std": 0.1}]}, "bound", "values in the messages"),
        ({"links": [{"kind": "quantize", "bits": 3}]}, "bound", "values in the messages"),
        ({"controller.schedule": "delayed"}, "paper_bound", "'delayed'"),
        ({"controller.schedule": "delayed", "controller.hold": 1}, "bound", "late, held or changed"),
        ({}, "paper_bound", "hop to hop"),
        ({"links": [{"kind": "cut", "links": [[0, 1]]}]}, "paper_bound", "only dilations"),
        ({"links": [{"kind": "cut", "links": [[0, 1]], "directed": True}]}, "relative_distance", "not symmetric"),
        ({"links": [{"kind": "add", "links": [[14, 15]]}]}, "relative_distance", "infinite"),
    ],
)
def test_what_does_not_apply_is_null_with_a_reason(settings, key, reason):
    stability = found("signal", QUICK | settings)
    assert stability[key] is None and reason in stability["reasons"][key]
    json.dumps(stability, allow_nan=False)


@pytest.mark.parametrize(("controller", "reason"), [("gnn", "recurrent"), ("consensus", "not a GNN")])
def test_a_closed_loop_is_measured_and_not_bounded(controller, reason):
    scenario = flock_scenario(controller, [{"kind": "loss", "p": 0.4}], steps=8, stability={"sizes": [0.1, 1]})
    result = sim.stability(scenario)
    stability, curve = result.summary["stability"], result.table("stability/curve")
    assert stability["bound"] is stability["paper_bound"] is stability.get("open_loop") is None
    assert reason in stability["reasons"]["bound"]
    assert 0 < curve["measured"][0.1] < curve["measured"][1] == pytest.approx(stability["measured"])
    assert curve["cost"][1] == pytest.approx(result.metrics["cost"])


@pytest.mark.parametrize("schedule", ["delayed", "rounds"])
def test_a_feed_forward_controller_has_an_open_loop_bound(schedule, random):
    layers = random_layers(random, (6, 4, 2), (3, 1), size=0.1)
    controller = {"kind": "gnn", "layers": layers, "schedule": schedule, "scale": "spectral"}
    scenario = flock_scenario(controller, [{"kind": "loss", "p": 0.3}], steps=6, stability={"sizes": []})
    result = sim.stability(scenario)
    stability, steps = result.summary["stability"], result.table("stability/open_loop")
    assert 0 < stability["measured"] <= stability["bound"] and len(stability["ranking"]) == 10
    assert len(steps) == 6 and (steps["measured"] > 0).all() and (steps["measured"] <= steps["bound"]).all()
    if schedule == "rounds":  # there each step is one pass
        assert np.linalg.norm(steps["measured"]) == pytest.approx(stability["measured"])


def test_above_the_size_limit_the_rest_still_runs():
    ring = {"generator": "cycle_graph", "args": {"n": 2001}}
    links = [{"kind": "absolute", "epsilon": 0.1}]
    stability = found(signal_scenario(ring, [{"taps": [1, 0.5, 0.2]}], links), {"stability": {"sizes": [], "top": 1}})
    assert "limited to 2,000 nodes" in stability["reasons"]["relative_distance"]
    assert stability["measured"] <= stability["bound"] and len(stability["ranking"]) == 1
    assert stability["spectrum"]["nominal"] == pytest.approx([-2, 2])


def test_the_command_reports_and_its_scenario_repeats(command):
    status, printed = command("stability", "dilation", "--out", "out")
    assert status == 0 and "relative distance 0.05" in printed
    assert {"stability", "response", "ranking"} <= {path.stem for path in Path("out/figures").iterdir()}
    assert sim.stability("out/scenario.yaml").summary["stability"] == sim.open_run("out").summary["stability"]


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("signal", "stability.sizes=[10]", "links.0.p: should be less than or equal to 1"),
        ("signal", "stability.claim=mixin", "did you mean 'mixing'?"),
        ("signal", "stability.claim=mixing", "needs the world 'signal' and the controller 'detector'"),
        ("mixing", "controller.unwanted=1", "frequencies are equal"),
        ("mixing", "controller.wanted=11", "only 10 frequencies"),
        ("mixing", "controller.taps=32", "controller: taps:"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(command, monkeypatch, name, setting, message):
    monkeypatch.setattr("sim.engines.actors.runtime._start", pytest.fail)
    status, printed = command("stability", name, "--set", setting)
    assert (status, message in printed) == (2, True), printed
    assert not list(Path().iterdir())
