"""The graphs of these tests, and PyG's own answer on them."""

import copy
import inspect

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.nn import Sequential

import sim
from tests.pyg.home_made import WIDTH
from tests.support import random_graph, write_signal

NODES = 10
RANDOM = np.random.default_rng(3)
SIGNAL = RANDOM.normal(size=(NODES, WIDTH))
TANGLED = random_graph(RANDOM, NODES)  # directed and weighted, with self-loops, and its last node is isolated
PLAIN = 1.0 * (random_graph(RANDOM, NODES, 0.25, symmetric=True) * (1 - np.eye(NODES)) > 0)


def scenario(folder, controller, graph=PLAIN, **keys):
    world = {"kind": "signal", "graph": graph, "signal": write_signal(folder / "signal.csv", SIGNAL)}
    return {"dtype": "float64", "world": world, "controller": controller, **keys}


def first_step(scenario):
    simulator = sim.Simulator(scenario)
    return simulator.step(simulator.reset())[1]


@torch.no_grad()
def pyg_answer(layers, graph=PLAIN, signal=SIGNAL, **further):
    """Runs the layers in PyG. Each is given those of the link weights and the `further` arguments that it names."""
    x = torch.tensor(signal)
    receiver, sender = np.nonzero(graph)
    given = {"edge_index": torch.tensor(np.stack([sender, receiver])), **further}
    given["edges"] = given["edge_index"]
    if (graph[receiver, sender] != 1).any():
        given["edge_weight"] = torch.tensor(graph[receiver, sender])
    for layer in layers:
        if isinstance(layer, torch.nn.Module):
            layer = copy.deepcopy(layer).double().eval()
            names = ["edge_index"] if isinstance(layer, Sequential) else inspect.signature(layer.forward).parameters
            first = Data(x, given["edge_index"]) if "data" in names else x
            x = layer(first, **{name: value for name, value in given.items() if name in names})
        else:
            x = layer(x)
    return x.numpy()
