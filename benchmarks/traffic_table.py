"""Every traffic controller, on perfect links and with 30% loss: total delay in vehicle-hours, with 95% intervals.

The baselines are tuned anew for each city and each condition, on seeds that the table does not use.
"""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats
from timing import print_row
from tuning import Settings, best_settings

import sim
from sim.runs.execute import execute
from sim.scenario.build import build

CONDITIONS: dict[str, list[Settings]] = {"Perfect links": [], "30% loss": [{"kind": "loss", "p": 0.3}]}
TUNING_SEED, TEST_SEED = 100, 2020  # the first of each. No training, tuning or selection uses the test's
CHOICES: dict[str, dict[str, list[float]]] = {
    "fixed_time": {
        "cycle": [20, 25, 30, 35, 40, 45, 50, 55, 60, 70, 80, 100],
        "progression": [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2],
        "evenness": [0, 0.1, 0.25, 0.5, 1],
    },
    "max_pressure": {
        "loyalty": [0, 0.5, 1, 2, 3, 5, 8, 12, 20, 40, 100],
        "hysteresis": [0, 0.5, 1, 2, 3, 5, 10, 20],
        "downstream": [0, 0.02, 0.05, 0.1, 0.15, 0.25, 0.4, 0.6, 1],
        "lookahead": [0, 0.5, 1, 2.5, 5, 7.5, 10, 20],
        "min_green": [5, 10, 15, 20],
    },
}
# A search starts from the defaults, and from these: Varaiya's rule with a minimum green, and one that looks ahead.
# Over many cities, where a trial is dear, it starts from the defaults alone.
STARTS: dict[str, list[Settings]] = {
    "fixed_time": [{}],
    "max_pressure": [
        {},
        {"loyalty": 0, "hysteresis": 0, "downstream": 1, "lookahead": 0, "min_green": 15},
        {"loyalty": 3, "hysteresis": 0, "downstream": 0.4, "lookahead": 5},
    ],
}


def scenario(
    world: Settings, controller: Settings, links: list[Settings], seed: int = 0, episodes: int = 1
) -> sim.Scenario:
    keys = {"seed": seed, "episodes": episodes, "controller": controller, "links": links, "output": {"record": False}}
    return sim.load(keys | {"world": {"kind": "traffic", **world}})


class Trial:
    """One kind of city under one link condition. Where each seed draws its own city, many seeds share the episodes."""

    def __init__(self, world: Settings, links: list[Settings], many_cities: bool) -> None:
        self.world = world
        self.links = links
        self.many_cities = many_cities
        self.built = cache(lambda seed: build(scenario(world, {"kind": "fixed_time"}, [], seed)).world)

    def costs(self, controller: Settings, seeds: Sequence[int], episodes: int) -> np.ndarray:
        """The independent samples: the mean of each city, or each episode of the one."""
        jobs = (build(scenario(self.world, controller, self.links, s, episodes), self.built(s)) for s in seeds)
        costs = np.array([execute(job).episodes["cost"] for job in jobs])
        return costs.mean(1) if self.many_cities else costs.ravel()

    def tested(self, controller: Settings, samples: int) -> np.ndarray:
        seeds, episodes = (samples // 2, 2) if self.many_cities else (1, samples)
        return self.costs(controller, range(TEST_SEED, TEST_SEED + seeds), episodes)

    def tuned(self, kind: str, starts: list[Settings]) -> Settings:
        """From each start, move one setting at a time by up to two places, until none helps."""
        choices = CHOICES[kind]
        seeds, episodes = (5, 2) if self.many_cities else (1, 12)

        def cost(settings: Settings) -> float:
            controller = {"kind": kind, **settings}
            return float(self.costs(controller, range(TUNING_SEED, TUNING_SEED + seeds), episodes).mean())

        filled = [scenario(self.world, start | {"kind": kind}, []).controller.model_dump() for start in starts]
        return {"kind": kind, **min((best_settings(choices, start, cost) for start in filled), key=cost)}


def interval(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.1f}"


def change(costs: np.ndarray, yardstick: np.ndarray) -> str:
    """The ratio of the means, less one. The samples are paired, and the interval is the delta method's."""
    ratio = costs.mean() / yardstick.mean()
    return f"{interval(100 * (ratio - 1 + (costs - ratio * yardstick) / yardstick.mean()))}%"


def table(title: str, world: Settings, samples: int, many_cities: bool = False) -> None:
    columns = []
    starts = {kind: found[:1] if many_cities else found for kind, found in STARTS.items()}
    for condition, links in CONDITIONS.items():
        trial = Trial(world, links, many_cities)
        tuned = {kind: trial.tuned(kind, starts[kind]) for kind in CHOICES}
        print(f"{title}, {condition}: {list(tuned.values())}", flush=True)
        starts = {kind: [best] for kind, best in tuned.items()}
        rows = [*tuned.values(), {"kind": "gnn"}, {"kind": "expert"}]
        costs = {f"`{row['kind']}`": trial.tested(row, samples) for row in rows}
        yardstick = costs["`max_pressure`"]
        columns.append({name: interval(own) for name, own in costs.items()})
        columns.append({name: "" if own is yardstick else change(own, yardstick) for name, own in costs.items()})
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
