"""Robot-steps a second on `local`, side by side with a yardstick that does the same work.

    python benchmarks/flocking_speed.py PATH/TO/pyg_flocking.py

The yardstick is a program that takes --nodes, --episodes and --scenario-to, writes its work there as a scenario,
and prints its `cost` and `simulate_s` as JSON. Each side runs in a fresh process, in turns, and its best time counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import sim

SIZES = ("50x1", "50x100", "1000x1", "10000x1", "100000x1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ROBOTSxEPISODES")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Robots | Episodes | Yardstick | gnn-sim | Ratio | Costs |\n|--:|--:|--:|--:|--:|---|")
    for size in options.sizes:
        nodes, episodes = map(int, size.split("x"))
        runs = [side_by_side(options.yardstick, nodes, episodes) for _ in range(options.repeats)]
        theirs, ours = (min(side, key=lambda run: run["simulate_s"]) for side in zip(*runs, strict=True))
        slow, fast = (nodes * episodes * ours["steps"] / run["simulate_s"] for run in (theirs, ours))
        costs = f"{theirs['cost']:.1f}, {ours['cost']:.1f}"
        print(f"| {nodes:,} | {episodes} | {slow:,.0f} | {fast:,.0f} | {fast / slow:.1f} | {costs} |", flush=True)


def side_by_side(yardstick: Path, nodes: int, episodes: int) -> tuple[dict[str, float], dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        theirs = python(yardstick, "--nodes", nodes, "--episodes", episodes, "--scenario-to", folder)
        python("-m", "sim", "run", f"{folder}/scenario.yaml", "--out", f"{folder}/run")
        summary = sim.open_run(f"{folder}/run").summary
    return json.loads(theirs), summary["metrics"] | summary["timing"] | {"steps": summary["steps"]}


def python(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    main()
