"""Weights bring the settings that they were trained with."""

import json

import numpy as np
import pytest
import safetensors
import safetensors.torch
import yaml

import sim
from tests.support import flock_scenario

TRAIN = {"iterations": 2, "batch": 2, "steps": 5, "validation": {"episodes": 2, "every": 1}}
WIDE = """
import torch
from agents.program import Program

class Wide(Program):
    def __init__(self, width=2, gain=1.0, offsets=None):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(2, width), torch.nn.Linear(width, 2))
        self.gain = gain if offsets is None else gain + offsets.sum()

    def message(self, readings, memory):
        return {"v": readings["state"][:, 2:]}

    def update(self, readings, memory, inbox):
        return memory, self.gain * self.layers(inbox.sum("v"))
"""


def flock(controller, **keys):
    links = [{"kind": "loss", "p": 0.5}, {"kind": "delay", "jitter": 1}]
    return flock_scenario(controller, links, nodes=8, steps=10, **keys)


def used(result):
    return yaml.safe_load((result.folder / "scenario.yaml").read_text())["controller"]


def rewrite(path, change):
    with safetensors.safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["gnn-sim"])
    tensors = safetensors.torch.load(path.read_bytes())
    path.write_bytes(safetensors.torch.save(tensors, {"gnn-sim": json.dumps(change(description))}))


@pytest.mark.parametrize(
    ("option", "schedule", "other"), [("hold", "delayed", "rounds"), ("wait", "rounds", "delayed")]
)
def test_a_network_brings_its_receivers_option(option, schedule, other):
    layers = [{"taps": 2, "features": 4}, {}]
    train = TRAIN | {"layers": layers, "schedule": schedule, "sensing": "paper"}
    trained = sim.train(flock({"kind": "gnn", option: 3}, train=train))
    scenario = sim.load(flock("gnn"), {"controller.weights": trained.weights})
    again = sim.run(scenario)
    assert (again.metrics, used(again)[option]) == (trained.metrics, 3)

    stated = sim.run(sim.load(scenario, {f"controller.{option}": 0}))
    assert (used(stated)[option], stated.metrics == trained.metrics) == (0, False)
    for overrides in ({"controller.weights": "flocking"}, {"controller.schedule": other}):
        assert used(sim.run(sim.load(scenario, overrides)))[option] == 0


@pytest.fixture
def wide(tmp_path):
    (tmp_path / "wide.py").write_text(WIDE)
    return f"{tmp_path}/wide.py:Wide"


def test_a_class_brings_its_arguments(wide):
    trained = sim.train(flock({"kind": wide, "width": 5, "gain": 2, "offsets": np.ones(2), "hold": 3}, train=TRAIN))
    scenario = sim.load(flock(wide), {"controller.weights": trained.weights})
    again = sim.run(scenario)
    assert again.metrics == trained.metrics
    assert [used(again)[key] for key in ("width", "gain", "hold")] == [5, 2, 3]

    stated = used(sim.run(sim.load(scenario, {"controller.gain": 1, "controller.hold": 0})))
    assert [stated[key] for key in ("width", "gain", "hold")] == [5, 1, 0]
    untrained = used(sim.run(sim.load(scenario, {"controller.weights": None})))
    assert [untrained[key] for key in ("width", "gain", "hold")] == [2, 1, 0]


def test_parameters_that_were_saved_without_their_settings_still_load(wide):
    trained = sim.train(flock({"kind": wide, "width": 5}, train=TRAIN))
    rewrite(trained.weights, lambda old: {key: old[key] for key in ("format", "world", "program", "recipe")})
    assert sim.run(flock({"kind": wide, "width": 5, "weights": trained.weights})).metrics == trained.metrics


@pytest.mark.parametrize("damage", [{"hold": -1}, {"wait": "long"}, {"arguments": 3}, {"arguments": "[1]"}])
def test_damaged_settings_are_refused(wide, damage):
    trained = sim.train(flock(wide, train=TRAIN))
    rewrite(trained.weights, lambda old: old | damage)
    with pytest.raises(sim.InputError, match=r"weights\.safetensors: cannot be used"):
        sim.run(flock({"kind": wide, "weights": trained.weights}))
