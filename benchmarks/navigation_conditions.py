"""What the navigation benchmarks share: the fields, and how a result is run and printed."""

from typing import Any

import pandas as pd
from flocking_conditions import TEST_SEED, interval

import sim
from sim.result import Result

FIELDS: dict[str, dict[str, Any]] = {
    "Open": {"side": 8, "obstacles": 32, "steps": 1024},
    "Crowd": {"side": 4, "obstacles": 8, "steps": 512},
    "Space": {"side": 2, "obstacles": 12, "steps": 384, "dimensions": 3},
}


def run_navigation(
    controller: Any, links: list[Any], episodes: int, world: dict[str, Any], seed: int = TEST_SEED
) -> Result:
    scenario = {"seed": seed, "episodes": episodes, "controller": controller, "links": links}
    return sim.run(scenario | {"world": {"kind": "navigation", **world}, "output": {"record": False}})


def cell(episodes: pd.DataFrame) -> str:
    """Gives the success in per cent, with its 95% interval over the episodes, and the mean time."""
    return f"{interval(100 * episodes['success'])}, {episodes['time'].mean():.1f} s"
