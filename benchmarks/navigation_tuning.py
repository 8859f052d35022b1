"""Tunes `barrier` for each field and link condition, on episodes that no table uses, and prints what it chose.

It starts from the settings in TUNED, which are the best that are known. The tables run those.
"""

import argparse

from flocking_conditions import CONDITIONS
from navigation_conditions import FIELDS
from tuning import tuned

import sim

EPISODES = {"Open": 6, "Crowd": 12, "Space": 12}
OBJECTIVE = {"success": -1, "time": 0.005}  # a second less of mean time is worth half a point of success
RANGES = {
    "swerve": (0, 0.8),
    "margin": (0.1, 0.2),
    "caution": (0, 0.012),
    "gain": (1.5, 20),
    "trust": (0, 1),
    "hold": (0, 80),
    "listen": (0, 24),
    "speed": (0.3, 1),
}
VALUES: dict[tuple[str, str], tuple[float, ...]] = {
    ("Open", "Perfect links"): (0, 0.105, 0.003, 6, 0.5, 10, 0, 1),
    ("Open", "50% loss"): (0.2, 0.105, 0.003, 6, 0.5, 20, 0, 1),
    ("Open", "Bad links"): (0.0974, 0.132, 0.00262, 5.55, 0.534, 33, 2, 0.493),
    ("Crowd", "Perfect links"): (0.03, 0.115, 0.003, 10, 0.5, 10, 0, 1),
    ("Crowd", "50% loss"): (0, 0.105, 0.006, 6, 0.75, 20, 0, 0.6),
    ("Crowd", "Bad links"): (0.007, 0.139, 0.0011, 5.86, 0.441, 44, 2, 0.339),
    ("Space", "Perfect links"): (0, 0.105, 0.003, 15, 1, 10, 0, 1),
    ("Space", "50% loss"): (0.1, 0.105, 0.001, 6, 0.5, 10, 0, 1),
    ("Space", "Bad links"): (0, 0.15, 0.006, 6, 0.75, 20, 6, 0.6),
}
TUNED = {case: dict(zip(RANGES, values, strict=True)) for case, values in VALUES.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases in whose field or condition this stands")
    parser.add_argument("--runs", type=int, default=50)
    options = parser.parse_args()
    keys = {name: {"between": ends} for name, ends in RANGES.items()}
    for (field, condition), start in TUNED.items():
        if options.only in f"{field}, {condition}":
            scenario = sim.load({"world": {"kind": "navigation", **FIELDS[field]}, "links": CONDITIONS[condition]})
            search = {"keys": keys, "objective": OBJECTIVE, "episodes": EPISODES[field], "runs": options.runs}
            best = tuned(scenario, {"kind": "barrier", **start}, **search, spread=0.1)
            print(f'("{field}", "{condition}"): {tuple(best[name] for name in RANGES)},', flush=True)


if __name__ == "__main__":
    main()
