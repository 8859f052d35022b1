"""Makes the slips that are likely in a first world, each in the tutorial's, and reads the errors."""

import re

import pytest

import sim
from sim.worlds.shapes import Discs
from tests.support import EXAMPLES

SMALL = {"episodes": 2, "world.steps": 4, "train.iterations": 2, "train.batch": 2, "train.validation.episodes": 2}
MARKS = '[Marks("stations", state["target"][:3] + state["station"])]'
SLIPS = [
    ('shared = ("target",)', 'shared = ("target")', 'Escort.shared must be a tuple of names; for one name, write ("t'),
    ('shared = ("centre",)', 'shared = ("centre")', "Relative.shared must be a tuple"),
    ('length_unit = "m"', 'shown = ("speed", 0, "speed")', "it gives no field 'speed', which `shown` names"),
    ('shared = ("centre",)', "", "to hear the neighbours' 'centre', put it in Relative.shared"),
    ('shared = ("target",)', "", "if it belongs to an episode, name it in `shared`"),
    ("actions = 3", "", "Escort must set 'actions'"),
    ("def kinematics", "def motions", "world: Escort has 'motion', so it needs a method `kinematics`"),
    ("def draw", "def contacts", "Escort has a method `contacts`, so it must set 'contact_range'"),
    ('{"cost": series', '{"error": series', "no metric 'cost' to lower; `score` must give one"),
    (MARKS, '[Marks("target", state["target"][:3])]', "Escort.draw, step 0: Marks 'target': the points of a shape"),
    (MARKS, 'Marks("stations", state["station"])', "Escort.draw, step 0: it must give a list of Marks"),
    ("Relative()}", "Relative}", "'relative' must be an instance of a Sensing"),
    ("features = 12", "", "Relative must set 'features'"),
    ("features = 12", "features = 11", "Relative gave a tensor of shape [24, 12], and its `features` promises"),
    ('better="higher"', 'better="high"', "'in_place' must be a Metric whose `better` is"),
    ('series["cost"].mean(0)', 'series["cost"].mean()', "Escort.score: 'cost' is a tensor of shape []"),
    ("error.mean(2)", "(error > 0.5).double().mean(2)", "make the cost smooth"),
    (".norm(dim=3)", ".mul(0).sum(3).sqrt()", "no gradient of the first 2 iterations was finite"),
]


def escort_with(right, wrong, folder, changes=None):
    world = folder / "escort.py"
    world.write_text((EXAMPLES / "escort.py").read_text("utf-8").replace(right, wrong), "utf-8")
    return sim.load(EXAMPLES / "escort.yaml", SMALL | {"world.kind": f"{world}:Escort"} | (changes or {}))


@pytest.mark.parametrize(("right", "wrong", "cause"), SLIPS)
def test_a_slip_in_a_world_is_named(right, wrong, cause, tmp_path):
    with pytest.raises(sim.SimError, match=re.escape(cause)):
        sim.train(escort_with(right, wrong, tmp_path))


def test_a_deep_check_draws_the_step_from_what_a_record_would_hold(tmp_path):
    sim.check(escort_with(MARKS, '[Marks("pushes", state["action"])]', tmp_path), deep=True)
    with pytest.raises(sim.RunError, match="Marks 'pushes'"):
        sim.check(escort_with(MARKS, '[Marks("pushes", state["action"][0])]', tmp_path), deep=True)


def test_a_penalty_of_several_numbers_is_named(tmp_path):
    penalties = (
        "def penalties(self):\n        return {'effort': lambda run: run.actions.sum((0, 2, 3))}\n\n    def draw"
    )
    scenario = escort_with("def draw", penalties, tmp_path, {"train.penalties": {"effort": 1}})
    with pytest.raises(sim.RunError, match=re.escape("Escort.penalties: 'effort' gave a tensor of shape [2]")):
        sim.train(scenario)


def test_discs_with_too_few_radii_are_refused():
    with pytest.raises(sim.RunError, match="one for each of 3 centres, not 2"):
        Discs("rocks", [[0, 0], [1, 0], [2, 0]], [1, 2]).as_json()
