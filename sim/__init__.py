"""Decentralized GNN control over links that fail: `sim.run(sim.load("flocking"))`."""

from sim.api import check, compare, open_run, run, stability, train
from sim.errors import InputError, RunError, SimError
from sim.scenario.loading import load
from sim.scenario.schema import Scenario

__all__ = [
    "InputError",
    "RunError",
    "Scenario",
    "SimError",
    "check",
    "compare",
    "load",
    "open_run",
    "run",
    "stability",
    "train",
]
