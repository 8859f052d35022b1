"""Every flocking controller against every link condition: cost, and the share of episodes with a close call.

The classical controllers are tuned anew for each condition, on validation episodes: once for cost alone, and once
for the objective that the bundled GNN is trained on, which also punishes near misses.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from flocking_conditions import CONDITIONS, cell, tested
from timing import print_row
from tuning import best_settings

import sim
from sim.scenario.build import build
from sim.training.conditions import Conditions
from sim.training.methods import Simulate

GAINS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200]
REPULSIONS = [0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 3, 5, 10]
LOCAL: dict[str, list[Any]] = {"gain": GAINS, "repulsion": REPULSIONS, "hold": [0, 1, 2, 4, 8, 16]}
CHOICES = {"local": LOCAL, "consensus": LOCAL | {"mixing": [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.2, 1.4, 1.7]}}
AIMS = ("the GNN's objective", "cost")


@cache
def validated(kind: str, settings: tuple[tuple[str, float], ...], condition: str) -> tuple[float, float]:
    changes = {"controller": {"kind": kind, **dict(settings)}, "links": CONDITIONS[condition], "engine": "local"}
    scenario = sim.load("flocking", changes | {"train.validation.episodes": 100})
    assert scenario.train is not None
    return Simulate(scenario.train, Conditions(scenario, build(scenario), None)).score()


def tuned(kind: str, condition: str, aim: int) -> dict[str, Any]:
    choices = CHOICES[kind]
    defaults = tested(kind, [], 1).controller
    start = {name: getattr(defaults, name) for name in choices}
    best = best_settings(choices, start, lambda settings: validated(kind, tuple(settings.items()), condition)[aim])
    return {"kind": kind} | best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--starts", type=Path, help="also print the table for the episodes of this .npz file")
    options = parser.parse_args()
    rows: dict[str, list[Any]] = {"`expert`": ["expert"] * 3}
    for kind in CHOICES:
        rows[f"`{kind}`"] = [kind] * 3
        for aim, name in enumerate(AIMS):
            rows[label := f"`{kind}`, tuned for {name}"] = [tuned(kind, condition, aim) for condition in CONDITIONS]
            print(label, rows[label], flush=True)
    for weights in ("flocking_filter", "flocking_gcnn", "flocking"):
        rows[f"GNN `{weights}`"] = [{"kind": "gnn", "weights": weights}] * 3
    tests = [(options.episodes, None)]
    if options.starts:
        tests.append((len(np.load(options.starts)["positions"]), options.starts))
    for episodes, starts in tests:
        print_row(f"{episodes:,} episodes", *CONDITIONS, header=True)
        for label, controllers in rows.items():
            runs = zip(controllers, CONDITIONS.values(), strict=True)
            print_row(label, *(cell(sim.run(tested(*run, episodes, starts=starts)).episodes) for run in runs))


if __name__ == "__main__":
    main()
