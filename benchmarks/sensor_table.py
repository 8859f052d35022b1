"""The sensor world's estimators side by side: the RMSE of each, on perfect links and with 30% loss.

    python benchmarks/sensor_table.py                  # the generated field
    python benchmarks/sensor_table.py --molene FOLDER  # stations.csv and temperatures.csv, split by time

The baselines are tuned for each kind of link, and the expert once, on validation episodes of seed 0. On Molene the
bundled GNN is also trained further on the training period. The table is on other seeds, with 95% intervals over them.
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

import sim
from sim.draws import VALIDATION
from sim.runs.execute import execute
from sim.scenario.build import build, build_world
from sim.scenario.schema import Scenario
from sim.sweeps.statistics import mean_and_margin
from sim.worlds.sensor.fields import WARM_UP, Recorded
from sim.worlds.world import World

LINKS: dict[str, list[dict[str, Any]]] = {"perfect links": [], "30% loss": [{"kind": "loss", "p": 0.3}]}
SHARES = ("persistence", "feedback")  # these lie between 0 and 1, and the other settings are positive
STARTS = {
    "own": {"persistence": 0.95, "change": 0.35},
    "tikhonov": {"persistence": 0.98, "change": 1.0, "smoothing": 2.5, "sharpness": 1.5, "feedback": 0.4},
}
EXPERTS = [{"order": p, "shrinkage": s} for p, s in itertools.product((1, 2, 3, 4), (1e-6, 0.003, 0.01, 0.03))]
FURTHER = {
    "train.layers": None,
    "train.iterations": 400,
    "train.learning_rate": 0.004,
    "train.steps": 32,
    "train.validation": {"episodes": 6, "every": 100},
}
FIRST_TEST_SEED = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--molene", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    scenario = sim.load("sensor", {"episodes": 6, "output.record": False})
    if options.molene:
        graph = {"file": str(options.molene / "stations.csv"), "neighbours": 6}
        series = str(options.molene / "temperatures.csv")
        world = {"kind": "sensor", "graph": graph, "series": series, "noise": 2, "missing": 0.3}
        scenario = sim.load(scenario, {"world": world, "episodes": 1})
    validation = range(VALIDATION, VALIDATION + 16)

    rows = {kind: [tuned(scenario, kind, links, validation) for links in LINKS.values()] for kind in STARTS}
    rows["gnn, bundled"] = [{"kind": "gnn"}] * 2
    if options.molene:
        trained = sim.train(sim.load(scenario, FURTHER))
        rows["gnn, trained further"] = [{"kind": "gnn", "weights": str(trained.weights)}] * 2
    expert = best_expert(scenario, validation[:8])

    costs: dict[str, list[list[float]]] = {name: [] for name in (*rows, "expert")}
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + options.seeds):
        test = sim.load(scenario, {"seed": seed})
        built, episodes = build_world(test), range(test.episodes)
        for name, pair in rows.items():
            costs[name].append([cost(test, built, *case, episodes) for case in zip(pair, LINKS.values(), strict=True)])
        costs["expert"].append([cost(test, built, expert, [], episodes)] * 2)  # no link fault reaches it
    print_table({name: np.array(values) for name, values in costs.items()})


def cost(scenario: Scenario, world: World, controller: dict[str, Any], links: list[Any], episodes: range) -> float:
    job = build(sim.load(scenario, {"controller": controller, "links": links, "episodes": len(episodes)}), world)
    return execute(replace(job, episodes=episodes)).metrics["cost"]


def validation_world(scenario: Scenario) -> World:
    """The world, without the steps after the end of a series' validation period, which would only take time."""
    world = build_world(scenario)
    if isinstance(source := getattr(world, "source", None), Recorded):
        world.steps = int(WARM_UP + source.bounds[2] - source.bounds[1])
    return world


def tuned(scenario: Scenario, kind: str, links: list[Any], episodes: range) -> dict[str, Any]:
    """The best settings that a trust-region search finds, and for `tikhonov` the best `hold` with them."""
    world, start = validation_world(scenario), STARTS[kind]
    share = np.isin(list(start), SHARES)

    def controller(point: np.ndarray, hold: int) -> dict[str, Any]:
        values = np.where(share, special.expit(point), np.exp(point))
        return {"kind": kind, "hold": hold} | dict(zip(start, values.tolist(), strict=True))

    def objective(point: np.ndarray, hold: int) -> float:
        return cost(scenario, world, controller(point, hold), links, episodes)

    point = np.array([special.logit(value) if name in SHARES else np.log(value) for name, value in start.items()])
    bounds = [(-8, 2.9 if name == "sharpness" else 8) for name in start]
    searches = {
        hold: optimize.minimize(objective, point, (hold,), "COBYQA", bounds=bounds, options={"final_tr_radius": 0.02})
        for hold in ((0, 1) if links and kind == "tikhonov" else (0,))
    }
    hold = min(searches, key=lambda hold: searches[hold].fun)
    best = controller(searches[hold].x, hold)
    settings = ", ".join(f"{name} {best[name]:.3g}" for name in (*start, "hold"))
    print(f"{kind}, links {links}: {settings}; validation {searches[hold].fun:.4f}", flush=True)
    return best


def best_expert(scenario: Scenario, episodes: range) -> dict[str, Any]:
    world = validation_world(scenario)
    costs = [cost(scenario, world, {"kind": "expert"} | settings, [], episodes) for settings in EXPERTS]
    best = EXPERTS[int(np.argmin(costs))]
    print(f"expert: {best}; validation {min(costs):.4f}", flush=True)
    return {"kind": "expert"} | best


def print_table(costs: dict[str, np.ndarray]) -> None:
    """Each of `costs` is [seeds, kinds of link]. The gap closed is a ratio of means, with the delta method's error."""
    print(f"\n| RMSE, K | {' | '.join(LINKS)} |\n|---|--:|--:|")
    for name, values in costs.items():
        print(f"| {name} | {' | '.join(f'{v.mean():.3f} ± {margin(v):.3f}' for v in values.T)} |")
    baseline = min((costs[kind] for kind in STARTS), key=np.mean)
    gap = baseline - costs["expert"]
    for name in (name for name in costs if name.startswith("gnn")):
        gain = baseline - costs[name]
        closed = gain.mean(0) / gap.mean(0)
        errors = (gain - closed * gap) / gap.mean(0)
        cells = (f"{share:.0%} ± {margin(error):.0%}" for share, error in zip(closed, errors.T, strict=True))
        print(f"| gap closed by {name} | {' | '.join(cells)} |")


def margin(values: np.ndarray) -> float:
    return mean_and_margin(pd.Series(values))[1]


if __name__ == "__main__":
    main()
