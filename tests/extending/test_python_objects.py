"""Classes and instances that Python gives in place of `file.py:Class`."""

import importlib
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
import yaml

import sim
from agents.program import Program
from sim.links import LINK_MODELS
from sim.links.model import Fate
from tests.support import EXAMPLES, flock_scenario

Loss = LINK_MODELS["loss"]
TRAIN = {"iterations": 3, "batch": 2, "steps": 5, "learning_rate": 0.1, "validation": {"episodes": 2, "every": 1}}
CELL = """
import torch
from agents.program import Program
from sim.links.model import Fate

SCALE = 1.0

class Steer(Program):
    def __init__(self, gain=3.0):
        super().__init__()
        self.gain = torch.nn.Parameter(gain + torch.rand(1))

    def message(self, readings, memory):
        return {"v": readings["state"][:, 2:]}

    def update(self, readings, memory, inbox):
        return memory, SCALE * self.gain * (inbox.sum("v") - inbox.count() * readings["state"][:, 2:])

class Drop(Fate):
    p: float = 0.1

    def decide(self, post):
        post.lose(post.uniform() < self.p)
"""


def cell(text=CELL, **namespace):
    """Runs text as a notebook does, and gives its variables."""
    namespace.setdefault("__name__", "__main__")
    exec(text, namespace)
    return namespace


def flock(controller, links=(), **keys):
    return flock_scenario(controller, links, nodes=8, steps=10, output={"report": False}, **keys)


def cost(*arguments, **keys):
    return sim.run(flock(*arguments, **keys)).metrics["cost"]


@pytest.fixture
def notebook():
    return cell()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.py").write_text(CELL)
    return tmp_path / "mine.py"


def test_a_class_runs_as_it_does_from_a_file_and_leaves_the_generator_alone(notebook, file):
    steer, drop = notebook["Steer"], notebook["Drop"]
    expected = cost({"kind": f"{file}:Steer", "gain": 5, "hold": 2}, [{"kind": f"{file}:Drop", "p": 0.5}])
    torch.manual_seed(7)
    generator = torch.get_rng_state()
    assert cost({"kind": steer, "gain": 5, "hold": 2}, [{"kind": drop, "p": 0.5}]) == expected
    assert cost({"kind": steer, "gain": 5, "hold": 2}, [drop(p=0.5)]) == expected
    assert cost({"kind": steer, "gain": 5, "hold": 2}, [{"kind": drop(p=0.9), "p": 0.5}]) == expected
    overrides = {"controller": steer, "controller.gain": 5, "controller.hold": 2, "links.0": drop, "links.0.p": 0.5}
    assert sim.run(sim.load(flock("gnn"), overrides)).metrics["cost"] == expected
    loaded = sim.load(flock({"kind": steer, "hold": 2}, [drop()]))
    assert sim.run(sim.load(loaded, {"controller.gain": 5, "links.0.p": 0.5})).metrics["cost"] == expected
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_bundled_link_model_needs_no_kind():
    result = sim.run(flock("local", [Loss(p=0.3)]))
    assert result.summary["link_models"] == ["loss"]
    assert (
        result.metrics["cost"]
        == cost("local", [{"kind": "loss", "p": 0.3}])
        == cost("local", [{"kind": Loss, "p": 0.3}])
    )
    assert sim.run(result.folder / "scenario.yaml").metrics == result.metrics


def test_an_instance_is_taken_as_it_was_given_and_is_never_changed(notebook):
    mine = notebook["Steer"](gain=5)
    gain = mine.gain.detach().clone()
    scenario = sim.load(
        flock(mine, train=TRAIN | {"links": [notebook["Drop"](p=0.3), {"kind": Loss, "p": {"between": [0, 0.2]}}]})
    )
    before = sim.run(scenario).metrics
    trained = sim.train(scenario)
    assert trained.table("training")["validation"].nunique() > 1
    assert (mine.training, mine.gain.dtype, mine.gain.grad) == (True, torch.float32, None)
    assert torch.equal(mine.gain, gain)
    assert cost({"kind": mine, "weights": trained.weights}) == trained.metrics["cost"]
    mine.gain.data.zero_()
    assert sim.run(scenario).metrics == before


