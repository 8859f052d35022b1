"""A user's own world names its expert with the method `expert`."""

import pytest

import sim
from tests.support import EXAMPLES

EXPERT = """

from agents.program import Program


class ToTheMean(Program):
    def message(self, readings, memory):
        return {}

    def update(self, readings, memory, inbox):
        return memory, inbox.all_sum(readings["signal"]) / 6 - readings["signal"]


class Guided(Clocks):
    def expert(self):
        return ToTheMean()


class Heir(Guided): ...


class Careless(Clocks):
    def expert(self):
        return ToTheMean
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "guided.py").write_text((EXAMPLES / "my_world.py").read_text() + EXPERT)

    def load(name="Heir", **overrides):
        world = {"kind": f"{tmp_path}/guided.py:{name}", "nodes": 6, "steps": 8}
        return sim.load(EXAMPLES / "own_world.yaml", {"world": world, "dtype": "float64", "episodes": 2} | overrides)

    return load


def test_it_is_a_controller_and_the_yardstick_of_reports_and_comparisons(load, tmp_path):
    expert = sim.run(load(controller="expert"))
    assert expert.steps["cost"].iloc[-1] == pytest.approx(0, abs=1e-12)
    assert expert.summary["global_information"]
    assert sim.run(expert.folder / "scenario.yaml").metrics == expert.metrics
    assert sim.run(load(), tmp_path / "out").summary["expert"] == expert.metrics
    assert sim.compare(load()).summary["comparison"]["cost"]["expert"] == expert.metrics["cost"]


def test_no_link_fault_reaches_it(load, tmp_path):
    file = tmp_path / "guided.py"
    file.write_text(file.read_text().replace("return {}", "return {'signal': readings['signal']}"))
    messages = sim.run(load(controller="expert")).summary["messages"]
    assert messages["delivered"] == messages["sent"] > 0


def test_it_is_imitated(load):
    train = {"method": "imitate", "iterations": 20, "learning_rate": 0.02, "validation": {"episodes": 4, "every": 10}}
    history = sim.train(load(train=train)).table("training")
    assert history["validation"].min() < history["validation"][0]


def test_a_world_without_one_or_with_a_wrong_one_is_told(load):
    with pytest.raises(sim.InputError, match="unknown controller 'expert'"):
        load("Clocks", controller="expert")
    with pytest.raises(sim.InputError, match=r"Careless\.expert must return an instance of a Program"):
        sim.run(load("Careless", controller="expert"))


def test_it_runs_on_actors(load, ray_runtime):
    on_ray = sim.run(load(controller="expert", engine={"actors": 2}))
    assert on_ray.metrics == pytest.approx(sim.run(load(controller="expert")).metrics)
