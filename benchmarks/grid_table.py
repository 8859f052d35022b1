"""Prints the tables of docs/grid.md.

cost      Compares every controller on 39 and 118 buses, with perfect links and with 30% loss. The classical ones are
          tuned anew for each case and link condition, on one seed, and all are tested on another. Intervals are 95%.
safety    Gives the worst that each default controller does on any case, inertia and control period.
defaults  Compares default `dapi` with the expert on every case, and with tuned `dapi` where it is furthest behind.
"""

import argparse
import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from flocking_conditions import interval
from scipy import stats
from timing import print_row
from tuning import tuned

import sim
from sim.scenario.build import build
from sim.training.rollouts import closed_loop
from sim.worlds.grid.spec import CASES

Controller = dict[str, Any]
Changes = dict[str, Any]

CONDITIONS: dict[str, list[dict[str, Any]]] = {"perfect links": [], "30% loss": [{"kind": "loss", "p": 0.3}]}
TUNING_SEED = 1
TEST_SEED = 2
TUNING_EPISODES = {"case39": 48, "case118": 16}
# Each search starts near where earlier and longer ones ended.
STARTS: dict[str, dict[str, Controller]] = {
    "case39": {
        "tuned `droop`": {"kind": "droop", "gain": 25.5},
        "tuned `dapi`": {"kind": "dapi", "gain": 14.3, "integral": 119, "mixing": 1.52},
        "tuned `dapi` with feedforward": {
            "kind": "dapi",
            "gain": 17,
            "integral": 70,
            "mixing": 1.7,
            "feedforward": 0.6,
        },
    },
    "case118": {
        "tuned `droop`": {"kind": "droop", "gain": 3},
        "tuned `dapi`": {"kind": "dapi", "gain": 3, "integral": 30, "mixing": 0.7},
        "tuned `dapi` with feedforward": {"kind": "dapi", "gain": 8, "integral": 9, "mixing": 1.5, "feedforward": 0.84},
    },
}
RUNS_PER_KEY = 12
METRICS = ("frequency_rms", "effort", "nadir", "rocof", "settling_time", "lost_synchrony")
INERTIAS = (1, 8)
PERIODS = (0.05, 0.2)
QUIET = {"world.load_steps": {"count": 0}, "world.line_trips.count": 0, "world.renewables.size": 0}
LOAD_STEP = {
    "world.load_steps": {"count": 1, "share": 0.7, "size": 0.15, "within": 0},
    "world.noise": {"frequency": 0, "power": 0},
}


def episodes(controller: Controller, changes: Changes, seed: int, count: int) -> pd.DataFrame:
    """Runs the bundled scenario with these changes, and gives the metrics of each episode."""
    settings = {"controller": controller, "seed": seed, "episodes": count, "engine": "local", "output.record": False}
    return sim.run(sim.load("grid", changes | settings)).episodes


def tuned_on(start: Controller, changes: Changes, count: int, spread: float, more: Sequence[str] = ()) -> Controller:
    """Tunes the numbers that `start` states, and any `more` keys."""
    keys = [*(name for name in start if name != "kind"), *more]
    scenario = sim.load("grid", changes | {"seed": TUNING_SEED})
    return tuned(scenario, start, keys=keys, episodes=count, runs=RUNS_PER_KEY * len(keys), spread=spread)


def tuned_for_each_condition(start: Controller, case: str) -> dict[str, Controller]:
    """Tunes on perfect links, and from there under loss, where it may also hold the last message."""
    count = TUNING_EPISODES[case] * (2 if "feedforward" in start else 1)  # the closest rival gets the most care
    perfect, lossy = ({"world.case": case, "links": links} for links in CONDITIONS.values())
    best = tuned_on(start, perfect, count, spread=0.05)
    if "mixing" not in start:
        return dict.fromkeys(CONDITIONS, best)
    return dict(zip(CONDITIONS, (best, tuned_on(best, lossy, count, spread=0.03, more=["hold"])), strict=True))


def gap_closed(baseline: pd.Series, learned: pd.Series, expert: pd.Series) -> str:
    """Gives the share of the way from the baseline's mean cost to the expert's. Episodes are resampled in pairs."""
    gains = (baseline - learned).to_numpy(), (baseline - expert).to_numpy()

    def share(won: np.ndarray, possible: np.ndarray, axis: int = -1) -> np.ndarray:
        return won.mean(axis) / possible.mean(axis)

    low, high = stats.bootstrap(gains, share, paired=True, method="percentile", rng=0).confidence_interval
    return f"{share(*gains):.0%} ({100 * low:.0f} to {100 * high:.0f})"


def print_case(case: str, rows: dict[str, dict[str, Controller]], count: int) -> None:
    """Tests each row's controller for each link condition, and prints the costs and the other metrics."""
    runs: dict[str, list[pd.DataFrame]] = {label: [] for label in rows}
    for (label, row), (condition, links) in product(rows.items(), CONDITIONS.items()):
        if runs[label] and row[condition]["kind"] in ("droop", "expert"):  # link faults do not reach these
            runs[label].append(runs[label][0])
        else:
            runs[label].append(episodes(row[condition], {"world.case": case, "links": links}, TEST_SEED, count))
    costs = {label: [run["cost"] for run in both] for label, both in runs.items()}
    print_row(f"`{case}`, cost", *CONDITIONS, header=True)
    for label, both in costs.items():
        print_row(label, *(interval(cost, 3) for cost in both))
    for label in list(STARTS[case])[1:]:
        print_row(f"Gap closed from {label}", *map(gap_closed, costs[label], costs["GNN"], costs["`expert`"]))
    print_row(f"`{case}`, {list(CONDITIONS)[-1]}", *METRICS, header=True)
    for label, (*_, run) in runs.items():
        print_row(label, *(f"{run[metric].mean():.3g}" for metric in METRICS))