def test_a_world_may_be_a_class_or_an_instance():
    clocks = cell((EXAMPLES / "my_world.py").read_text())["Clocks"]
    expected = sim.run(sim.load(EXAMPLES / "own_world.yaml", {"world.nodes": 7})).metrics
    mine = clocks(nodes=7)
    attributes = set(vars(mine))
    for world in (mine, {"kind": clocks, "nodes": 7}):
        assert sim.run(sim.load(EXAMPLES / "own_world.yaml", {"world": world})).metrics == expected
    assert set(vars(mine)) == attributes


def test_the_folder_names_the_class_and_asks_for_it_again(notebook, tmp_path):
    scenario = flock({"kind": notebook["Steer"], "gain": 5}, [notebook["Drop"](p=0.5)])
    result = sim.run(scenario | {"output": {"report": True}}, tmp_path)
    assert (result.summary["controller"], result.summary["link_models"]) == ("Steer", ["Drop"])
    assert (tmp_path / "report.html").exists()
    with pytest.raises(sim.InputError, match=r"(?s)controller.kind: Steer was given from Python.*links.0.kind: Drop"):
        sim.load(tmp_path / "scenario.yaml")
    again = sim.load(
        tmp_path / "scenario.yaml", {"controller.kind": notebook["Steer"], "links.0.kind": notebook["Drop"]}
    )
    assert sim.run(again).metrics == result.metrics


def test_a_wrong_object_is_told_what_is_expected(notebook):
    steer, drop = notebook["Steer"], notebook["Drop"]
    locked = steer()
    locked.lock = threading.Lock()
    for overrides, message in [
        (
            {"controller": torch.nn.Linear(2, 2)},
            "subclass of agents.program.Program.*not an object of the class Linear",
        ),
        ({"controller": lambda: None}, "subclass of agents.program.Program"),
        ({"controller": drop()}, "subclass of agents.program.Program"),
        ({"world": steer}, "Steer is not the right kind of class.*sim.worlds.world.World"),
        ({"links": [steer()]}, "links.0.kind: .*sim.links.model.LinkModel"),
        ({"links": drop()}, "links: should be a list"),
        ({"controller": {"kind": steer(), "gain": 1}}, "controller.gain: an instance is already made"),
        ({"controller": {"kind": steer, "gian": 1}}, "controller.gian: unknown key; did you mean 'gain'"),
        ({"controller": locked}, "copy of the Steer, and it cannot be copied"),
        ({"sweep": {"controller": [locked]}}, "sweep: .*cannot be copied"),
    ]:
        with pytest.raises(sim.InputError, match=message):
            sim.load(flock("gnn"), overrides)


ARGUMENTS = """
from typing import Literal
import numpy as np

class Takes(Steer):
    received = []

    def __init__(
        self, size, label=None, mode="007", widths=[1, 2], pair=(1, 2), table=np.eye(2), gain=3, on=True,
        inputs=None, squash=torch.tanh, limit: float = float("inf"), world: Unknown = None, names: list[str] = (),
        order: Literal[1, 2] = 1,
    ):
        super().__init__()
        self.received.append(dict(locals()))
"""


@pytest.fixture
def takes():
    return cell("from __future__ import annotations\n" + CELL + ARGUMENTS)["Takes"]


def test_arguments_from_python_and_defaults_arrive_as_they_are(takes):
    table = np.arange(3, dtype=np.float32)
    result = sim.run(flock({"kind": takes, "size": 4, "label": "007", "gain": 0.5, "inputs": table}))
    first = takes.received[-1]
    sim.run(sim.load(result.folder / "scenario.yaml", {"controller.kind": takes}))
    for got in (first, takes.received[-1]):
        plain = [got[name] for name in ("size", "label", "mode", "widths", "pair", "gain", "on", "limit")]
        assert repr(plain) == "[4, '007', '007', [1, 2], (1, 2), 0.5, True, inf]"
        assert (repr(got["table"]), repr(got["inputs"])) == (repr(np.eye(2)), repr(table))
        assert (got["squash"], got["world"].nodes) == (torch.tanh, 8)


