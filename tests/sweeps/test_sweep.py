import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import sim
from sim.sweeps import workers
from tests.support import EXAMPLES, flock_scenario, random_graph, signal_scenario, write_signal

AXES = {"controller": ["local", {"kind": "consensus", "gain": 20}], "links.0.p": [0, 0.5], "seed": [0, 1]}


def swept(axes=AXES, **keys):
    keys = {"episodes": 3, "engine": "local", "output": {"report": False}} | keys
    return flock_scenario("gnn", [{"kind": "loss", "p": 0.1}], **keys) | {"sweep": axes}


@pytest.fixture
def ran(monkeypatch):
    """The labels of the combinations that were really run."""
    labels, run_one = [], workers.run_one
    monkeypatch.setattr(workers, "run_one", lambda one, runs: labels.append(one.labels) or run_one(one, runs))
    return labels


def test_rows_equal_the_single_runs_and_differences_are_paired(tmp_path):
    result = sim.sweep(swept(output={"report": True}), tmp_path)
    rows = pd.read_csv(tmp_path / "results.csv")
    assert list(rows.columns[:5]) == ["controller", "links.0.p", "seed", "episode", "cost"]
    assert len(rows) == 8 * 3
    for (label, p, seed), group in rows.groupby(list(AXES)):
        controller = {"local": "local", "consensus(gain=20)": AXES["controller"][1]}[label]
        single = sim.run(flock_scenario(controller, [{"kind": "loss", "p": p}], episodes=3, seed=seed)).episodes
        np.testing.assert_allclose(group[single.columns], single, rtol=0, atol=1e-9)

    first, second = (
        group.groupby("seed")["cost"].mean()
        for _, group in rows[rows["links.0.p"] == 0.5].groupby("controller", sort=False)
    )
    low, high = stats.ttest_rel(second, first).confidence_interval()
    row = result.paired.iloc[3]
    assert [row["n"], row["cost"]] == pytest.approx([6, second.mean()])
    assert [row["cost_difference"], row["cost_difference_margin"]] == pytest.approx(
        [(low + high) / 2, (high - low) / 2]
    )

    assert {"cost.png", "cost.pdf", "close_call.pdf"} <= {path.name for path in (tmp_path / "figures").iterdir()}
    assert (tmp_path / "table.md").read_text().count("| consensus(gain=20) |") == 2
    assert r"final cost (m$^2$/s$^2$) $\downarrow$" in (tmp_path / "table.tex").read_text()
    assert [line.get_label() for line in result.figures()["cost"].axes[0].lines] == ["local", "consensus(gain=20)"]


@pytest.mark.parametrize(("seeds", "unit"), [([0], "episode"), ([0, 1, 2], "seed")])
def test_the_episodes_of_one_city_do_not_pass_for_many_cities(seeds, unit):
    scenario = {"world": {"kind": "traffic", "grid": {"rows": 2, "columns": 2}, "steps": 20}, "episodes": 8}
    sweep = {"seed": seeds, "controller": ["max_pressure"]}
    result = sim.sweep(scenario | {"engine": "local", "output": {"report": False}, "sweep": sweep})
    low, high = stats.ttest_1samp(result.results.groupby(unit)["cost"].mean(), 0).confidence_interval()
    assert result.paired["cost_low"].item() == pytest.approx(max(low, 0))
    assert result.paired["cost_high"].item() >= high * (1 - 1e-9)


def test_a_sweep_goes_on_after_an_interruption_and_repeats_nothing(tmp_path, ran):
    def progress(task, done):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sim.sweep(swept(), tmp_path, progress=progress)
    assert not (tmp_path / "results.csv").exists()
    resumed = sim.sweep(swept(), tmp_path)
    assert len(ran) == 8
    pd.testing.assert_frame_equal(resumed.results, sim.sweep(swept()).results)


def test_a_changed_scenario_or_input_is_never_mixed_with_old_results(tmp_path, random, ran):
    def sweep(x, values, **options):
        scenario = signal_scenario(np.ones((4, 4)), [{"taps": [1]}], signal=write_signal(tmp_path / "x.csv", x))
        scenario |= {"engine": "local", "output": {"report": False}, "sweep": {"controller.layers.0.taps.0": values}}
        return list(sim.sweep(scenario, tmp_path / "out", **options).results["output_rms"])

    assert sweep(np.ones((4, 1)), [1, 2]) == [1, 2]
    with pytest.raises(sim.InputError, match="already holds a run"):
        sweep(np.ones((4, 1)), [1, 2, 3])
    assert sweep(np.ones((4, 1)), [1, 2, 3], overwrite=True) == [1, 2, 3]
    assert len(ran) == 3
    assert sweep(np.full((4, 1), 2.0), [1, 2, 3], overwrite=True) == [2, 4, 6]


