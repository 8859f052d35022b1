import csv
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sim
from sim.runs import running
from tests.support import flock_scenario, random_graph, random_layers, signal_scenario, write_signal

LINKS = [{"kind": "loss", "p": 0.7}, {"kind": "delay", "rounds": 2}]
NO_REPORT = {"output": {"report": False}}


def test_a_comparison_writes_a_whole_folder_that_repeats_the_run(tmp_path):
    output = {"messages": True, "components": True}
    result = sim.compare(flock_scenario("gnn", LINKS, episodes=3, output=output), tmp_path / "run")
    summary, log = json.loads((tmp_path / "run" / "summary.json").read_text()), result.messages
    assert (summary["format"], summary["rounds"], summary["global_information"]) == (1, 30, [])
    assert list(result.episodes.columns) == ["cost", "final_cost", "min_distance", "close_call"]
    assert summary["metrics"] == pytest.approx(result.episodes.mean().to_dict())
    assert result.steps["cost"].sum() == pytest.approx(summary["metrics"]["cost"])

    counts = summary["messages"]
    assert log["fate"].value_counts().to_dict() == {fate: counts[fate] for fate in ("delivered", "lost", "in_flight")}
    assert list(log.groupby("step").size()) == list(result.steps["sent"])
    assert summary["graph"] == {"nodes": 12, "links": len(log.query("episode == 0 and step == 0")) / 2}
    for step in (0, 17, 29):
        graphs = [nx.empty_graph(result.labels) for _ in range(3)]
        for message in log.query(f"step == {step} and fate == 'delivered'").itertuples():
            graphs[message.episode].add_edge(message.sender, message.receiver)
        assert result.steps["components"][step] == pytest.approx(
            np.mean(list(map(nx.number_connected_components, graphs)))
        )

    costs = summary["comparison"]["cost"]
    assert summary["comparison"]["max_abs_error"] < 1e-9
    assert costs["central"] == pytest.approx(costs["distributed"], abs=1e-9)
    assert costs["central_perfect"] == pytest.approx(sim.run(flock_scenario(episodes=3)).metrics["cost"])
    assert costs["expert"] == pytest.approx(sim.run(flock_scenario("expert", episodes=3)).metrics["cost"])

    page = (result.folder / "report.html").read_text()
    figures = {path.stem for path in (result.folder / "figures").iterdir()}
    assert figures == {"trajectories", "cost", "error", "messages", "components"}
    assert page.count("src=") == page.count('src="data:image/png') == len(figures)
    pd.testing.assert_frame_equal(sim.run(result.folder / "scenario.yaml").episodes, result.episodes)


def test_a_comparison_sees_a_message_layer_that_is_wrong(random, monkeypatch):
    from sim.simulator.inbox import BlockInbox

    shift = BlockInbox.shift
    monkeypatch.setattr(BlockInbox, "shift", lambda inbox, field: shift(inbox, field) + 1e-6)
    scenario = signal_scenario(random_graph(random), [{"taps": [0, 1]}])
    assert sim.compare(scenario).summary["comparison"]["max_abs_error"] == pytest.approx(1e-6)


def test_the_deviation_is_the_distance_from_the_outputs_on_perfect_links(random):
    scenario = signal_scenario(random_graph(random), random_layers(random), LINKS[:1])
    lossy, perfect = sim.compare(scenario), sim.run(scenario | {"links": []})
    assert lossy.summary["comparison"]["deviation"] == pytest.approx(np.linalg.norm(lossy.outputs - perfect.outputs))


def test_a_graph_from_python_is_saved_with_the_run(random, tmp_path):
    graph = random_graph(random)
    scenario = signal_scenario(graph, random_layers(random), [{"kind": "swap", "graph": graph / 2}]) | NO_REPORT
    first = sim.run(scenario, tmp_path / "run").outputs
    (tmp_path / "run").rename(tmp_path / "moved")
    pd.testing.assert_frame_equal(sim.run(tmp_path / "moved" / "scenario.yaml").outputs, first)


def test_outputs_have_full_precision(random, tmp_path):
    x = random.normal(size=(7, 1)) * 10.0 ** random.integers(-20, 20, (7, 1))
    result = sim.run(signal_scenario(random_graph(random), [{"taps": [1]}], signal=write_signal(tmp_path / "x.csv", x)))
    np.testing.assert_array_equal(result.outputs, x)


def test_labels_stay_text(tmp_path):
    labels = ["NA", "007", "7", "-1", "=1+1", "'=x", "<script>alert(1)</script>", "$\\oops$", "Zürich, 東京"]
    links = [{"kind": "crash", "nodes": [labels[6]]}]
    scenario = signal_scenario(nx.path_graph(labels), [{"taps": [1, 1]}], links) | {"output": {"messages": True}}
    result = sim.run(scenario, tmp_path / "run")
    assert list(result.outputs.index) == result.labels == labels
    assert set(result.messages["receiver"]) == set(labels)
    with (result.folder / "outputs.csv").open(encoding="utf-8") as file:
        assert [row[0] for row in csv.reader(file)][1:7] == ["NA", "007", "7", "-1", "'=1+1", "''=x"]
    page = (result.folder / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize("compare", [sim.run, sim.compare])
def test_the_record_keeps_what_was_asked_for(compare):
    record = {"episodes": [1, 2], "nodes": [3, 5], "every": 4, "from": 2, "until": 11}
    result = compare(flock_scenario(episodes=4, output={"record": record}))
    states, fates = result.record("states"), result.record("fates")
    assert len(states["state"]) == 2 * 2 * 3
    for table, node in ((states, "node"), (fates, "receiver")):
        assert [set(table[name]) for name in ("episode", node, "step")] == [{1, 2}, {3, 5}, {2, 6, 10}]
    assert compare(flock_scenario(output={"record": False})).record("states") == {}


def test_the_default_record_stays_small():
    result = sim.run(flock_scenario("local", nodes=2000, steps=100))
    assert len(result.record("states")["step"]) == 20_000


def test_nothing_is_overwritten_unasked(tmp_path):
    scenario = flock_scenario(**NO_REPORT)
    first = sim.compare(scenario, tmp_path).summary
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(sim.InputError, match="already holds a run"):
        sim.run(scenario, tmp_path)
    assert sim.open_run(tmp_path).summary == first
    assert sim.run(scenario, tmp_path, overwrite=True).summary["command"] == "run"
    assert not (tmp_path / "comparison.csv").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (tmp_path / "summary.json").unlink()
    with pytest.raises(sim.InputError, match="already holds a run"):
        sim.run(scenario, tmp_path)


def test_a_run_does_not_replace_its_own_inputs(random, tmp_path):
    sim.run(signal_scenario(random_graph(random), [{"taps": [1]}]) | NO_REPORT, tmp_path)
    with pytest.raises(sim.InputError, match="which its results would replace"):
        sim.run(tmp_path / "scenario.yaml", tmp_path, overwrite=True)


def test_a_failed_run_leaves_the_one_before(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    first = sim.run(flock_scenario(**NO_REPORT), tmp_path).summary
    before = set(tmp_path.iterdir())
    monkeypatch.setattr(running, "write_scenario", full_disk)
    with pytest.raises(sim.RunError, match="No space left"):
        sim.run(flock_scenario(seed=1), tmp_path, overwrite=True)
    assert set(tmp_path.iterdir()) == before
    assert sim.open_run(tmp_path).summary == first


def test_a_temporary_folder_goes_with_its_result():
    result = sim.run(flock_scenario())
    folder = result.folder
    assert folder.exists()
    del result
    assert not folder.exists()
