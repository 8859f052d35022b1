"""What earlier releases wrote must open in this one.

format-1 is the folder that `gnn-sim train` of release 0.1.0 wrote for the scenario in it. Never write it again.
"""

import shutil
from pathlib import Path

import pytest

import sim
from sim.runs.manifest import MANIFEST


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


def test_overwriting_a_run_without_a_manifest_deletes_nothing(stored):
    folder = stored.folder
    (folder / "results.csv").write_text("mine")
    with (folder / "scenario.yaml").open("a") as file:
        file.write("# my note\n")
    before = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}
    sim.report(stored)
    result = sim.run({"world": {"kind": "flocking", "nodes": 6, "steps": 3}}, folder, overwrite=True)
    assert result.summary["world"] == "flocking"
    assert not (folder / "training.csv").exists()
    assert (folder / "results.csv").read_bytes() == before.pop(Path("results.csv"))
    assert {name: (folder / "previous-1" / name).read_bytes() for name in before} == before


def test_a_report_without_a_manifest_is_redrawn_and_kept(stored):
    page = sim.report(stored).read_text()
    (stored.folder / MANIFEST).unlink()
    (stored.folder / "report.html").write_text(page + "my note")
    (stored.folder / "figures" / "mine.png").write_text("mine")
    assert sim.report(stored.folder).read_text() == page
    assert (stored.folder / "previous-1" / "report.html").read_text() == page + "my note"
    assert (stored.folder / "figures" / "mine.png").read_text() == "mine"
