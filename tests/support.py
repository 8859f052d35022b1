"""What the tests share: scenarios, and independent answers."""

from pathlib import Path

import numpy as np
import pytest

import sim
from sim.scenario.build import build
from sim.testing import assert_same_run, on_engine, on_threads, watched

__all__ = ["assert_same_run", "on_engine", "on_threads", "watched"]

EXAMPLES = Path(__file__).parents[1] / "examples"
SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference data is not beside the repository")
SHIFTS = ("adjacency", "mean", "laplacian", "normalized", "renormalized")
ACTIVATIONS = {"none": lambda x: x, "relu": lambda x: np.maximum(x, 0), "tanh": np.tanh, "abs": np.abs}


def random_graph(random, nodes=7, density=0.4, symmetric=False):
    """Directed and weighted, with some self-loops. Its last node is isolated."""
    matrix = random.uniform(0.2, 1.5, (nodes, nodes)) * (random.random((nodes, nodes)) < density)
    matrix[-1] = matrix[:, -1] = 0
    return np.maximum(matrix, matrix.T) if symmetric else matrix


def random_layers(random, widths=(2, 4, 3), taps=(3, 2), activation="tanh", size=0.5):
    return [
        {"taps": random.normal(0, size, (k, a, b)), "bias": random.normal(0, 0.1, b), "activation": activation}
        for a, b, k in zip(widths, widths[1:], taps, strict=False)
    ]


def signal_scenario(graph, layers, links=(), signal=None, **controller):
    return {
        "dtype": "float64",
        "world": {"kind": "signal", "graph": graph, "signal": signal},
        "controller": {"kind": "gnn", "layers": layers, **controller},
        "links": list(links),
    }


def flock_scenario(controller="gnn", links=(), nodes=12, steps=30, **keys):
    world = {"kind": "flocking", "nodes": nodes, "steps": steps}
    return {"dtype": "float64", "world": world, "controller": controller, "links": list(links), **keys}


def write_signal(path, values):
    header = ",".join(["node", *(f"f{k}" for k in range(values.shape[1]))])
    path.write_text("\n".join([header, *(",".join(map(repr, [i, *row])) for i, row in enumerate(values.tolist()))]))
    return path


def dense_shift(heard, kind, nominal=None):
    """The shift, entry by entry, over the links that were `heard`."""
    if kind == "renormalized":
        loops = np.diag(heard.diagonal() == 0)
        return dense_shift(heard + loops, "normalized", None if nominal is None else nominal + loops)
    nodes, degree = len(heard), (heard if nominal is None else nominal).sum(1)
    shift = np.zeros((nodes, nodes))
    for i, j in np.argwhere(heard):
        if kind == "adjacency":
            shift[i, j] = heard[i, j]
        elif kind == "mean":
            shift[i, j] = heard[i, j] / heard[i].sum()
        elif kind == "normalized":
            shift[i, j] = heard[i, j] / np.sqrt(degree[i] * degree[j]) if degree[j] else 0
        elif i != j:
            shift[i, i], shift[i, j] = shift[i, i] + heard[i, j], -heard[i, j]
    return shift


def dense_network(layers, x, shifts):
    """One pass, which takes the next of `shifts` for each hop."""
    shifts = iter(shifts)
    for layer in layers:
        z, total = x, x @ layer["taps"][0]
        for tap in layer["taps"][1:]:
            z = next(shifts) @ z
            total = total + z @ tap
        x = ACTIVATIONS[layer["activation"]](total + layer["bias"])
    return x


def job_of(scenario, **overrides):
    return watched(build(sim.load(scenario, overrides)))
