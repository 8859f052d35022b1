"""Decentralized GNN control over links that fail: `sim.run(sim.load("flocking"))`."""

from typing import TYPE_CHECKING, Any

from sim.packages import require_our_packages

require_our_packages()

from sim.api import animate, check, compare, export, open_run, report, run, stability, stress, sweep, train, tune
from sim.errors import InputError, RunError, SimError
from sim.scenario.loading import load
from sim.scenario.schema import Scenario

if TYPE_CHECKING:
    from sim.stepping import Simulator

__all__ = [
    "InputError",
    "RunError",
    "Scenario",
    "SimError",
    "Simulator",
    "animate",
    "check",
    "compare",
    "export",
    "load",
    "open_run",
    "report",
    "run",
    "stability",
    "stress",
    "sweep",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Imports `Simulator` when it is first used, since it brings in torch."""
    if name != "Simulator":
        raise AttributeError(f"module 'sim' has no attribute '{name}'")
    from sim.stepping import Simulator

    return Simulator
