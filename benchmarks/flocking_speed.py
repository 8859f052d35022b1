"""Robot-steps a second on `local`, in simulation and in training, side by side with two yardsticks.

    python benchmarks/flocking_speed.py --jax PATH/TO/jax_flocking.py --pyg PATH/TO/pyg_flocking.py

A yardstick is a program that takes --nodes, --episodes and --scenario-to, writes its work there as a scenario, and
prints its `cost` and `simulate_s` as JSON. With --gradient, JAX's times the gradient of the cost.

Each side runs in a fresh process, in turns, and its best time counts. No side's time includes its start or compiling.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_row

import sim
from sim.result import Result

SIZES = ("50x1", "50x100", "50x1000", "1000x1", "10000x1", "100000x1")
TRAININGS = ("50x20", "1000x2")
LARGE = 100_000  # so many robots are run only once, since JAX takes minutes
STEPS = 200
ITERATIONS = 12

Figures = dict[str, float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jax", type=Path, required=True)
    parser.add_argument("--pyg", type=Path, required=True)
    parser.add_argument("--jax-python", default=sys.executable, help="a Python that has JAX")
    parser.add_argument("--sizes", nargs="*", default=SIZES, metavar="ROBOTSxEPISODES")
    parser.add_argument("--trainings", nargs="*", default=TRAININGS, metavar="ROBOTSxEPISODES")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu", help="ours; JAX takes a GPU if it finds one")
    options = parser.parse_args()

    print_row("Work", "Robots", "Flocks", "JAX", "PyG", "gnn-sim", "Against JAX", "Against PyG", "Costs", header=True)
    for is_training, sizes in ((False, options.sizes), (True, options.trainings)):
        for size in sizes:
            nodes, episodes = map(int, size.split("x"))
            repeats = options.repeats if nodes < LARGE else 1
            runs = [side_by_side(options, nodes, episodes, is_training) for _ in range(repeats)]
            speeds = {side: nodes * episodes * STEPS / min(run[side]["simulate_s"] for run in runs) for side in runs[0]}
            millions = [f"{speeds[side] / 1e6:.2f}" if side in speeds else "" for side in ("jax", "pyg", "ours")]
            ratios = [f"{speeds['ours'] / speeds[side]:.1f}" if side in speeds else "" for side in ("jax", "pyg")]
            costs = ", ".join(f"{figures['cost']:.1f}" for figures in runs[0].values())
            work = "Training" if is_training else "Simulation"
            print_row(work, f"{nodes:,}", f"{episodes:,}", *millions, *ratios, costs)


def side_by_side(options: argparse.Namespace, nodes: int, episodes: int, is_training: bool) -> dict[str, Figures]:
    size = ["--nodes", nodes, "--episodes", episodes]
    with tempfile.TemporaryDirectory() as folder:
        gradient = ["--gradient"] if is_training else []
        found = {"jax": json.loads(output(options.jax_python, options.jax, *size, *gradient, "--scenario-to", folder))}
        if not is_training:
            found["pyg"] = json.loads(output(sys.executable, options.pyg, *size))
        changes = {"device": options.device, "engine.compile": options.device != "cpu"}
        found["ours"] = training(Path(folder), changes, episodes) if is_training else simulation(Path(folder), changes)
    return found


def simulation(folder: Path, changes: dict[str, object]) -> Figures:
    summary = command("run", folder, changes).summary
    return summary["metrics"] | summary["timing"]


def training(folder: Path, changes: dict[str, object], episodes: int) -> Figures:
    """Times whole iterations, each with the optimizer's move, which is too small to change the work.

    Only the later half counts, since the first loads the kernels. Its time includes a validation on one episode.
    """
    validation = {"episodes": 1, "every": ITERATIONS // 2}
    recipe = {"iterations": ITERATIONS, "batch": episodes, "learning_rate": 1e-9, "validation": validation}
    result = command("train", folder, changes | {"train": recipe})
    seconds = np.diff(pd.read_csv(result.folder / "training.csv")["seconds"])[-1]
    return result.summary["metrics"] | {"simulate_s": seconds / (ITERATIONS // 2)}


def command(name: str, folder: Path, changes: dict[str, object]) -> Result:
    settings = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    output(sys.executable, "-m", "sim", name, folder / "scenario.yaml", "--out", folder / "run", *settings)
    return sim.open_run(folder / "run")


def output(*arguments: object) -> str:
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    main()
