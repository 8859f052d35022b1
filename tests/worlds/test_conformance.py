"""One suite over every world and each of its controllers."""

import pytest

import sim
from sim import testing
from sim.worlds import WORLDS

FAULTS = [
    {"kind": "loss", "p": 0.3},
    {"kind": "delay", "jitter": 1},
    {"kind": "crash", "fraction": 0.1, "from": 4, "until": 9},
]
CASES = [
    (world, controller)
    for world in WORLDS.kinds
    if world in sim.scenario.bundled.examples()
    for controller in ("gnn", *WORLDS[world].controllers)
]


@pytest.mark.parametrize(("world", "controller"), CASES)
def test_conformance(world, controller):
    changes = {"links": FAULTS} | ({} if controller == "gnn" else {"controller": controller})
    scenario = sim.load(world, changes | ({"world.steps": 12} if "steps" in WORLDS[world].model_fields else {}))
    testing.check_repeatable(scenario)
    testing.check_engines_agree(scenario)
    if controller != "expert":
        testing.check_locality(scenario)