def print_cost(gnn: Controller, count: int, kept: Path | None) -> None:
    """Prints the table `cost`. The tuned settings are read from the file `kept`, or written to it."""
    settings = json.loads(kept.read_text()) if kept and kept.exists() else {}
    for case, starts in STARTS.items():
        known = settings.get(case, {})
        settings[case] = {label: known.get(label) or tuned_for_each_condition(starts[label], case) for label in starts}
        if kept:
            kept.write_text(json.dumps(settings))
        print(*(f"{case} {label}: {found}" for label, found in settings[case].items()), sep="\n", flush=True)
        untuned = {"`droop`": {"kind": "droop"}, "`dapi`": {"kind": "dapi"}, "GNN": gnn, "`expert`": {"kind": "expert"}}
        rows = {label: dict.fromkeys(CONDITIONS, controller) for label, controller in untuned.items()}
        print_case(case, settings[case] | rows, count)


@torch.no_grad()
def frequencies(controller: Controller, changes: Changes) -> np.ndarray:
    """Gives the frequency errors of one episode, [steps, buses]."""
    job = build(sim.load("grid", changes | {"controller": controller, "seed": TEST_SEED, "episodes": 1}))
    return closed_loop(job, job.world.steps).states["frequency"][:, 0, :, 0].numpy()


def print_safety(gnn: Controller, cases: list[str]) -> None:
    """Prints the largest error with no disturbance, and the swing that is left in the last tenth after a load step."""
    print_row("Controller", "Undisturbed (mHz)", "Where", "Swing left", "Where", header=True)
    for controller in (gnn, {"kind": "droop"}, {"kind": "dapi"}, {"kind": "expert"}):
        errors = {}
        swings = {}
        for case, inertia, dt in product(cases, INERTIAS, PERIODS):
            changes = QUIET | {"world.steps": 120, "world.case": case, "world.inertia": inertia, "world.dt": dt}
            where = f"`{Path(case).name}`, H = {inertia}, `dt` {dt}"
            errors[where] = abs(frequencies(controller, changes)).max()
            struck = frequencies(controller, changes | LOAD_STEP)
            swings[where] = np.ptp(struck[-len(struck) // 10 :], axis=0).max() / abs(struck).max()
        noisiest = max(errors, key=errors.__getitem__)
        slowest = max(swings, key=swings.__getitem__)
        print_row(controller["kind"], f"{1e3 * errors[noisiest]:.1f}", noisiest, f"{swings[slowest]:.1%}", slowest)


def print_defaults(cases: list[str], count: int, searches: int) -> None:
    """Prints the cost of default `dapi` over the expert's, and in the worst `searches` cases over tuned `dapi`'s."""

    def cost(controller: Controller, case: str, inertia: int) -> float:
        changes = {"world.case": case, "world.inertia": inertia}
        return float(episodes(controller, changes, TEST_SEED, count)["cost"].mean())

    ratios = {}
    print_row("Default `dapi` over the expert", *(f"H = {inertia}" for inertia in INERTIAS), header=True)
    for case in cases:
        for inertia in INERTIAS:
            ratios[case, inertia] = cost({"kind": "dapi"}, case, inertia) / cost({"kind": "expert"}, case, inertia)
        print_row(f"`{Path(case).name}`", *(f"{ratios[case, inertia]:.2f}" for inertia in INERTIAS))
    print_row("Case", "H", "Default over tuned with feedforward", "Tuned", header=True)
    for case, inertia in sorted(ratios, key=ratios.__getitem__, reverse=True)[:searches]:
        start = {"kind": "dapi", "gain": 2 * inertia, "integral": 5 * inertia, "mixing": 1, "feedforward": 0.7}
        best = tuned_on(start, {"world.case": case, "world.inertia": inertia}, count, spread=0.1)
        ratio = cost({"kind": "dapi"}, case, inertia) / cost(best, case, inertia)
        print_row(f"`{Path(case).name}`", inertia, f"{ratio:.2f}", best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", default="cost", choices=["cost", "safety", "defaults"])
    parser.add_argument("files", nargs="*", help="case files, for `safety` and `defaults` to add to PYPOWER's")
    parser.add_argument("--episodes", type=int, help="by default 200 for `cost`, and 8 for `defaults`")
    parser.add_argument("--searches", type=int, default=3, help="the number of cases that `defaults` tunes on")
    parser.add_argument("--weights", default="grid")
    parser.add_argument("--tuned", type=Path, help="a JSON file that keeps the tuned settings from one run to the next")
    options = parser.parse_args()
    gnn = {"kind": "gnn", "weights": options.weights}
    cases = [*CASES, *options.files]
    if options.table == "cost":
        print_cost(gnn, options.episodes or 200, options.tuned)
    elif options.table == "safety":
        print_safety(gnn, cases)
    else:
        print_defaults(cases, options.episodes or 8, options.searches)


if __name__ == "__main__":
    main()
