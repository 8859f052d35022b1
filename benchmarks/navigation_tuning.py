"""Tunes `barrier` anew for each field and link condition, on episodes that no table uses, and prints what it chose.

It starts from the settings in TUNED, which are what it chose last. The tables run those.
"""

import argparse
from functools import partial
from typing import Any

from flocking_conditions import CONDITIONS
from navigation_conditions import FIELDS, flown
from tuning import Settings, best_settings

TUNING_SEED = 1000
EPISODES = {"Open": 6, "Crowd": 12, "Space": 12}
SECOND = 0.005  # the success that a second less of mean time is worth
CHOICES: dict[str, list[Any]] = {
    "swerve": [0, 0.03, 0.1, 0.2, 0.4, 0.8],
    "margin": [0.105, 0.115, 0.13, 0.15, 0.17, 0.2],
    "caution": [0, 0.001, 0.003, 0.006, 0.012],
    "gain": [1.5, 2, 3, 4, 6, 10, 15],
    "trust": [0, 0.25, 0.5, 0.75, 1],
    "hold": [0, 5, 10, 20, 40, 80],
    "listen": [0, 3, 6, 12, 24],
    "speed": [0.35, 0.42, 0.5, 0.6, 1],
}
VALUES: dict[tuple[str, str], tuple[float, ...]] = {
    (field, condition): (0.2, 0.15, 0.003, 4, 0.5, 20, 6, 0.5)
    if condition == "Bad links"
    else (0.2, 0.115, 0.003, 6, 0.5, 10, 0, 1)
    for field in FIELDS
    for condition in CONDITIONS
}
TUNED = {case: dict(zip(CHOICES, values, strict=True)) for case, values in VALUES.items()}


def shortfall(field: str, condition: str, settings: Settings) -> float:
    controller = {"kind": "barrier", **settings}
    metrics = flown(controller, CONDITIONS[condition], EPISODES[field], FIELDS[field], TUNING_SEED).metrics
    return 1 - metrics["success"] + SECOND * metrics["time"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases in whose field or condition this stands")
    only = parser.parse_args().only
    for (field, condition), start in TUNED.items():
        if only in f"{field}, {condition}":
            best = best_settings(CHOICES, start, partial(shortfall, field, condition), reach=1)
            print(f'("{field}", "{condition}"): {tuple(best.values())},', flush=True)


if __name__ == "__main__":
    main()