def test_arguments_from_yaml_are_what_they_spell(takes, tmp_path):
    keys = "size: 4, label: fast, mode: 1e3, widths: [3, 4.5], pair: [5, 6], table: [1, 2.5], on: no, names: [1]"
    (tmp_path / "s.yaml").write_text(f"world: {{kind: flocking, nodes: 5, steps: 2}}\ncontroller: {{{keys}}}")
    sim.run(sim.load(tmp_path / "s.yaml", {"controller.kind": takes}))
    got = [takes.received[-1][name] for name in ("size", "label", "mode", "widths", "pair", "table", "on", "names")]
    assert repr(got) == "[4, 'fast', '1e3', [3, 4.5], (5, 6), array([1. , 2.5]), False, ['1']]"


def test_an_argument_that_no_file_can_hold_is_asked_for_again(takes):
    result = sim.run(flock({"kind": takes, "size": 1, "squash": torch.relu}))
    with pytest.raises(sim.InputError, match=r"controller\.squash: python:relu stands for an object"):
        sim.load(result.folder / "scenario.yaml", {"controller.kind": takes})


def swept(controllers, out=None, **options):
    return sim.sweep(flock("gnn", engine="local", sweep={"controller": controllers}), out, **options)


def test_a_sweep_names_its_objects(notebook, tmp_path):
    steer = notebook["Steer"]
    controllers = [steer, steer(gain=1), steer(gain=2), {"kind": steer, "gain": 4}]
    axes = {"controller": controllers, "links": [[], [Loss(p=0.3), notebook["Drop"](p=0.2)]], "controller.hold": [1]}
    rows = sim.sweep(flock("gnn", engine="local", sweep=axes), tmp_path).results
    assert list(rows["controller"][::2]) == ["Steer #1", "Steer #2", "Steer #3", "Steer(gain=4)"]
    assert list(rows["links"][:2]) == ["none", "loss(p=0.3) + Drop(p=0.2)"]
    assert list(rows["cost"][::2]) == pytest.approx([cost(controller) for controller in controllers])
    assert yaml.safe_load((tmp_path / "scenario.yaml").read_text())["sweep"]["controller"][1] == "python:Steer"


def test_a_sweep_never_takes_old_results_for_changed_code(notebook, tmp_path):
    def run_of(controller):
        rows = swept([controller], tmp_path, overwrite=True).results
        assert rows["cost"][0] == pytest.approx(cost(controller))
        return rows["run"][0]

    first = run_of(notebook["Steer"])
    assert run_of(notebook["Steer"]) == run_of(cell()["Steer"]) == first
    assert run_of(cell(CELL.replace("SCALE * self", "SCALE / self"))["Steer"]) != first
    mine = notebook["Steer"]()
    before = run_of(mine)
    assert run_of(mine) == before
    mine.gain.data += 1
    assert run_of(mine) != before
    notebook["SCALE"] = 2.0
    assert run_of(notebook["Steer"]) != first


def test_a_class_that_uses_plain_classes_is_known_again(tmp_path):
    options = "import dataclasses\n@dataclasses.dataclass\nclass Options:\n    scale: float = 1.0\n"
    text = options + CELL.replace("SCALE * self", "Options().scale * self")
    first, second = (swept([cell(text)["Steer"]], tmp_path).results["run"][0] for _ in range(2))
    assert first == second


def test_an_edit_of_a_module_that_a_class_imports_is_noticed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    steer = cell(CELL.replace("        return memory,", "        from my_scale import SCALE\n        return memory,"))[
        "Steer"
    ]
    costs = []
    for scale in ("1", "0.5"):
        (tmp_path / "my_scale.py").write_text(f"SCALE = {scale}")
        importlib.invalidate_caches()
        costs.append(swept([steer], tmp_path / "out", overwrite=True).results["cost"][0])
        del sys.modules["my_scale"]
    assert costs[0] != costs[1]


