"""What the tests share: scenarios, independent answers, and blocks on threads."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sim
from sim.engines.blocks.block import hosted, processes
from sim.engines.blocks.placement import partition
from sim.engines.blocks.wire import Wire
from sim.engines.chunk import Chunk, stacked
from sim.engines.selection import Selection
from sim.runs.build import build

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference data is not beside the repository")
SHIFTS = ("adjacency", "mean", "laplacian", "normalized")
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


def watched(job):
    """The job, streaming every state and every fate."""
    everything = Selection(range(job.world.steps))
    return replace(job, states=everything, fates=everything)


def job_of(scenario, **overrides):
    return watched(build(sim.load(scenario, overrides)))


def tables(chunks):
    chunks = list(chunks)
    return stacked([chunk.states for chunk in chunks]), stacked([chunk.fates for chunk in chunks])


def on_engine(job, kind, actors=None):
    """The states and fates of a job on one of the real engines."""
    job = replace(job, engine=job.engine.model_copy(update={"kind": kind}), blocks=actors or 1)
    with sim.engines.start(job) as chunks:
        return tables(chunks)


def on_threads(job, blocks, wire_class=Wire):
    """The same from the actors' own code and wires, on threads, which start a thousand times faster."""
    job = replace(job, blocks=blocks)
    owner, wires = partition(job), [wire_class(k, blocks, bytes(16)) for k in range(processes(job))]
    parts = [None] * len(wires)

    def host(wire):
        wire.addresses = [peer.address for peer in wires]
        parts[wire.block] = list(hosted(job, owner, wire))

    threads = [threading.Thread(target=host, args=(wire,), daemon=True) for wire in wires]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive(), "a block is stuck"
    for wire in wires:
        wire.close()
    return tables(map(Chunk.merged, zip(*parts, strict=True)))


def assert_same_run(found, expected, tolerance=1e-9):
    """Equal fates, and states and actions equal to rounding."""
    (states, fates), (expected_states, expected_fates) = found, expected
    assert states.keys() == expected_states.keys()
    for name, column in expected_states.items():
        np.testing.assert_allclose(states[name], column, rtol=0, atol=tolerance, err_msg=name)
    rows, expected_rows = (
        np.unique(np.column_stack([*table.values()] or [[]]), axis=0) for table in (fates, expected_fates)
    )
    np.testing.assert_array_equal(rows, expected_rows)
