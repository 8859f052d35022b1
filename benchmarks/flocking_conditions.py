"""What the flocking benchmarks share: the link conditions, the test episodes, and how a result is printed."""

from typing import Any

import pandas as pd

import sim

CONDITIONS: dict[str, list[dict[str, Any]]] = {
    "Perfect links": [],
    "50% loss": [{"kind": "loss", "p": 0.5}],
    "Bad links": [{"kind": "burst", "p": 0.5, "mean_length": 10}, {"kind": "delay", "rounds": 2}],
}
TEST_SEED = 2020  # used by no training, tuning or selection


def tested(controller: Any, links: list[dict[str, Any]], episodes: int, **world: Any) -> sim.Scenario:
    scenario = {"seed": TEST_SEED, "episodes": episodes, "controller": controller, "links": links}
    return sim.load(scenario | {"world": {"kind": "flocking", **world}})


def interval(values: pd.Series, digits: int = 1) -> str:
    """The mean, and the half-width of its 95% interval."""
    return f"{values.mean():.{digits}f} ± {1.96 * values.std() / len(values) ** 0.5:.{digits}f}"


def cell(episodes: pd.DataFrame) -> str:
    return f"{interval(episodes['cost'])}, {interval(100 * episodes['close_call'])}%"
