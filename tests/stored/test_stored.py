"""What earlier releases wrote must open in this one.

format-1 is the folder that `gnn-sim train` of release 0.1.0 wrote for the scenario in it. Never write it again.
"""

import shutil
from pathlib import Path

import pytest

import sim


@pytest.fixture
def stored(tmp_path):
    return sim.open_run(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run"))


def test_a_stored_run_opens_whole_and_is_drawn(stored):
    assert stored.episodes["cost"].mean() == pytest.approx(stored.metrics["cost"])
    assert len(stored.outputs) == len(stored.record("states")["step"]) == 8 * 6
    assert len(stored.record("fates")["step"]) == stored.summary["messages"]["sent"] / 2
    assert "<img" in sim.report(stored).read_text()


def test_stored_weights_give_the_stored_result(stored):
    again = sim.run(stored.folder / "scenario.yaml")
    assert again.summary["messages"] == stored.summary["messages"]
    assert again.metrics == pytest.approx(stored.metrics, rel=1e-5)
