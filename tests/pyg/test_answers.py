"""What the nodes compute, against PyG on the whole graph."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg

import gnn
import sim
import sim.testing
from tests.pyg import home_made as own
from tests.pyg.graphs import NODES, PLAIN, SIGNAL, TANGLED, first_step, pyg_answer, scenario
from tests.support import flock_scenario


@pytest.fixture(autouse=True)
def same_weights():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def trained_batch_norm():
    norm = nn.BatchNorm1d(4)
    norm(3 * torch.randn(20, 4) + 1)
    return norm


# Each has the rounds that it takes on the plain graph.
ON_ANY_GRAPH = {
    "TAGConv": (lambda: [pyg.TAGConv(4, 3, K=3)], 3),
    "GCNConv": (lambda: [pyg.GCNConv(4, 3)], 1),
    "GCNConv improved": (lambda: [pyg.GCNConv(4, 3, improved=True)], 1),
    "GraphConv": (lambda: [pyg.GraphConv(4, 3)], 1),
    "SAGEConv": (lambda: [pyg.SAGEConv(4, 3)], 1),
    "SAGEConv median": (lambda: [pyg.SAGEConv(4, 3, ["median", "std"], normalize=True)], 1),
    "GATv2Conv": (lambda: [pyg.GATv2Conv(4, 3, heads=2)], 1),
    "TransformerConv": (lambda: [pyg.TransformerConv(4, 3, heads=2, beta=True)], 1),
    "powers": (lambda: [pyg.SGConv(4, 4, K=2), pyg.SSGConv(4, 3, 0.2, K=2), pyg.APPNP(3, 0.1)], 7),
    "two shifts": (lambda: [pyg.TAGConv(4, 4, K=1), torch.tanh, pyg.GCNConv(4, 2)], 3),
    "pointwise": (lambda: [nn.Dropout(), trained_batch_norm(), pyg.GINConv(own.mlp(4)), nn.LayerNorm(4)], 1),
    "degrees": (lambda: [own.DegreeNormalized()], 2),
    "gated": (lambda: [own.Gated(), own.Gated("max"), own.Gated(pyg.SoftmaxAggregation(learn=True))], 3),
    "diffusion": (lambda: [own.Diffusion()], 3),
    "own aggregate": (lambda: [own.TwoReductions()], 1),
    "by hand": (lambda: [own.ByHand()], 1),
    "whole model": (lambda: [own.WholeModel()], 4),
}
ON_UNDIRECTED_GRAPHS = {
    "ChebConv": (lambda: [pyg.ChebConv(4, 3, K=4)], 3),
    "degrees at the senders": (lambda: [own.DegreeNormalized(end=0)], 2),
    "the other way round": (lambda: [own.ByHand(end=0), own.Gated(flow="target_to_source")], 2),
}


@pytest.mark.parametrize("name", ON_ANY_GRAPH | ON_UNDIRECTED_GRAPHS)
def test_layers_equal_pyg_in_a_round_for_each_hop(name, tmp_path):
    make, rounds = (ON_ANY_GRAPH | ON_UNDIRECTED_GRAPHS)[name]
    layers = make()
    model = gnn.from_pyg(layers)
    log = first_step(scenario(tmp_path, model))
    np.testing.assert_allclose(log.action, pyg_answer(layers), atol=1e-12)
    assert log.counts["sent"] == rounds * PLAIN.sum()
    graph = TANGLED if name in ON_ANY_GRAPH else np.maximum(TANGLED, TANGLED.T)
    np.testing.assert_allclose(
        first_step(scenario(tmp_path, model, graph)).action, pyg_answer(layers, graph), atol=1e-12
    )


def test_layers_equal_pyg_on_ray(tmp_path):
    class FromANotebook(pyg.MessagePassing):
        def forward(self, x, edge_index):
            return x + self.propagate(edge_index, x=x)

        def message(self, x_i, x_j):
            return (x_j - x_i).sin()

    within = pyg.Sequential("x, edge_index", [(pyg.GCNConv(4, 4), "x, edge_index -> x"), nn.Tanh()])
    layers = [pyg.TAGConv(4, 4), nn.Tanh(), pyg.GCNConv(4, 4), pyg.GraphConv(4, 4), pyg.SAGEConv(4, 4), within]
    layers += [pyg.GATv2Conv(4, 2, heads=2, residual=True), pyg.TransformerConv(4, 4), FromANotebook()]
    result = sim.run(scenario(tmp_path, gnn.from_pyg(layers), TANGLED, engine={"actors": 2}))
    np.testing.assert_allclose(result.outputs.filter(like="y"), pyg_answer(layers, TANGLED), atol=1e-9)


def test_float32_and_code_that_runs_only_in_that(tmp_path):
    class SinglePrecision(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.eye(4))

        def forward(self, x):
            return x.float() @ self.weight

    layers = [pyg.GCNConv(4, 4), own.Gated(), own.DegreeNormalized()]
    model = gnn.from_pyg([*layers, SinglePrecision()])
    action = first_step(scenario(tmp_path, model, dtype="float32")).action
    assert action.dtype == torch.float32
    np.testing.assert_allclose(action, pyg_answer(layers), atol=1e-5)


def test_links_that_are_cut_are_links_that_pyg_does_not_have(tmp_path):
    layers = [own.DegreeNormalized(), pyg.GATv2Conv(4, 4), own.Diffusion(), own.WholeModel()]
    cut = np.argwhere(PLAIN)[::3]
    left = PLAIN.copy()
    left[cut[:, 0], cut[:, 1]] = left[cut[:, 1], cut[:, 0]] = 0
    log = first_step(scenario(tmp_path, gnn.from_pyg(layers), links=[{"kind": "cut", "links": cut.tolist()}]))
    np.testing.assert_allclose(log.action, pyg_answer(layers, left), atol=1e-12)


def test_each_hop_has_the_links_that_were_heard_in_its_round(tmp_path):
    first, second = pyg.SAGEConv(4, 4), pyg.GATv2Conv(4, 4)
    both = pyg.Sequential("x, edge_index", [(first, "x, edge_index -> x"), (second, "x, edge_index -> x")])
    log = first_step(scenario(tmp_path, gnn.from_pyg([both]), links=[{"kind": "loss", "p": 0.4}]))
    x = SIGNAL
    for layer, (_, messages) in zip([first, second], log.messages.groupby("round"), strict=True):
        heard = np.zeros((NODES, NODES))
        delivered = messages[messages["fate"] == "delivered"]
        heard[delivered["receiver"].astype(int), delivered["sender"].astype(int)] = 1
        x = pyg_answer([layer], heard, x)
    np.testing.assert_allclose(log.action, x, atol=1e-12)


@pytest.mark.parametrize(
    ("edge_attr", "of_offset"),
    [
        ("offset", lambda offset: offset),
        ("distance", lambda offset: offset.norm(dim=1, keepdim=True)),
        (lambda pos_i, pos_j: (pos_i - pos_j).exp(), lambda offset: (-offset).exp()),
    ],
)
def test_positions_and_edge_attr_on_a_fixed_graph(edge_attr, of_offset, tmp_path):
    graph = nx.random_geometric_graph(NODES, 0.4, seed=1)
    adjacency = nx.to_numpy_array(graph)
    pos = torch.tensor([graph.nodes[node]["pos"] for node in graph], dtype=torch.float64)
    receiver, sender = np.nonzero(adjacency)
    attr = of_offset(pos[sender] - pos[receiver])
    layers = [own.Relative(), pyg.GATv2Conv(4, 4, edge_dim=attr.shape[1]), nn.ReLU(), own.Relative()]
    log = first_step(scenario(tmp_path, gnn.from_pyg(layers, edge_attr=edge_attr), graph))
    np.testing.assert_allclose(log.action, pyg_answer(layers, adjacency, pos=pos, edge_attr=attr), atol=1e-12)


def test_weights_as_edge_attr_and_receivers_in_the_first_row(tmp_path):
    layer = pyg.TransformerConv(4, 2, edge_dim=1, flow="target_to_source")
    model = gnn.from_pyg([layer], edge_attr="weight", flow="target_to_source")
    weights = torch.tensor(TANGLED.T[TANGLED.T > 0])[:, None]
    expected = pyg_answer([layer], TANGLED.T, edge_attr=weights)
    np.testing.assert_allclose(first_step(scenario(tmp_path, model, TANGLED)).action, expected, atol=1e-12)


def test_the_edge_features_of_a_sensing(tmp_path):
    """Those of a signal are the link's weight, and a function of the age that is 0 here."""
    layers = [pyg.GCNConv(4, 4), pyg.TransformerConv(4, 2, edge_dim=2)]
    receiver, sender = np.nonzero(TANGLED)
    attr = torch.tensor(np.outer(TANGLED[receiver, sender] * (receiver != sender), [1, 0]))
    log = first_step(scenario(tmp_path, gnn.from_pyg(layers, edge_attr="sensing"), TANGLED))
    np.testing.assert_allclose(log.action, pyg_answer(layers, TANGLED, edge_attr=attr), atol=1e-12)


