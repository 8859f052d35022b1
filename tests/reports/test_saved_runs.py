import shutil

import pytest
from PIL import Image

import sim
from sim.scenario import bundled
from sim.worlds import WORLDS
from tests.support import flock_scenario


@pytest.mark.parametrize("world", [kind for kind in WORLDS.kinds if kind in bundled.examples()])
def test_every_world_is_redrawn_and_animated_from_its_folder_alone(world, command, tmp_path):
    short = ["--set=world.steps=4"] if "steps" in WORLDS[world].model_fields else []
    settings = ["--engine=local", "--set=episodes=1", "--set=output.report=false", *short]
    assert command("run", world, *settings, "--out", "first")[0] == 0
    (tmp_path / "first").rename(tmp_path / "moved")
    assert command("report", "moved")[0] == command("animate", "moved")[0] == 0
    assert "Replay" in (tmp_path / "moved" / "report.html").read_text()
    moved = sim.open_run("moved")
    assert [name for name in moved.metrics if not (moved.describe(name) and moved.describe(name).meaning)] == []
    assert Image.open(tmp_path / "moved" / "animation.gif").n_frames >= 3
    assert (tmp_path / "moved" / "animation.mp4").exists() == bool(shutil.which("ffmpeg"))


def test_runs_side_by_side(command, tmp_path):
    results = [
        sim.run(flock_scenario(name, episodes=4, output={"report": False}), tmp_path / name)
        for name in ("local", "gnn")
    ]
    status, printed = command("report", "local", "gnn", "--out", "both")
    assert status == 0
    for row in sim.open_run("both").summary["overview"]["table"]["cells"][1:]:
        assert [cell for cell in row if cell not in printed] == []
    difference = (results[1].episodes["cost"] - results[0].episodes["cost"]).mean()
    last_cell = (tmp_path / "both" / "table.md").read_text().splitlines()[3].split("|")[-2]
    assert float(last_cell.split("±")[0]) == pytest.approx(difference, abs=0.06)
    assert command("report", "local", "gnn", "--out", "local", "--overwrite")[0] == 2
    assert command("report", "nowhere")[0] == command("animate", "local", "--episode", "3")[0] == 2
