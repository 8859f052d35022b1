"""Makes the slips that are likely in a first world, each in the tutorial's, and reads the errors."""

import re

import pytest

import sim
from tests.support import EXAMPLES

SMALL = {"episodes": 2, "world.steps": 4, "train.iterations": 2, "train.batch": 2, "train.validation.episodes": 2}
SLIPS = [
    ('shared = ("target",)', 'shared = ("target")', 'Escort.shared must be a tuple of names; for one name, write ("t'),
    ('shared = ("centre",)', 'shared = ("centre")', "Relative.shared must be a tuple"),
    ('length_unit = "m"', 'shown = ("speed", 0, "speed")', "it gives no field 'speed', which `shown` names"),
    ("Relative()}", "Relative}", "'relative' must be an instance of a Sensing"),
    ("features = 12", "", "Relative must set 'features'"),
    ("features = 12", "features = 11", "Relative gave a tensor of shape [24, 12], and its `features` promises"),
    ('better="higher"', 'better="high"', "'in_place' must be a Metric whose `better` is"),
    ('series["cost"].mean(0)', 'series["cost"].mean()', "Escort.score: 'cost' is a tensor of shape []"),
    ("error.mean(2)", "(error > 0.5).double().mean(2)", "make the cost smooth"),
    (".norm(dim=3)", ".mul(0).sum(3).sqrt()", "no gradient of the first 2 iterations was finite"),
]


@pytest.mark.parametrize(("right", "wrong", "cause"), SLIPS)
def test_a_slip_in_a_world_is_named(right, wrong, cause, tmp_path):
    world = tmp_path / "escort.py"
    world.write_text((EXAMPLES / "escort.py").read_text("utf-8").replace(right, wrong), "utf-8")
    with pytest.raises(sim.SimError, match=re.escape(cause)):
        sim.train(sim.load(EXAMPLES / "escort.yaml", SMALL | {"world.kind": f"{world}:Escort"}))