def test_navigation_with_its_edge_features():
    model = gnn.from_pyg([pyg.GATv2Conv(-1, 2, edge_dim=-1)], edge_attr="sensing")
    world = {"kind": "navigation", "nodes": 6, "side": 2, "obstacles": 1, "steps": 4}
    sim.testing.check_engines_agree({"world": world, "controller": model, "links": [{"kind": "loss", "p": 0.3}]})


def test_a_flock_with_relative_states():
    layers = [pyg.TransformerConv(6, 2, edge_dim=4)]
    log = first_step(flock_scenario(gnn.from_pyg(layers, pos="state", edge_attr="offset")))
    state = log.state.world["state"]
    r, w = (state[:, None] - state).split(2, 2)
    squared = r.square().sum(2, keepdim=True)
    near = ((squared > 0) & (squared <= 4))[:, :, 0]
    features = torch.cat([w, r / squared**2, r / squared], 2).masked_fill(~near[:, :, None], 0).sum(1)
    receiver, sender = near.nonzero().T
    expected = pyg_answer(layers, near.double().numpy(), features.numpy(), edge_attr=state[sender] - state[receiver])
    np.testing.assert_allclose(log.action, expected, atol=1e-9)


def test_under_delayed_a_layer_that_runs_its_own_code_is_the_filter_that_it_computes():
    class Subclass(pyg.TAGConv):
        """Is not recognized as a filter."""

    layer = Subclass(6, 2, K=3, normalize=False)
    taps = torch.stack([linear.weight.T for linear in layer.lins])
    links = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1}, {"kind": "crash", "fraction": 0.2, "from": 3}]
    sections = [{"kind": gnn.from_pyg([layer]), "schedule": "delayed"}, {"kind": "gnn", "layers": [{"taps": taps}]}]
    costs = [sim.run(flock_scenario(section | {"hold": 1}, links, steps=8)).metrics["cost"] for section in sections]
    assert costs[0] == pytest.approx(costs[1], rel=1e-12)