def test_an_interrupted_training_goes_on_only_with_the_same_code(notebook, tmp_path):
    def interrupt(task, done):
        if 0.5 < done < 1:
            raise KeyboardInterrupt

    scenario = sim.load(flock(notebook["Steer"], [notebook["Drop"]()], train=TRAIN | {"iterations": 8}))
    with pytest.raises(KeyboardInterrupt):
        sim.train(scenario, tmp_path, progress=interrupt)
    notebook["SCALE"] = 2.0
    with pytest.raises(sim.InputError, match="unfinished work from another scenario"):
        sim.train(scenario, tmp_path)
    notebook["SCALE"] = 1.0
    assert sim.train(scenario, tmp_path).metrics == sim.train(scenario).metrics


SCRIPT = """
import sim

torch.manual_seed(0)
axes = {"controller": [Steer, Steer(gain=2)]}
scenario = {"world": {"kind": "flocking", "nodes": 6, "steps": 3}, "links": [Drop(p=0.2)], "sweep": axes}
sim.sweep(scenario | {"engine": {"actors": 1}, "output": {"report": False}}, "out")
"""


def test_a_script_that_is_run_again_finds_the_runs_that_its_workers_made(tmp_path):
    (tmp_path / "script.py").write_text(CELL + SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
    for _ in range(2):
        subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=environment, check=True, timeout=200)
        assert len(list(tmp_path.glob("out/runs/*/summary.json"))) == 2


def in_a_function():
    unsendable = threading.Lock()  # noqa: F841 (pydantic keeps the variables around a class)
    gain = 4.0

    class Steer(Program):
        def message(self, readings, memory):
            return {"v": readings["state"][:, 2:]}

        def update(self, readings, memory, inbox):
            return memory, gain * (inbox.sum("v") - inbox.count() * readings["state"][:, 2:])

    class Drop(Fate):
        p: float = 0.1

        def decide(self, post):
            post.lose(post.uniform() < self.p)

    return {"Steer": Steer, "Drop": Drop}


def test_classes_from_anywhere_reach_actors_and_sweep_workers(ray_runtime, notebook, tmp_path, monkeypatch):
    (tmp_path / "my_importable.py").write_text(CELL)
    monkeypatch.syspath_prepend(tmp_path)
    bare = {}
    exec(CELL, bare)
    places = [notebook, bare, in_a_function(), vars(importlib.import_module("my_importable"))]
    links = [place["Drop"](p=0.1) for place in places]
    controllers = [*(place["Steer"] for place in places), notebook["Steer"](gain=2)]
    expected = [cost(controller, links) for controller in controllers]

    assert cost(controllers[-1], links, engine={"actors": 2}) == pytest.approx(expected[-1], abs=1e-9)
    result = sim.sweep(flock("gnn", links, engine={"actors": 1}, sweep={"controller": controllers}))
    assert result.summary["failed"] == []
    assert list(result.results["cost"]) == pytest.approx(expected, abs=1e-9)


def test_a_world_from_a_notebook_runs_on_actors(ray_runtime):
    clocks = cell((EXAMPLES / "my_world.py").read_text())["Clocks"]
    scenario = sim.load(EXAMPLES / "own_world.yaml", {"world": clocks(nodes=6, steps=5), "dtype": "float64"})
    assert sim.run(sim.load(scenario, {"engine.actors": 2})).metrics == pytest.approx(sim.run(scenario).metrics)


def test_what_cannot_be_sent_runs_locally_and_is_refused_on_actors(ray_runtime):
    steer = cell(CELL.replace("SCALE * self", "(LOCK and 1) * self"), LOCK=threading.Lock())["Steer"]
    assert swept([steer]).summary["failed"] == []
    with pytest.raises(sim.InputError, match=r"cannot be sent to an actor.*engine: local"):
        cost(steer, engine={"actors": 1})


def test_the_advice_for_a_link_model_from_python_names_no_other_models_place():
    with pytest.raises(sim.InputError, match=r"links.1.kind: Drop was given from Python") as refusal:
        sim.load(flock_scenario("local", [{"kind": "loss", "p": 0.1}, {"kind": "python:Drop"}]))
    assert "links.0" not in str(refusal.value)
