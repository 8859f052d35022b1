"""The sensor world's estimators side by side: the RMSE of each, on perfect links and with 30% loss.

    python benchmarks/sensor_table.py                  # the generated field
    python benchmarks/sensor_table.py --molene FOLDER  # stations.csv and temperatures.csv, split by time
    python benchmarks/sensor_table.py --noises         # the GNN against `own`, at each noise; takes --molene too

The baselines are tuned for each kind of link, and the expert once, on validation episodes of seed 0. On Molene the
bundled GNN is also trained further on the training period. The table is on other seeds, with 95% intervals over them.
With --noises, 30% of the messages are lost, and `own` is tuned for each row.
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special

import sim
from sim.draws import VALIDATION
from sim.intervals import of_mean
from sim.runs.execute import execute
from sim.scenario.build import build, build_world
from sim.scenario.schema import Scenario
from sim.worlds.sensor.fields import WARM_UP, Recorded
from sim.worlds.sensor.world import Sensor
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
    "train.iterations": 200,
    "train.learning_rate": 0.0015,
    "train.steps": 32,
    "train.validation": {"episodes": 16, "every": 50},
}
NOISES = [(0, 0.3), (0.03, 0), (0.1, 0), (0.1, 0.3), (1 / 3, 0.3), (1, 0.3), (2, 0), (2, 0.3)]
"""Each row's noise, in standard deviations of the field, and the share of its readings that are held out."""
TUNING = range(VALIDATION, VALIDATION + 16)
FIRST_TEST_SEED = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--molene", type=Path, metavar="FOLDER")
    parser.add_argument("--noises", action="store_true")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    scenario = sim.load("sensor", {"episodes": 6, "output.record": False})
    if options.molene:
        graph = {"file": str(options.molene / "stations.csv"), "neighbours": 6}
        series = str(options.molene / "temperatures.csv")
        world = {"kind": "sensor", "graph": graph, "series": series, "noise": 2, "missing": 0.3}
        scenario = sim.load(scenario, {"world": world, "episodes": 1})
    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + options.seeds)
    if options.noises:
        compare_noises(scenario, seeds)
    else:
        compare_controllers(scenario, seeds, train_further=bool(options.molene))


def compare_controllers(scenario: Scenario, seeds: range, train_further: bool) -> None:
    """Prints the table of all controllers, at the scenario's noise."""
    rows = {kind: [tuned(scenario, kind, links, TUNING) for links in LINKS.values()] for kind in STARTS}
    rows["gnn, bundled"] = [{"kind": "gnn"}] * 2
    if train_further:
        trained = sim.train(sim.load(scenario, FURTHER))
        rows["gnn, trained further"] = [{"kind": "gnn", "weights": str(trained.weights)}] * 2
    expert = best_expert(scenario, TUNING[:8])

    costs: dict[str, list[list[float]]] = {name: [] for name in (*rows, "expert")}
    episodes = range(scenario.episodes)
    for seed in seeds:
        test = sim.load(scenario, {"seed": seed})
        world = build_world(test)
        for name, pair in rows.items():
            costs[name].append([cost(test, world, *case, episodes) for case in zip(pair, LINKS.values(), strict=True)])
        costs["expert"].append([cost(test, world, expert, [], episodes)] * 2)  # no link fault reaches it
    print_table({name: np.array(values) for name, values in costs.items()})


def compare_noises(scenario: Scenario, seeds: range) -> None:
    """Prints the RMSE of `own` and of the bundled GNN at each noise, and the GNN's largest ratio to `own` on a seed."""
    links = LINKS["30% loss"]
    episodes = range(scenario.episodes)
    lines = ["| Noise | Held out | `own` | `own`, tuned | `gnn` | Largest ratio |", "|--:|--:|--:|--:|--:|--:|"]
    for share, missing in NOISES:
        noise = share * validation_world(scenario).source.scale
        noisy = sim.load(scenario, {"world.noise": noise, "world.missing": missing})
        controllers = [{"kind": "own"}, tuned(noisy, "own", links, TUNING), {"kind": "gnn"}]
        costs = np.empty((len(seeds), len(controllers)))
        for row, seed in zip(costs, seeds, strict=True):
            test = sim.load(noisy, {"seed": seed})
            world = build_world(test)
            row[:] = [cost(test, world, controller, links, episodes) for controller in controllers]
        cells = " | ".join(f"{column.mean():.3f} ± {margin(column):.3f}" for column in costs.T)
        lines.append(f"| {share:.2g} | {missing:.0%} | {cells} | {max(costs[:, 2] / costs[:, :2].min(1)):.3f} |")
    print("", *lines, sep="\n")


def cost(scenario: Scenario, world: World, controller: dict[str, Any], links: list[Any], episodes: range) -> float:
    """Gives the controller's mean RMSE over these episodes."""
    job = build(sim.load(scenario, {"controller": controller, "links": links, "episodes": len(episodes)}), world)
    return execute(replace(job, episodes=episodes)).metrics["cost"]


def validation_world(scenario: Scenario) -> Sensor:
    """Builds the world without the steps after a series' validation period, which would only take time."""
    world = build_world(scenario)
    assert isinstance(world, Sensor)
    if isinstance(source := world.source, Recorded):
        world.steps = int(WARM_UP + source.bounds[2] - source.bounds[1])
    return world


def tuned(scenario: Scenario, kind: str, links: list[Any], episodes: range) -> dict[str, Any]:
    """Gives the best settings that a trust-region search finds, and for `tikhonov` the best `hold` with them."""
    world = validation_world(scenario)
    start = STARTS[kind]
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
    """Gives the expert's best settings among `EXPERTS`."""
    world = validation_world(scenario)
    costs = [cost(scenario, world, {"kind": "expert"} | settings, [], episodes) for settings in EXPERTS]
    best = EXPERTS[int(np.argmin(costs))]
    print(f"expert: {best}; validation {min(costs):.4f}", flush=True)
    return {"kind": "expert"} | best


def print_table(costs: dict[str, np.ndarray]) -> None:
    """Prints `costs`, each [seeds, kinds of link], and the gap closed: a ratio of means, with the delta method."""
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
    """Gives the half-width of the 95% interval of the mean."""
    return of_mean(values).margin


if __name__ == "__main__":
    main()
