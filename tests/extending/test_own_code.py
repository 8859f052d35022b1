"""The user's own controller, link model and world, and the checks that they can run on them."""

import textwrap

import pytest

import sim
from sim import testing
from tests.support import EXAMPLES, flock_scenario

CHEAT = """
import torch
from agents.program import Program

SEEN = []

class Cheat(Program):
    {declaration}

    def message(self, readings, memory):
        SEEN.append(readings["state"][:, 2:].clone())
        return {{"state": readings["state"]}}

    def update(self, readings, memory, inbox):
        v = readings["state"][:, 2:]
        return memory, {action}
"""


def own(tmp_path, text, name="Cheat"):
    (tmp_path / "own.py").write_text(textwrap.dedent(text))
    return flock_scenario(f"{tmp_path / 'own.py'}:{name}", nodes=20, steps=10)


@pytest.mark.parametrize("name", ["own_code", "own_world"])
def test_the_examples_conform_train_and_repeat(name, tmp_path):
    scenario = sim.load(EXAMPLES / f"{name}.yaml", {"world.steps": 30})
    testing.check_all(scenario)
    before, trained = sim.run(scenario), sim.train(scenario, tmp_path)
    assert trained.metrics["cost"] < before.metrics["cost"]
    assert sim.run(tmp_path / "scenario.yaml").metrics == trained.metrics
    assert (tmp_path / "report.html").exists()
    assert (
        sim.stability(sim.load(scenario, {"episodes": 1, "stability.sizes": [1]})).summary["stability"]["measured"] > 0
    )


@pytest.mark.parametrize(("name", "limit"), [("my_controller.py", 30), ("my_link.py", 20)])
def test_the_examples_are_short(name, limit):
    assert len((EXAMPLES / name).read_text().splitlines()) < limit


@pytest.mark.parametrize(
    ("action", "check", "finding"),
    [
        ("v.mean(0) - v", testing.check_locality, "no chain of messages"),
        ("v.mean(0) - v", testing.check_engines_agree, "blocks and one differ"),
        ("v.mean(0) - v", testing.check_repeatable, "depends on the episodes beside it"),
        ("v.roll(1, 0) - v", testing.check_locality, "no chain of messages"),
        ("SEEN[-1].amax(0) - v", testing.check_locality, "no chain of messages"),
        ("torch.rand_like(v)", testing.check_repeatable, "same seed differ"),
    ],
)
def test_a_cheat_is_caught(tmp_path, action, check, finding):
    with pytest.raises(AssertionError, match=finding):
        check(own(tmp_path, CHEAT.format(declaration="", action=action)))


def test_declared_global_information_is_not_local(tmp_path):
    scenario = own(
        tmp_path, CHEAT.format(declaration="global_information = ('velocities',)", action="-inbox.all_sum(v)")
    )
    testing.check_engines_agree(scenario)
    with pytest.raises(AssertionError, match="declares global information: velocities"):
        testing.check_locality(scenario)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("class Cheet: ...", "has no class 'Cheat'; did you mean 'Cheet'"),
        ("class Cheat: ...", "not the right kind of class"),
        ("\nimport nowhere", r"own\.py, line 2: ModuleNotFoundError"),
        ("class Cheat(:", r"own\.py: SyntaxError.*line 1"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, text, cause):
    with pytest.raises(sim.InputError, match=f"controller.kind: .*{cause}"):
        sim.load(own(tmp_path, text))


def test_its_keys_are_checked_like_any_others():
    with pytest.raises(sim.InputError, match=r"controller\.gian: unknown key; did you mean 'gain'"):
        sim.load(EXAMPLES / "own_code.yaml", {"controller.gian": 1})


def test_an_error_in_it_is_named_by_its_line(tmp_path, command):
    own(tmp_path, CHEAT.format(declaration="", action="v + nothing"))
    status, printed = command("run", "flocking", "--engine", "local", "--set", "controller.kind=own.py:Cheat")
    assert (status, "Cheat.update, step 0: " in printed, "own.py, line 16: NameError" in printed) == (1, True, True)


def test_an_action_of_the_wrong_shape_is_named(tmp_path):
    with pytest.raises(sim.RunError, match=r"Cheat.*shape \[20, 1\].*\[20, 2\]"):
        sim.run(own(tmp_path, CHEAT.format(declaration="", action="v[:, :1]")))
