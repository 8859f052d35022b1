"""How the tables tune their classical controllers."""

from typing import Any

import sim

Settings = dict[str, Any]


def tuned(scenario: sim.Scenario, controller: Settings, **tune: Any) -> Settings:
    """Runs `gnn-sim tune` from this controller, with these keys of its section, and gives the best controller."""
    changes = {"controller": controller, "tune": tune, "episodes": 1, "engine": "local", "output.record": False}
    return controller | sim.tune(sim.load(scenario, changes)).summary["tune"]["best"]