@pytest.mark.parametrize("schedule", ["rounds", "delayed"])
def test_the_conformance_checks_under_faults(schedule):
    model = gnn.from_pyg([own.Relative(6), own.DegreeNormalized(), nn.Linear(4, 2)])
    links = [{"kind": "loss", "p": 0.5}, {"kind": "noise", "std": 0.01}]
    flock = flock_scenario({"kind": model, "schedule": schedule}, links, nodes=5, steps=3)
    sim.testing.check_engines_agree(flock)
    sim.testing.check_locality(flock)


@pytest.mark.parametrize(("world", "sensing"), [("grid", "gains"), ("traffic", None)])
def test_other_worlds_and_lazy_layers(world, sensing):
    built = sim.Simulator(world, {"episodes": 1}).system.world
    outputs = built.sensing(sensing).outputs or built.actions
    model = gnn.from_pyg([pyg.GATv2Conv(-1, 4), nn.Tanh(), pyg.GCNConv(-1, outputs)])
    simulator = sim.Simulator(world, {"episodes": 1, "controller": {"kind": model, "sensing": sensing}})
    state, _ = simulator.step(simulator.reset())
    assert simulator.step(state)[1].action.isfinite().all()


def test_the_users_layers_and_torchs_state_stay_as_they_were(tmp_path):
    layers = nn.ModuleList([pyg.GCNConv(4, 4, cached=True), nn.BatchNorm1d(4), nn.Dropout(), own.Diffusion()])
    edge_index = torch.tensor([[0, 1], [1, 2]])
    expected = pyg_answer(layers)
    layers[3](layers[0](torch.ones(3, 4), edge_index), edge_index)  # leaves a cache, and a tensor with a gradient
    before = copy.deepcopy(layers.state_dict())
    random_state = torch.get_rng_state()
    with torch.inference_mode():
        model = gnn.from_pyg(layers)
    np.testing.assert_allclose(first_step(scenario(tmp_path, model)).action, expected, atol=1e-12)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert all(module.training for module in layers.modules())
    assert layers[0].cached
    torch.testing.assert_close(layers.state_dict(), before, rtol=0, atol=0)
