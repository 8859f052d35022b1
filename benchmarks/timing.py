"""What the speed benchmarks share."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import sim


def paper_sized() -> dict[str, Any]:
    """A 6-64-2 GNN of three taps, with two units set so that the flock aligns."""
    random = np.random.default_rng(0)
    taps, readout = random.normal(0, 0.02, (3, 6, 64)), random.normal(0, 0.02, (64, 2))
    taps[:, :, :2] = 0
    readout[:2] = -12 * np.eye(2)
    taps[0, :2, :2] = 0.5 * np.eye(2)
    return {"kind": "gnn", "shift": "mean", "layers": [{"taps": taps, "activation": "tanh"}, {"taps": [readout]}]}


def flock(nodes: int, steps: int = 200, changes: Mapping[str, Any] | None = None) -> sim.Scenario:
    """With that GNN, and 10% loss."""
    world = {"kind": "flocking", "nodes": nodes, "steps": steps}
    return sim.load({"world": world, "controller": paper_sized(), "links": [{"kind": "loss", "p": 0.1}]}, changes)


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def best_seconds(*scenarios: sim.Scenario, repeats: int = 3) -> list[float]:
    """The least time that each spent simulating. They take turns, so that a busy spell of the machine slows all."""
    times = [[sim.run(scenario).summary["timing"]["simulate_s"] for scenario in scenarios] for _ in range(repeats)]
    return list(np.min(times, axis=0))


def print_row(*cells: object, header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |" + ("\n|" + "---|" * len(cells) if header else ""), flush=True)
