"""A run that is interrupted, at any point, goes on to the undisturbed result."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import sim
from sim.engines.checkpoint import Checkpoint
from sim.engines.partition import owners
from sim.runs import execute
from sim.runs.folder import Destination, staged
from tests.links.test_stacks import EVERYTHING
from tests.support import EXAMPLES, flock_scenario, job_of, signal_scenario

OUTPUT = {"report": False, "messages": True, "components": True}


def interrupted_at(part):
    def progress(task, done):
        if task.endswith("engine") and done >= part:
            raise KeyboardInterrupt

    return progress


def assert_same_files(found, expected):
    names = [
        path.relative_to(expected.folder) for path in expected.folder.rglob("*") if path.suffix in (".csv", ".npz")
    ]
    assert names
    assert {path.name for path in found.folder.iterdir()} == {path.name for path in expected.folder.iterdir()}
    for name in names:
        assert (found.folder / name).read_bytes() == (expected.folder / name).read_bytes(), name
    assert found.summary | {"timing": None} == expected.summary | {"timing": None}


@pytest.mark.parametrize("controller", [{"kind": "gnn", "hold": 2}, {"kind": "consensus"}])
@pytest.mark.parametrize("part", [0.2, 0.7])
def test_within_an_episode(tmp_path, controller, part):
    scenario = flock_scenario(
        controller, EVERYTHING, episodes=2, dtype="float32", output=OUTPUT, engine={"checkpoint": 3}
    )
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, tmp_path, progress=interrupted_at(part))
    assert not (tmp_path / "summary.json").exists()
    seen = []
    resumed = sim.run(scenario, tmp_path, progress=lambda task, done: seen.append(done))
    assert seen[0] == pytest.approx(part, abs=0.11)
    assert_same_files(resumed, sim.run(scenario))


def test_files_that_grew_past_the_checkpoint_are_cut_back(tmp_path):
    scenario = sim.load(EXAMPLES / "own_world.yaml", {"world.steps": 350, "engine.checkpoint": 200, "output": OUTPUT})
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, tmp_path, progress=interrupted_at(0.8))
    assert_same_files(sim.run(scenario, tmp_path), sim.run(scenario))


@pytest.mark.parametrize(("command", "engine"), [(sim.compare, "local"), (sim.run, "central")])
def test_between_batches_of_episodes(tmp_path, monkeypatch, command, engine):
    monkeypatch.setattr(execute, "SAVE_SECONDS", 0)
    monkeypatch.setattr("sim.engines.job.BATCH_ROWS", 12)
    scenario = flock_scenario(
        "gnn", EVERYTHING[:4], steps=8, episodes=3, output=OUTPUT, engine={"kind": engine, "checkpoint": 4}
    )
    with pytest.raises(KeyboardInterrupt):
        command(scenario, tmp_path, progress=interrupted_at(0.45))
    assert_same_files(command(scenario, tmp_path), command(scenario))


def test_unfinished_work_is_neither_mixed_with_other_work_nor_dropped_unasked(tmp_path):
    scenario = flock_scenario(output=OUTPUT, engine={"checkpoint": 5})
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, tmp_path, progress=interrupted_at(0.5))
    for _ in range(2):
        with pytest.raises(sim.InputError, match="unfinished work from another scenario"):
            sim.run(scenario | {"seed": 1}, tmp_path)
    assert_same_files(sim.run(scenario | {"seed": 1}, tmp_path, overwrite=True), sim.run(scenario | {"seed": 1}))


@pytest.mark.parametrize(("overwrite", "first_done"), [(True, 0), (False, 0.5)])
def test_overwrite_starts_afresh_and_is_itself_resumed_without(tmp_path, overwrite, first_done):
    scenario, seen = flock_scenario(output=OUTPUT, engine={"checkpoint": 5}), []
    sim.run(scenario | {"seed": 1}, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, tmp_path, overwrite=True, progress=interrupted_at(0.49))
    assert sim.open_run(tmp_path).summary["seed"] == 1
    with pytest.raises(sim.InputError, match="unfinished work of another command"):
        sim.sweep(scenario | {"sweep": {"seed": [0]}}, tmp_path)
    result = sim.run(scenario, tmp_path, overwrite=overwrite, progress=lambda task, done: seen.append(done))
    assert seen[0] == pytest.approx(first_done)
    assert_same_files(result, sim.run(scenario))


def test_two_runs_cannot_share_a_folder(tmp_path):
    with staged(Destination(tmp_path), []), pytest.raises(sim.InputError, match="another run is writing there"):
        sim.run(flock_scenario(), tmp_path)


def test_blocks_follow_the_graph_and_the_robots():
    shuffled = [divmod(int(node), 40) for node in np.random.default_rng(0).permutation(1600)]
    matrix = nx.to_scipy_sparse_array(nx.grid_2d_graph(40, 40), shuffled).tocoo()
    owner = owners(replace(job_of(signal_scenario(matrix, [{"taps": [1]}])), blocks=4))
    assert list(np.bincount(owner)) == [400] * 4
    assert (owner[matrix.row] != owner[matrix.col]).sum() / 2 < 1.5 * 80  # two straight cuts sever 80 links

    line = np.column_stack([np.arange(12.0)[::-1], np.zeros((12, 3))])
    checkpoint = Checkpoint(tables={"world": {"node": np.arange(12), ".state": line}})
    assert list(owners(replace(job_of(flock_scenario()), blocks=3), checkpoint)) == [2] * 4 + [1] * 4 + [0] * 4


SMALL_SENSOR = {"episodes": 1, "world.steps": 20, "engine": "local", "output.messages": True}
SHORT_TRAINING = {"train.iterations": 2, "train.validation.episodes": 2}


def interrupt_report(task, done):
    if task == "report":
        raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["run", "compare", "train", "stability"])
def test_a_repeat_draws_an_interrupted_report_and_runs_nothing(tmp_path, monkeypatch, name):
    monkeypatch.setattr("sim.reports.page.plots", lambda result: [])
    changes = SMALL_SENSOR | SHORT_TRAINING
    scenario = sim.load("signal", {"engine": "local"}) if name == "stability" else sim.load("sensor", changes)
    action = getattr(sim, name)
    with pytest.raises(KeyboardInterrupt):
        action(scenario, tmp_path, progress=interrupt_report)
    published = {path: path.read_bytes() for path in tmp_path.glob("[a-z]*.*")}
    with pytest.raises(sim.InputError, match="already holds a run"):
        action(sim.load(scenario, {"seed": 7}), tmp_path)
    tasks = set()
    action(scenario, tmp_path, progress=lambda task, done: tasks.add(task))
    assert tasks == {"report"}
    assert (tmp_path / "report.html").exists()
    assert {path: path.read_bytes() for path in published} == published
    with pytest.raises(sim.InputError, match="already holds a run"):
        action(scenario, tmp_path)


@pytest.mark.parametrize("name", ["run", "sweep"])
def test_resume_finds_the_run_whose_report_was_interrupted(command, tmp_path, monkeypatch, name):
    arguments = [name, "flocking", "--engine=local", "--set=episodes=1", "--set=world.steps=3", "--set=sweep.seed=[0]"]
    monkeypatch.setattr("sim.reports.page.plots", lambda result: interrupt_report("report", 0))
    assert "repeat the command with --resume" in command(*arguments)[1]
    monkeypatch.setattr("sim.reports.page.plots", lambda result: [])
    assert command(*arguments, "--resume")[0] == 0
    assert list(tmp_path.glob("runs/*/report.html")) == [tmp_path / "runs" / "flocking-1" / "report.html"]


@pytest.mark.parametrize("first_output", [{}, {"output.record.every": 1, "engine.checkpoint": 2}])
def test_a_training_that_is_interrupted_in_its_test_run_gives_the_undisturbed_files(tmp_path, first_output):
    changes = SMALL_SENSOR | SHORT_TRAINING | {"output.report": False, "engine.checkpoint": 5}
    scenario = sim.load("sensor", changes)
    with pytest.raises(KeyboardInterrupt):
        sim.train(sim.load(scenario, first_output), tmp_path, progress=interrupted_at(0.7))
    resumed, undisturbed = sim.train(scenario, tmp_path), sim.train(scenario)
    for name in ("outputs.csv", "messages.csv"):
        assert (resumed.folder / name).read_bytes() == (undisturbed.folder / name).read_bytes()
    np.testing.assert_equal(resumed.record("states"), undisturbed.record("states"))


@pytest.mark.parametrize(
    ("graph", "blocks", "most_crossings"),
    [
        (nx.empty_graph(9), 4, 0),
        (nx.disjoint_union_all([nx.cycle_graph(10)] * 3), 2, 2),
        (nx.connected_caveman_graph(6, 10), 3, 3),
        (nx.star_graph(4), 4, 4),
    ],
)
def test_blocks_are_equal_and_keep_components_and_communities_together(graph, blocks, most_crossings):
    matrix = nx.to_scipy_sparse_array(graph, np.random.default_rng(0).permutation(len(graph)).tolist()).tocoo()
    owner = owners(replace(job_of(signal_scenario(matrix, [{"taps": [1]}])), blocks=blocks))
    assert np.ptp(np.bincount(owner, minlength=blocks)) <= 1
    assert (owner[matrix.row] != owner[matrix.col]).sum() / 2 <= most_crossings
