"""Training a model from PyG, naming it in a file, and bounding it."""

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch_geometric import nn as pyg

import gnn
import sim
from tests.pyg import home_made as own
from tests.pyg.graphs import PLAIN, TANGLED, first_step, pyg_answer, scenario
from tests.support import flock_scenario

SUPERVISE = {"method": "supervise", "iterations": 1, "batch": 1, "validation": {"episodes": 1}}
FILE = """
import gnn
from torch import nn
from torch_geometric.nn import GATv2Conv, GCNConv

ready = gnn.from_pyg([GCNConv(6, 2)])


def model(hidden: int = 4):
    return gnn.from_pyg([GATv2Conv(-1, hidden), nn.Dropout(0.2), GCNConv(hidden, 2)])


def forgetful():
    return [GCNConv(6, 2)]
"""


def denoising(tmp_path, controller, **train):
    described = scenario(tmp_path, controller, train=SUPERVISE | train)
    return sim.load(described, {"world.target": "clean"})


def test_a_training_step_is_pygs_and_its_weights_load_into_pyg(tmp_path):
    """Adam's first step is the rate times the sign of the gradient, so this checks the gradient of every parameter."""
    torch.manual_seed(0)
    layers = nn.ModuleList(
        [pyg.GCNConv(4, 4), nn.Tanh(), own.DegreeNormalized(), own.Diffusion(), own.ByHand()]
    ).double()
    untrained = gnn.from_pyg(layers)
    result = sim.train(denoising(tmp_path, untrained, learning_rate=1e-3, clip=1e9))

    x = signal = sim.Simulator(denoising(tmp_path, gnn.from_pyg(nn.Identity()))).reset().world["signal"]
    edge_index = torch.tensor(np.argwhere(PLAIN).T)
    for layer in layers:
        x = layer(x) if isinstance(layer, nn.Tanh) else layer(x.clone(), edge_index)
    (x - signal).square().mean().backward()
    torch.optim.Adam(layers.parameters(), 1e-3).step()
    trained = safetensors.torch.load_file(result.weights)
    torch.testing.assert_close(trained, dict(layers.state_dict()), rtol=0, atol=1e-9)

    layers[3].alpha = None  # it could not be copied
    again = first_step(scenario(tmp_path, {"kind": untrained, "weights": result.weights}))
    np.testing.assert_allclose(again.action, pyg_answer(layers), atol=1e-8)


def test_a_function_in_a_file_trains_and_its_weights_bring_its_keys(command, tmp_path):
    (tmp_path / "lab.py").write_text(FILE)
    (tmp_path / "lab.yaml").write_text(
        "world: {kind: flocking, nodes: 6, steps: 8}\n"
        "controller: {kind: lab.py:model, hidden: 3, sensing: approach, schedule: delayed, hold: 1}\n"
        "links: [{kind: loss, p: 0.5}]\n"
        "output: {report: false}\n"
        "train: {iterations: 4, batch: 4, learning_rate: 0.05, validation: {episodes: 4, every: 2}}\n"
    )
    status, printed = command("train", "lab.yaml", "--out", "trained")
    assert status == 0, printed
    trained = sim.open_run("trained")
    assert trained.summary["training"]["best_iteration"] > 0
    bare = {"kind": "lab.py:model", "weights": "trained/weights.safetensors"}
    assert sim.run(sim.load("lab.yaml", {"controller": bare})).metrics["cost"] == trained.metrics["cost"]
    assert sim.run("trained/scenario.yaml").metrics["cost"] == trained.metrics["cost"]

    assert command("check", "lab.yaml", "--set", "controller=lab.py:ready")[0] == 0
    for name, complaint in [("forgetful", "must return gnn.from_pyg(layers), not list"), ("redy", "mean 'ready'")]:
        status, printed = command("check", "lab.yaml", "--set", f"controller=lab.py:{name}")
        assert status == 2
        assert complaint in printed


def test_a_batch_norm_trains_only_in_evaluation_mode(tmp_path):
    layers = nn.Sequential(pyg.GraphConv(4, 4), nn.BatchNorm1d(4))
    with pytest.raises(sim.InputError, match="BatchNorm1d, which mixes the rows of all nodes"):
        sim.train(denoising(tmp_path, gnn.from_pyg(layers)))
    assert sim.train(denoising(tmp_path, gnn.from_pyg(layers.eval()))).weights.exists()


@pytest.mark.parametrize(
    ("make", "graph"),
    [
        (lambda: [nn.Dropout(), pyg.GCNConv(4, 5), nn.LeakyReLU(), pyg.SGConv(5, 2, K=2), own.mlp(2)], TANGLED),
        (lambda: [pyg.TAGConv(4, 4), nn.BatchNorm1d(4), torch.relu, pyg.ChebConv(4, 2, 3)], PLAIN),
        (lambda: [pyg.SAGEConv(4, 4), nn.ReLU(), pyg.GraphConv(4, 2, aggr="mean")], PLAIN),
    ],
)
def test_filters_get_the_bound(make, graph, tmp_path):
    quick = {"links": [{"kind": "loss", "p": 0.3}], "stability": {"sizes": [0.1], "top": 1}}
    summary = sim.stability(scenario(tmp_path, gnn.from_pyg(make()), graph, **quick)).summary
    assert summary["comparison"]["agrees"]
    assert 0 < summary["stability"]["measured"] <= summary["stability"]["bound"]


def test_other_layers_are_measured_and_not_bounded():
    model = gnn.from_pyg([own.Relative(6), pyg.GCNConv(4, 2)])
    flock = flock_scenario(model, [{"kind": "loss", "p": 0.3}], nodes=6, steps=3, stability={"sizes": [0.1]})
    found = sim.stability(flock).summary["stability"]
    assert found["measured"] > 0
    assert "layer 0 is of the kind 'pyg', and not a graph filter" in found["reasons"]["bound"]
