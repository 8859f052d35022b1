"""Only what a run wrote, and nobody changed since, is ever removed or replaced."""

import fnmatch
import json
from pathlib import Path

import pytest

import sim
from sim.reports.page import report_files
from sim.runs import folder as folders
from sim.runs.manifest import MANIFEST, manifest_of, read_manifest
from tests.support import EXAMPLES, flock_scenario

PLAIN = flock_scenario(steps=4, engine="local", output={"report": False})
REPORTED = PLAIN | {"output": {}}
SWEEP = {"sweep": {"seed": [0, 1]}}


def never(task, done):
    pytest.fail("the run began")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, text="mine"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_the_users_files_stay_and_are_not_taken_for_results(tmp_path):
    mine = ["figures/paper.pdf", "inputs/raw.csv", "results.csv", "table.tex", "training.csv", "record/notes.txt"]
    sim.compare(REPORTED, tmp_path)
    for name in mine:
        put(tmp_path / name)
    result = sim.run(REPORTED, tmp_path, overwrite=True)
    assert [(tmp_path / name).read_text() for name in mine] == ["mine"] * len(mine)
    assert not result.has("training")
    assert set(manifest_of(tmp_path)) == {*read_manifest(tmp_path), *mine, MANIFEST}
    assert not (tmp_path / "figures" / "error.png").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (sim.run, "summary.json"),
        (sim.run, "scenario.yaml"),
        (sim.run, "record"),
        (sim.run, "report.html"),
        (sim.run, "figures/trajectories.png"),
        (sim.sweep, "results.csv"),
        (sim.sweep, "table.tex"),
    ],
)
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_in_the_way_is_named_before_the_run(tmp_path, command, name, overwrite):
    put(tmp_path / name, '{"format": 1, "command": "run"}')
    before = contents(tmp_path)
    with pytest.raises(sim.InputError, match=f"{name}: was not written by gnn-sim"):
        command(REPORTED | SWEEP, tmp_path, overwrite=overwrite, progress=never)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["scenario.yaml", "episodes.csv", "summary.json"])
def test_an_edited_file_in_the_way_is_named_before_the_run(tmp_path, name):
    sim.run(PLAIN, tmp_path)
    put(tmp_path / name, (tmp_path / name).read_text().replace("0", "1"))  # the size stays
    before = contents(tmp_path)
    with pytest.raises(sim.InputError, match=f"{name}: was changed after gnn-sim wrote it"):
        sim.run(PLAIN, tmp_path, overwrite=True, progress=never)
    assert contents(tmp_path) == before


def test_an_edited_file_that_is_not_in_the_way_becomes_the_users(tmp_path):
    sim.compare(PLAIN, tmp_path)
    put(tmp_path / "comparison.csv")
    assert not sim.run(PLAIN, tmp_path, overwrite=True).has("comparison")
    assert (tmp_path / "comparison.csv").read_text() == "mine"


def test_weights_that_a_sweeps_axis_reads_are_not_removed(tmp_path):
    scenario = sim.load(EXAMPLES / "own_world.yaml", {"train.iterations": 1, "engine": "local", "output.report": False})
    weights = sim.train(scenario, tmp_path).weights
    sweep = sim.load(scenario, {"sweep": {"controller": [{"kind": "gnn", "weights": str(weights)}]}})
    with pytest.raises(sim.InputError, match=r"reads .*weights\.safetensors"):
        sim.sweep(sweep, tmp_path, overwrite=True, progress=never)
    assert weights.exists()


def test_report_and_animate_keep_the_manifest_and_spare_edited_files(tmp_path):
    sim.run(PLAIN, tmp_path)
    for command in (sim.report, sim.animate, sim.report):
        command(tmp_path)
    assert read_manifest(tmp_path) == {name: stamp for name, stamp in manifest_of(tmp_path).items() if name != MANIFEST}
    for command, name in ((sim.report, "figures/cost.png"), (sim.animate, "animation.gif")):
        put(tmp_path / name)
        with pytest.raises(sim.InputError, match=f"{name}: was changed"):
            command(tmp_path, overwrite=True)
    sim.run(PLAIN, tmp_path, overwrite=True)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["cost.png"]
    assert (tmp_path / "animation.gif").read_text() == "mine"
    assert not (tmp_path / "report.html").exists()


def test_a_file_that_comes_during_the_run_costs_neither_itself_nor_the_run(tmp_path):
    with pytest.raises(sim.RunError, match=r"steps\.csv.*unpublished-1"):
        sim.run(PLAIN, tmp_path, progress=lambda task, done: put(tmp_path / "steps.csv"))
    assert (tmp_path / "steps.csv").read_text() == "mine"
    assert len(sim.open_run(tmp_path / "unpublished-1").steps) == 4


def test_a_report_that_fails_leaves_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("sim.reports.page.plots", lambda result: 1 / 0)
    with pytest.raises(sim.RunError, match="the results are saved"):
        sim.run(REPORTED, tmp_path)
    assert len(sim.open_run(tmp_path).steps) == 4


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    put(tmp_path / "data" / "outside.txt")
    out, stamp = tmp_path / "run", manifest_of(tmp_path / "data")["outside.txt"]
    sim.run(PLAIN, out)
    (out / "link").symlink_to(tmp_path / "data")
    names = ["../data/outside.txt", "link/outside.txt", str(tmp_path / "data" / "outside.txt")]
    put(out / MANIFEST, json.dumps({"files": read_manifest(out) | dict.fromkeys(names, stamp)}))
    sim.run(PLAIN, out, overwrite=True)
    assert (tmp_path / "data" / "outside.txt").exists()


@pytest.mark.parametrize(
    ("command", "name", "changes"),
    [
        *(("compare", world, {"world.steps": 3}) for world in ("flocking", "sensor", "grid", "traffic")),
        ("stability", "signal", {"output.messages": True}),
        ("stability", "equivariance", {}),
        ("train", EXAMPLES / "own_world.yaml", {"train.iterations": 1}),
    ],
)
def test_a_command_announces_every_file_that_it_writes(tmp_path, monkeypatch, command, name, changes):
    scenario, announced = sim.load(name, {"engine": "local", "episodes": 1} | changes), []
    monkeypatch.setattr(folders, "_require_free", lambda destination, writes, *_: announced.extend(writes))
    getattr(sim, command)(scenario, tmp_path)
    assert set(report_files(command, scenario, tmp_path)) < set(announced)
    assert [name for name in read_manifest(tmp_path) if not any(fnmatch.fnmatch(name, p) for p in announced)] == []


def test_overwrite_and_resume_exclude_each_other(command):
    status, printed = command("run", "flocking", "--overwrite", "--resume", "--out", "out")
    assert (status, "give one of them" in printed, Path("out").exists()) == (2, True, False)