def test_a_mistake_in_any_combination_is_found_before_the_first_run(ran):
    with pytest.raises(sim.InputError, match=r"(?s)links\.0\.p: should be less.*combination links\.0\.p=2"):
        sim.sweep(swept({"links.0.p": [0, 2]}))
    assert not ran


def test_whole_link_stacks_by_name_and_hostile_labels(tmp_path):
    stacks = {"=perfect": [], "<b>$late_%": [{"kind": "delay", "rounds": 3}]}
    result = sim.sweep(swept({"links": stacks}, output={"report": True}), tmp_path)
    assert list(result.paired["links"]) == list(stacks)
    assert result.paired["cost_difference"][1] > 10
    assert "\n'=perfect," in (tmp_path / "results.csv").read_text()
    assert "<b>" not in (tmp_path / "report.html").read_text() + (tmp_path / "table.md").read_text()
    assert r"\$late\_\%" in (tmp_path / "table.tex").read_text()


def test_each_outage_in_turn(random, tmp_path):
    graph, x = random_graph(random, symmetric=True), random.normal(size=(7, 1))
    scenario = signal_scenario(
        graph, [{"taps": [0, 1]}], [{"kind": "cut", "links": []}], write_signal(tmp_path / "x.csv", x)
    )
    table = sim.sweep(scenario | {"engine": "local", "sweep": {"links.0.links": "each-link"}}).paired
    expected = {f"{i} – {j}": graph[i, j] * np.hypot(*x[[i, j], 0]) for i, j in np.argwhere(np.triu(graph, 1))}
    assert dict(zip(table["links.0.links"], table["deviation"], strict=True)) == pytest.approx({"(none)": 0} | expected)


def test_each_combination_can_train_its_own_controller():
    changes = {
        "train.per_combination": True,
        "train.iterations": 4,
        "engine": "local",
        "sweep": {"links.0.p": [0, 0.6]},
    }
    result = sim.sweep(sim.load(EXAMPLES / "own_world.yaml", changes))
    runs = [sim.open_run(result.folder / "runs" / name) for name in result.results["run"].unique()]
    assert len({run.weights.read_bytes() for run in runs}) == 2
    assert sim.run(runs[1].folder / "scenario.yaml").metrics == runs[1].metrics


def test_on_ray_neither_an_error_nor_a_dead_or_stopped_actor_loses_the_other_runs(command, tmp_path):
    shutil.copy(EXAMPLES / "my_controller.py", tmp_path)
    (tmp_path / "bad.py").write_text(
        "import os, signal\nfrom sim.links.model import Fate\n\n"
        "class Raises(Fate):\n    def decide(self, post):\n        1 / 0\n\n"
        "class Dies(Fate):\n    def decide(self, post):\n        os._exit(1)\n\n"
        "class Stops(Fate):\n    def decide(self, post):\n        os.kill(os.getpid(), signal.SIGSTOP)\n"
    )
    (tmp_path / "s.yaml").write_text(
        "dtype: float64\nworld: {kind: flocking, steps: 20}\ncontroller: my_controller.py:Follow\n"
        "output: {report: no}\nengine: {timeout: 3}\n"
        "sweep: {links: [[bad.py:Dies], [bad.py:Stops], [bad.py:Raises], [], [{kind: loss, p: 0.5}]]}"
    )
    status, printed = command("sweep", "s.yaml", "--out", "out")
    assert status == 1
    assert "links=Dies: its process died" in printed
    assert "links=Stops: no progress in 3 s; the limit is engine.timeout" in printed
    assert "ZeroDivisionError" in printed
    rows = sim.open_run("out").results
    assert list(rows["links"]) == ["none", "loss(p=0.5)"]
    assert sim.load("out/scenario.yaml").sweep["links"][0] == [f"{tmp_path}/bad.py:Dies"]
    assert rows["cost"][0] == pytest.approx(sim.run("s.yaml").metrics["cost"], abs=1e-9)


def test_the_disk_that_an_outage_takes_does_not_grow_with_the_graph(tmp_path):
    def bytes_a_run(nodes):
        graph = sparse.coo_array(([1.0, 1.0], ([0, 1], [1, 0])), shape=(nodes, nodes)) + sparse.eye_array(nodes)
        scenario = signal_scenario(graph, [{"taps": [0, 1]}], [{"kind": "cut", "links": []}])
        result = sim.sweep(scenario | {"engine": "local", "sweep": {"links.0.links": "each-link"}})
        run = result.folder / "runs" / result.results["run"].iloc[-1]
        size = sum(path.stat().st_size for path in run.rglob("*") if path.is_file())
        assert sim.report(run).exists()
        return size

    assert bytes_a_run(10_000) < bytes_a_run(10) + 200
