"""Decentralized GNN control over links that fail: `sim.run(sim.load("flocking"))`."""

from sim.api import animate, check, compare, open_run, report, run, sweep, train
from sim.errors import InputError, RunError, SimError
from sim.scenario.loading import load
from sim.scenario.schema import Scenario

__all__ = [
    "InputError",
    "RunError",
    "Scenario",
    "SimError",
    "animate",
    "check",
    "compare",
    "load",
    "open_run",
    "report",
    "run",
    "sweep",
    "train",
]
