"""Modules and packages beside a user's own file."""

import sys

import pytest

import sim
from tests.support import flock_scenario

CONTROLLER = """
from agents.program import Program
{top}

class Steer(Program):
    def message(self, readings, memory):
        return {{"v": readings["state"][:, 2:]}}

    def update(self, readings, memory, inbox):
        {inside}
        return memory, {gain} * (inbox.sum("v") - inbox.count() * readings["state"][:, 2:])
"""


def write(folder, files, top="import helper", inside="", gain="helper.GAIN", **keys):
    """Writes a controller and the files beside it, and gives its scenario."""
    for name, text in {"mine.py": CONTROLLER.format(top=top, inside=inside, gain=gain), **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return flock_scenario(f"{folder}/mine.py:Steer", nodes=8, steps=5, output={"report": False}, **keys)


@pytest.fixture
def cost_at(tmp_path_factory):
    """Gives the cost of the controller with its gain written out."""
    return lambda gain: sim.run(write(tmp_path_factory.mktemp("plain"), {}, "", gain=gain)).metrics["cost"]


PACKAGE = {
    "tools/__init__.py": "from .base import ONE",
    "tools/base.py": "ONE = 1",
    "tools/deep/gains.py": "import tools\nfrom helper import TWO\nfrom ..base import ONE\nGAIN = tools.ONE + ONE + TWO",
    "helper.py": "import other\nTWO = 2",
    "other.py": "import helper",
}


@pytest.mark.parametrize(
    ("files", "top", "inside", "gain"),
    [
        ({"helper.py": "GAIN = 4"}, "import math, helper as h", "", "h.GAIN"),
        ({"helper.py": "GAIN = 4"}, "from helper import *", "", "GAIN"),
        ({"helper.py": "GAIN = 4"}, "", "from helper import GAIN", "GAIN"),
        ({"plain/helper.py": "GAIN = 4"}, "from plain import helper", "", "helper.GAIN"),
        (PACKAGE, "import tools.deep.gains", "", "tools.deep.gains.GAIN"),
        (PACKAGE, "", "import tools.deep.gains as gains", "gains.GAIN"),
    ],
)
def test_neighbours_are_found_and_are_files_of_the_scenario(tmp_path, cost_at, files, top, inside, gain):
    scenario = sim.load(write(tmp_path, files | {"unused.py": "1 / 0"}, top, inside, gain))
    assert sim.run(scenario).metrics["cost"] == cost_at(4)
    assert set(scenario.files()) == {tmp_path / name for name in ("mine.py", *files)}
    assert not {"helper", "tools", "plain"} & set(sys.modules)


def test_two_folders_do_not_collide_and_an_edit_takes_effect(tmp_path, cost_at):
    first, second = (sim.load(write(tmp_path / name, {"helper.py": f"GAIN = {name}"})) for name in "12")
    edited = sim.load(write(tmp_path / "1", {"helper.py": "GAIN = 3"}))
    assert [sim.run(one).metrics["cost"] for one in (first, second, edited)] == [cost_at(gain) for gain in (1, 2, 3)]


def test_a_sweep_runs_again_after_an_edit(tmp_path, cost_at):
    keys = {"engine": "local", "sweep": {"seed": [0]}}
    stale = sim.load(write(tmp_path, {"helper.py": "GAIN = 1"}, **keys))
    edited = write(tmp_path, {"helper.py": "GAIN = 2"}, **keys)
    for scenario, gain in ((stale, 1), (edited, 2)):
        assert sim.sweep(scenario, tmp_path / "out", overwrite=True).results["cost"][0] == pytest.approx(cost_at(gain))


def test_a_neighbour_shadows_neither_our_packages_nor_the_standard_library(tmp_path, cost_at):
    files = dict.fromkeys(("agents.py", "sim.py", "gnn/__init__.py", "math.py", "torch/notes.py"), "1 / 0")
    scenario = write(tmp_path, files, "import math, sim, gnn, torch", gain="math.sqrt(torch.ones(()) * 16)")
    assert sim.run(scenario).metrics["cost"] == cost_at(4)


def test_two_files_of_a_scenario_share_their_helper_which_may_hold_the_class(tmp_path):
    files = {
        "helper.py": "from sim.links.model import Fate\nGAIN = 1\nclass Idle(Fate):\n    def decide(self, post): ...",
        "link.py": "import helper\nfrom helper import Idle\nhelper.SEEN_BY_LINK = 1",
    }
    scenario = sim.load(write(tmp_path, files, gain="helper.SEEN_BY_LINK", links=[f"{tmp_path}/link.py:Idle"]))
    assert sim.run(scenario).summary["link_models"] == ["Idle"]
    assert tmp_path / "link.py" in scenario.files()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\nGAIN = 1 / 0", r"helper\.py, line 2: ZeroDivisionError"), ("\nGAIN = (", r"SyntaxError.*helper\.py, line 2")],
)
def test_an_error_names_the_helper_and_its_line(tmp_path, text, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.load(write(tmp_path, {"helper.py": text}))


def test_actors_are_sent_the_text_that_was_loaded(ray_runtime, tmp_path, cost_at):
    scenario = sim.load(write(tmp_path, PACKAGE, "", "from tools.deep import gains", "gains.GAIN"))
    for name in PACKAGE:
        (tmp_path / name).write_text("1 / 0")
    on_ray = sim.load(scenario, {"engine.actors": 2})
    assert sim.run(on_ray).metrics["cost"] == pytest.approx(cost_at(4), abs=1e-9)
    swept = sim.sweep(sim.load(on_ray, {"sweep": {"seed": [0]}}))
    assert swept.results["cost"][0] == pytest.approx(cost_at(4), abs=1e-9)
