"""Filters and networks against the dense formulas."""

from itertools import repeat

import networkx as nx
import numpy as np
import pytest

import sim
from tests.support import (
    ACTIVATIONS,
    SHIFTS,
    dense_network,
    dense_shift,
    flock_scenario,
    job_of,
    on_engine,
    random_graph,
    random_layers,
    signal_scenario,
    write_signal,
)


@pytest.mark.parametrize("engine", ["central", "local"])
@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("seed", range(4))
def test_rounds_schedule_is_the_polynomial_in_the_shift(seed, shift, engine):
    random = np.random.default_rng(seed)
    graph = random_graph(random) if seed else np.triu(random_graph(random) > 0, 1) * 1.0
    layers = random_layers(random, (2, 3, 4, 2), random.integers(1, 5, 3), list(ACTIVATIONS)[seed])
    scale = [2.0, "spectral"][seed % 2]
    states, _ = on_engine(job_of(signal_scenario(graph, layers, shift=shift, scale=scale)), engine)
    matrix = dense_shift(graph, shift)
    matrix /= abs(np.linalg.eigvals(matrix)).max() if scale == "spectral" else scale
    np.testing.assert_allclose(states["action"], dense_network(layers, states["signal"], repeat(matrix)), atol=1e-12)


@pytest.mark.parametrize("engine", ["central", "local"])
@pytest.mark.parametrize("shift", SHIFTS)
def test_each_hop_shifts_over_the_messages_that_arrived(random, shift, engine):
    graph, layers = random_graph(random, 9), random_layers(random)
    states, fates = on_engine(job_of(signal_scenario(graph, layers, [{"kind": "loss", "p": 0.4}], shift=shift)), engine)
    shifts = []
    for round in range(3):
        heard, lost = graph.copy(), (fates["round"] == round) & (fates["fate"] == 1)
        assert lost.any()
        heard[fates["receiver"][lost], fates["sender"][lost]] = 0
        shifts.append(dense_shift(heard, shift, nominal=graph))
    np.testing.assert_allclose(states["action"], dense_network(layers, states["signal"], shifts), atol=1e-12)


@pytest.mark.parametrize("schedule", ["delayed", "rounds"])
@pytest.mark.parametrize("shift", SHIFTS)
def test_a_moving_graph_on_both_schedules(random, shift, schedule):
    layers = random_layers(random, (6, 5, 2), (3, 2), size=0.2)
    controller = {"kind": "gnn", "layers": layers, "shift": shift, "scale": "spectral", "schedule": schedule}
    states, _ = on_engine(job_of(flock_scenario(controller)), "local")
    past = [[np.zeros((12, len(layer["taps"][0])))] * len(layer["taps"]) for layer in layers]
    for state, action in zip(states["state"].reshape(30, 12, 4), states["action"].reshape(30, 12, 2), strict=True):
        r, w = np.split(state[:, None] - state[None], 2, axis=2)
        squared = np.square(r).sum(2, keepdims=True) + 1e9 * np.eye(12)[..., None]
        x = (np.concatenate([w, r / squared**2, r / squared], 2) * (squared <= 4)).sum(1)
        matrix = dense_shift((squared[..., 0] <= 4) * 1.0, shift)
        matrix /= abs(np.linalg.eigvals(matrix)).max()
        if schedule == "rounds":
            x = dense_network(layers, x, repeat(matrix))
        else:
            for number, layer in enumerate(layers):
                past[number] = [x, *(matrix @ z for z in past[number][:-1])]
                x = np.tanh(sum(z @ tap for z, tap in zip(past[number], layer["taps"], strict=True)) + layer["bias"])
        np.testing.assert_allclose(action, x, atol=1e-10)


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("seed", range(3))
def test_permutation_equivariance(seed, shift, tmp_path):
    random = np.random.default_rng(seed)
    graph, layers, x, order = (
        random_graph(random),
        random_layers(random),
        random.normal(size=(7, 2)),
        random.permutation(7),
    )
    plain, permuted = (
        sim.run(signal_scenario(g, layers, signal=write_signal(tmp_path / "x.csv", v), shift=shift)).outputs.to_numpy()
        for g, v in ((graph, x), (graph[np.ix_(order, order)], x[order]))
    )
    np.testing.assert_allclose(permuted, plain[order], atol=1e-12)
    assert not np.allclose(permuted, plain)


@pytest.mark.parametrize("taps", [(1,), (2,), (5,), (3, 1, 4)])
def test_k_taps_take_k_minus_one_rounds_and_reach_as_many_hops(random, taps, tmp_path):
    layers, hops = random_layers(random, (1,) * (len(taps) + 1), taps, "none"), sum(taps) - len(taps)
    x = random.normal(size=(10, 1))
    results = [
        sim.run(signal_scenario(nx.path_graph(10), layers, signal=write_signal(tmp_path / "x.csv", values)))
        for values in (x, x + np.eye(10, 1))
    ]
    changed = (results[0].outputs != results[1].outputs)["y0"]
    assert list(changed) == [node <= hops for node in range(10)]
    assert results[0].summary["rounds"] == hops
    assert results[0].summary["messages"]["sent"] == 18 * hops


def test_many_rows_give_what_few_do(random):
    """The dense layers work through a large flock in blocks of rows."""
    controller = {"kind": "gnn", "layers": random_layers(random, (6, 5, 2), (3, 2)), "shift": "mean"}
    many, few = (sim.run(flock_scenario(controller, nodes=700, steps=5, episodes=count)) for count in (5, 2))
    np.testing.assert_allclose(many.episodes[:2], few.episodes, atol=1e-11)
