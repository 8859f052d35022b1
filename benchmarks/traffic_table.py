"""Every traffic controller, on perfect links and with 30% loss: total delay in vehicle-hours, with 95% intervals.

The baselines are tuned anew for each city and each condition, on seeds that the table does not use.
"""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from timing import print_row
from tuning import Settings, tuned

import sim
from sim.intervals import of_mean
from sim.runs.execute import execute
from sim.scenario.build import build

CONDITIONS: dict[str, list[Settings]] = {"Perfect links": [], "30% loss": [{"kind": "loss", "p": 0.3}]}
TUNING_SEED = 100  # the first of several
TEST_SEED = 2020  # the first of several, which no training, tuning or selection uses
RUNS = {"fixed_time": 40, "max_pressure": 80}  # of each baseline's tuning


def scenario(
    world: Settings, controller: Settings, links: list[Settings], seed: int = 0, episodes: int = 1
) -> sim.Scenario:
    keys = {"seed": seed, "episodes": episodes, "controller": controller, "links": links, "output": {"record": False}}
    return sim.load(keys | {"world": {"kind": "traffic", **world}})


class Experiment:
    """One kind of city under one link condition. Where each seed draws its own city, many seeds share the episodes."""

    def __init__(self, world: Settings, links: list[Settings], many_cities: bool) -> None:
        self.world = world
        self.links = links
        self.many_cities = many_cities
        self.built = cache(lambda seed: build(scenario(world, {"kind": "fixed_time"}, [], seed)).world)

    def costs(self, controller: Settings, seeds: Sequence[int], episodes: int) -> np.ndarray:
        """Gives independent samples of the cost: the mean of each city, or each episode if there is one city."""
        jobs = (build(scenario(self.world, controller, self.links, s, episodes), self.built(s)) for s in seeds)
        costs = np.array([execute(job).episodes["cost"] for job in jobs])
        return costs.mean(1) if self.many_cities else costs.ravel()

    def tested(self, controller: Settings, samples: int) -> np.ndarray:
        seeds, episodes = (samples // 2, 2) if self.many_cities else (1, samples)
        return self.costs(controller, range(TEST_SEED, TEST_SEED + seeds), episodes)

    def tuned(self, start: Settings) -> Settings:
        seeds, episodes = (5, 2) if self.many_cities else (1, 12)
        search = {"seeds": list(range(TUNING_SEED, TUNING_SEED + seeds)), "episodes": episodes, "spread": 0.12}
        return tuned(scenario(self.world, start, self.links), start, runs=RUNS[start["kind"]], **search)


def interval(values: np.ndarray) -> str:
    estimate = of_mean(values)
    return f"{estimate.mean:.1f} ± {estimate.margin:.1f}"


def change(costs: np.ndarray, baseline: np.ndarray) -> str:
    """Gives the ratio of the means, less one. The samples are paired, and the interval is the delta method's."""
    ratio = costs.mean() / baseline.mean()
    return f"{interval(100 * (ratio - 1 + (costs - ratio * baseline) / baseline.mean()))}%"


def table(title: str, world: Settings, samples: int, many_cities: bool = False) -> None:
    columns = []
    best: list[Settings] = [{"kind": kind} for kind in RUNS]
    for condition, links in CONDITIONS.items():
        experiment = Experiment(world, links, many_cities)
        best = [experiment.tuned(start) for start in best]  # under loss, from those for perfect links
        print(f"{title}, {condition}: {best}", flush=True)
        rows = [*best, {"kind": "gnn"}, {"kind": "expert"}]
        costs = {f"`{row['kind']}`": experiment.tested(row, samples) for row in rows}
        baseline = costs["`max_pressure`"]
        columns.append({name: interval(own) for name, own in costs.items()})
        columns.append({name: "" if own is baseline else change(own, baseline) for name, own in costs.items()})
    print_row(title, *(cell for name in CONDITIONS for cell in (name, "against `max_pressure`")), header=True)
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="a folder with a *_net.tntp and a *_trips.tntp")
    parser.add_argument("--time-unit", type=float, default=60, help="the seconds in a unit of its free-flow times")
    parser.add_argument("--only", choices=["bundled", "unseen", "tntp"], help="print just this table")
    parser.add_argument("--samples", type=int, default=40, help="the episodes of a test; two to each unseen city")
    options = parser.parse_args()
    files = {key: sorted(options.folder.glob(f"*_{key[:3]}*.tntp")) for key in ("network", "trips") if options.folder}
    if any(len(found) != 1 for found in files.values()):
        parser.error(f"{options.folder} must hold one *_net.tntp and one *_trips.tntp")
    if options.only in (None, "bundled"):
        table("The bundled city", {"grid": {"seed": sim.load("traffic").seed}}, options.samples)
    if options.only in (None, "unseen"):
        table("Unseen cities", {}, options.samples, many_cities=True)
    if files and options.only in (None, "tntp"):
        tntp = {key: found[0].resolve() for key, found in files.items()} | {"time_unit": options.time_unit}
        table(files["network"][0].name, {"tntp": tntp}, options.samples)


if __name__ == "__main__":
    main()
