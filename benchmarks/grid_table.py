"""Every grid controller on 39 and 118 buses, with perfect links and with 30% loss.

The classical controllers are tuned anew for each case and each link condition, on one seed, and all are tested on
another. The GNN was trained on 39 buses and a third seed. Intervals are 95%.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from flocking_conditions import interval
from scipy import optimize, stats
from timing import print_row

import sim

CASES = ("case39", "case118")
CONDITIONS: dict[str, list[dict[str, Any]]] = {"perfect links": [], "30% loss": [{"kind": "loss", "p": 0.3}]}
TUNING_SEED, TEST_SEED = 1, 2
TUNING_EPISODES = {"case39": 64, "case118": 32}
STARTS: dict[str, dict[str, Any]] = {
    "`droop`": {"kind": "droop", "gain": 4},
    "`dapi`": {"kind": "dapi", "gain": 4, "integral": 15, "mixing": 0.7},
    "`dapi` with feedforward": {"kind": "dapi", "gain": 6, "integral": 15, "mixing": 0.7, "feedforward": 0.5},
}
LARGEST = {"gain": 1e3, "integral": 1e4, "mixing": 2, "feedforward": 1}
METRICS = ("frequency_rms", "effort", "nadir", "rocof", "settling_time", "lost_synchrony")

Controller = dict[str, Any]


def episodes(controller: Controller, case: str, condition: str, seed: int, count: int) -> pd.DataFrame:
    changes = {"controller": controller, "world.case": case, "links": CONDITIONS[condition], "output.record": False}
    return sim.run(sim.load("grid", changes | {"seed": seed, "episodes": count, "engine": "local"})).episodes


def tuned(start: Controller, case: str, condition: str) -> Controller:
    """Nelder–Mead on the logarithms of the settings, and then how long to hold a message that is not renewed."""
    names = [name for name in start if name in LARGEST]

    def settings(logarithms: np.ndarray) -> Controller:
        found = zip(names, np.exp(logarithms), strict=True)
        return start | {name: float(f"{min(value, LARGEST[name]):.3g}") for name, value in found}

    def cost(controller: Controller) -> float:
        return float(np.log(episodes(controller, case, condition, TUNING_SEED, TUNING_EPISODES[case])["cost"].mean()))

    first = np.log([start[name] for name in names])
    simplex = np.vstack([first, first + 0.5 * np.eye(len(names))])
    options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 1e-3}
    best = settings(optimize.minimize(lambda x: cost(settings(x)), first, method="Nelder-Mead", options=options).x)
    if CONDITIONS[condition] and "mixing" in names:
        return min((best | {"hold": hold} for hold in (0, 1, 4)), key=cost)
    return best


def tune_all(case: str) -> dict[str, dict[str, Controller]]:
    found: dict[str, dict[str, Controller]] = {label: {} for label in STARTS}
    for label, controller in STARTS.items():
        for condition in CONDITIONS:  # each search starts where the last ended
            found[label][condition] = controller = tuned(controller, case, condition)
    return found


def gap_closed(baseline: pd.Series, learned: pd.Series, expert: pd.Series) -> str:
    """The share of the way from the baseline's mean cost to the expert's. The episodes are resampled in pairs."""
    gains = (baseline - learned).to_numpy(), (baseline - expert).to_numpy()

    def share(won: np.ndarray, possible: np.ndarray, axis: int = -1) -> np.ndarray:
        return won.mean(axis) / possible.mean(axis)

    low, high = stats.bootstrap(gains, share, paired=True, method="percentile", rng=0).confidence_interval
    return f"{share(*gains):.1%} ({low:.1%} to {high:.1%})"


def print_tables(case: str, rows: dict[str, dict[str, Controller]], count: int) -> None:
    runs = {label: [episodes(row[c], case, c, TEST_SEED, count) for c in CONDITIONS] for label, row in rows.items()}
    costs = {label: [run["cost"] for run in both] for label, both in runs.items()}
    print_row(f"`{case}`, cost", *CONDITIONS, header=True)
    for label, both in costs.items():
        print_row(label, *(interval(cost, 3) for cost in both))
    for label in list(STARTS)[1:]:
        print_row(f"Gap closed from {label}", *map(gap_closed, costs[label], costs["GNN"], costs["`expert`"]))
    print_row(f"`{case}`, {list(CONDITIONS)[-1]}", *METRICS, header=True)
    for label, (*_, run) in runs.items():
        print_row(label, *(f"{run[metric].mean():.3g}" for metric in METRICS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--weights", default="grid")
    parser.add_argument("--tuned", type=Path, help="a JSON file that keeps the tuned settings from one run to the next")
    options = parser.parse_args()
    settings = json.loads(options.tuned.read_text()) if options.tuned and options.tuned.exists() else {}
    for case in CASES:
        if case not in settings:
            settings[case] = tune_all(case)
        if options.tuned:
            options.tuned.write_text(json.dumps(settings))
        print(*(f"{case} {label}: {found}" for label, found in settings[case].items()), sep="\n", flush=True)
        rows = dict(settings[case])
        if case != CASES[0]:
            rows |= {f"{label}, as tuned on `{CASES[0]}`": settings[CASES[0]][label] for label in list(STARTS)[1:]}
        rows["GNN"] = {condition: {"kind": "gnn", "weights": options.weights} for condition in CONDITIONS}
        rows["`expert`"] = {condition: {"kind": "expert"} for condition in CONDITIONS}
        print_tables(case, rows, options.episodes)


if __name__ == "__main__":
    main()
