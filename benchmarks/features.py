"""Each feature as a user reaches it, small and large: seconds through the command line, and from a running Python."""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from timing import print_row, seconds

import sim
from gnn import Filter, Network, Shift, Weights
from gnn.layers import LAYERS

BIG_GRAPH = {"generator": "grid_2d_graph", "args": {"m": 300, "n": 300}}
BIG_CITY = {"rows": 50, "columns": 50}
BIG_FIELD = {"world.nodes": 10_000, "world.side": 100, "world.obstacles": 5000, "world.steps": 200, "episodes": 1}
OWN = f"{Path(__file__).absolute().parents[1]}/examples/my_controller.py:Follow"
NO_REPORT = {"output.report": False, "engine": "local"}
CASES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "`run flocking`, on Ray, with its report": ("run", "flocking", {}),
    "`compare flocking`, on Ray, with its report": ("compare", "flocking", {}),
    "`compare demo`, the same": ("compare", "demo", {}),
    "`flocking`, 50 robots x 20": ("run", "flocking", NO_REPORT),
    "`compare` of that": ("compare", "flocking", NO_REPORT),
    "`flocking`, 50 robots x 500": ("run", "flocking", NO_REPORT | {"episodes": 500}),
    "The same, with a controller of one's own": ("run", "flocking", NO_REPORT | {"episodes": 500, "controller": OWN}),
    "`flocking`, 10,000 robots": ("run", "flocking", NO_REPORT | {"world.nodes": 10_000, "episodes": 1}),
    "The same, with its report": ("run", "flocking", {"engine": "local", "world.nodes": 10_000, "episodes": 1}),
    "`navigation`, 64 robots x 4": ("run", "navigation", NO_REPORT),
    "`navigation`, 10,000 robots": ("run", "navigation", NO_REPORT | BIG_FIELD),
    "`signal`, 34 nodes": ("run", "signal", NO_REPORT),
    "`signal`, 90,000 nodes": ("run", "signal", NO_REPORT | {"world.graph": BIG_GRAPH}),
    "`sensor`, 64 stations": ("run", "sensor", NO_REPORT),
    "`sensor`, 10,000 stations": ("run", "sensor", NO_REPORT | {"world.nodes": 10_000, "episodes": 1}),
    "`grid`, 39 buses": ("run", "grid", NO_REPORT),
    "`grid`, 300 buses": ("run", "grid", NO_REPORT | {"world.case": "case300", "episodes": 5}),
    "`traffic`, 25 intersections": ("run", "traffic", NO_REPORT),
    "`traffic`, 2,500 intersections": ("run", "traffic", NO_REPORT | {"world.grid": BIG_CITY, "episodes": 1}),
    "`stability dilation`, with its report": ("stability", "dilation", {}),
    "`train flocking`, 20 iterations": ("train", "flocking", NO_REPORT | {"train.iterations": 20}),
    "`sweep loss_sweep`, 24 runs, with its report": ("sweep", "loss_sweep", {}),
}
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "filter": {"taps": 3, "activation": "tanh"},
    "aggregation": {"taps": 3, "window": 2, "channels": 16, "activation": "tanh"},
    "recurrent": {"message": 8},
    "attention": {"channels": 16, "heads": 2, "edges": 5, "message": None, "activation": "tanh"},
    "messages": {"channels": 16, "reduce": "sum", "activation": "tanh"},
}


def typed(*arguments: object) -> float:
    command = [sys.executable, "-m", "sim", *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def architecture_cases(folder: Path) -> dict[str, tuple[str, str, dict[str, Any]]]:
    cases = {}
    for kind, options in ARCHITECTURES.items():
        torch.manual_seed(0)
        network = Network([LAYERS[kind](6, 32, **options), Filter(32, 2)], Shift("mean"), "delayed")
        Weights(network, "flocking", "paper").save(path := folder / f"{kind}.safetensors")
        changes = NO_REPORT | {"world.nodes": 10_000, "episodes": 1, "controller.weights": str(path)}
        cases[f"A `{kind}` layer of 32, 10,000 robots"] = ("run", "flocking", changes)
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    only = parser.parse_args().only
    print_row("Feature", "Command (s)", "Python (s)", "Node-steps a second", header=True)
    for arguments in (["--help"], ["check", "flocking"]):
        print_row(f"`{' '.join(arguments)}`", f"{min(typed(*arguments) for _ in range(2)):.1f}", "", "")
    sim.run(sim.load("flocking", {"engine": "local", "episodes": 5}))  # so that this Python has its imports
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, (command, source, changes)) in enumerate((CASES | architecture_cases(Path(folder))).items()):
            if only in name:
                settings = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
                inside = seconds(partial(getattr(sim, command), sim.load(source, changes), f"{folder}/python{number}"))
                outside = typed(command, source, "--out", f"{folder}/{number}", *settings)
                summary = sim.open_run(f"{folder}/{number}").summary
                speed = ""
                if command == "run":
                    work = summary["graph"]["nodes"] * summary["episodes"] * summary["steps"]
                    speed = f"{round(work / summary['timing']['simulate_s'], -3):,.0f}"
                print_row(name, f"{outside:.1f}", f"{inside:.1f}", speed)


if __name__ == "__main__":
    main()
