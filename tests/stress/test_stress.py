"""The command `stress`, against ordinary runs and answers that are known."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import sim
from sim.trials.trial import TrialExecutor
from tests.support import dense_network, flock_scenario, random_layers, signal_scenario, write_signal

LOSS = [{"kind": "loss", "p": 0.3}]


def flock(stress, links=LOSS, episodes=30):
    return flock_scenario("consensus", links, nodes=10, steps=40, episodes=episodes, stress=stress)


@pytest.fixture
def constant(tmp_path):
    """Gives a scenario whose output is tap 0 times a signal of ones, so that `output_rms` is the size of that tap."""

    def scenario(**stress):
        signal = write_signal(tmp_path / "ones.csv", np.ones((3, 1)))
        return signal_scenario(np.ones((3, 3)), [{"taps": [[[1]]], "bias": [0]}], signal=signal) | {"stress": stress}

    return scenario


def test_the_share_that_passes_has_its_exact_lower_limit():
    require = {"cost": {"at_most": 50}, "min_distance": {"at_least": 0.4}}
    passed = sim.stress(flock({"require": require})).summary["stress"]["passed"]
    episodes = sim.run(flock(None)).episodes
    count = int(((episodes["cost"] <= 50) & (episodes["min_distance"] >= 0.4)).sum())
    assert 0 < count < (episodes["cost"] <= 50).sum() < 30
    assert passed["share"] == count / 30
    assert passed["at_least"] == pytest.approx(stats.binomtest(count, 30, alternative="greater").proportion_ci().low)


@pytest.mark.parametrize(
    ("limits", "between", "outcome", "side"),
    [
        ({"at_most": 3.3}, [0, 10], "breaks", "above"),
        ({"at_least": 3.3}, [0.01, 100], "breaks", "below"),
        ({"at_most": 11}, [0, 10], "holds", None),
        ({"at_least": 11}, [0, 10], "fails", None),
    ],
)
def test_a_known_breakdown_is_found(constant, limits, between, outcome, side):
    breakdown = {"key": "controller.layers.0.taps.0.0.0", "between": between}
    found = sim.stress(constant(require={"output_rms": limits}, breakdown=breakdown)).summary["stress"]["breakdown"]
    assert (found["outcome"], found["side"], found["sure"]) == (outcome, side, True)
    if outcome == "breaks":
        low, high = found["interval"]
        assert low <= 3.3 <= high < 1.08 * low and low < found["value"] < high
    else:
        assert found["value"] is found["interval"] is None


def test_a_requirement_that_is_never_met_is_answered_with_the_best_share():
    breakdown = {"key": "links.0.p", "between": [0, 1], "episodes": 30}
    result = sim.stress(flock({"require": {"cost": {"at_most": 50}}, "breakdown": breakdown}) | {"engine": "local"})
    best = result.table("stress/breakdown")["share"].max()
    assert 0 < best < 0.95
    assert result.answer.startswith("The requirement is not met")
    assert f"At best {100 * best:.3g}% pass, at message loss probability" in result.answer


def test_a_whole_number_breaks_at_its_first_bad_value(tmp_path):
    breakdown = {"key": "links.0.rounds", "between": [0, 20], "level": 0.5, "episodes": 40}
    scenario = flock({"require": {"cost": {"at_most": 70}}, "breakdown": breakdown}, [{"kind": "delay"}], 40)
    result = sim.stress(scenario, tmp_path)
    found = result.summary["stress"]["breakdown"]

    def share(rounds):
        return (sim.run(sim.load(scenario, {"links.0.rounds": rounds})).episodes["cost"] <= 70).mean()

    assert share(found["value"] - 1) >= 0.5 > share(found["value"])
    assert found["interval"][0] < found["value"] <= found["interval"][1]
    assert (tmp_path / "figures" / "breakdown.png").exists()


def test_the_worst_links_are_the_true_ones_and_lie_below_the_certificate(random, tmp_path):
    adjacency = nx.to_numpy_array(nx.gnm_random_graph(10, 18, seed=1))
    layers, x = random_layers(random, (1, 3, 1), size=0.3), random.normal(size=(10, 1))
    scenario = signal_scenario(adjacency, layers, signal=write_signal(tmp_path / "x.csv", x))
    result = sim.stress(scenario | {"stress": {"worst": {"links": 3, "runs": 200, "episodes": 1}}}, tmp_path / "out")
    found = result.summary["stress"]["worst"]

    def change(links):
        left = adjacency.copy()
        for first, second in links:
            left[int(first), int(second)] = left[int(second), int(first)] = 0
        return np.linalg.norm(dense_network(layers, x, [left] * 3) - dense_network(layers, x, [adjacency] * 3))

    worst = max(map(change, combinations(np.argwhere(np.triu(adjacency)), 3)))
    assert 0 < found["random"] < 0.95 * worst < found["value"] <= worst + 1e-9 <= found["certified"]
    assert found["value"] == pytest.approx(change(found["links"]))
    repeated = sim.compare(result.folder / "worst.yaml").summary["comparison"]
    assert repeated["deviation"] == pytest.approx(found["value"])
    assert (result.folder / "figures" / "worst.png").exists()


@pytest.mark.parametrize(("parts", "metric", "sign"), [("links", "cost", 1), ("nodes", "min_distance", -1)])
def test_where_nodes_move_they_are_chosen_on_some_episodes_and_scored_on_others(parts, metric, sign, monkeypatch):
    seen = []
    metrics = TrialExecutor.metrics
    monkeypatch.setattr(TrialExecutor, "metrics", lambda *given: seen.append(given[1]) or metrics(*given))
    result = sim.stress(flock({"worst": {parts: 2, "metric": metric, "runs": 50, "episodes": 3}}, episodes=5))
    found = result.summary["stress"]
    assert {trial.episodes for trial in seen if trial.changes} == {range(5), range(5, 8)}
    assert sum(trial.episodes == range(5) for trial in seen) <= 22 < found["runs"] <= 74
    worst = found["worst"]
    assert len(worst[parts]) == 2 and worst["certified"] is None
    assert sim.run(result.folder / "worst.yaml").metrics[metric] == pytest.approx(worst["value"])
    assert worst["harm"] == pytest.approx(sign * (worst["value"] - result.metrics[metric]))


def test_it_says_what_it_needs_resumes_and_gives_the_same_on_ray(tmp_path, monkeypatch):
    stress = {"require": {"cost": {"at_most": 60}}, "breakdown": {"key": "links.0.p", "between": [0, 1], "episodes": 8}}
    scenario = flock(stress | {"worst": {"nodes": 2, "episodes": 2}}, episodes=4) | {"output": {"report": False}}
    tasks = []

    def progress(task, done):
        tasks.append(task)
        if len(tasks) == 41:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sim.stress(scenario, tmp_path, progress=progress)
    assert tasks[0].startswith("at most 90 runs")
    whole = sim.stress(scenario | {"engine": {"actors": 2}}).summary["stress"]
    ran = []
    metrics = TrialExecutor.metrics
    monkeypatch.setattr(TrialExecutor, "metrics", lambda *given: ran.append(given[1]) or metrics(*given))
    assert sim.stress(scenario, tmp_path).summary["stress"] == whole
    assert len(ran) == whole["runs"] - 40 + 2  # two are for timing


def test_a_run_that_diverges_counts_as_failing(constant):
    breakdown = {"key": "controller.layers.0.taps.0.0.0", "between": [1, 1e60]}
    scenario = constant(require={"input_rms": {"at_most": 2}}, breakdown=breakdown) | {"dtype": "float32"}
    found = sim.stress(scenario).summary["stress"]
    assert 1e38 < found["breakdown"]["value"] < 1e39
    assert found["failed"] > 0 and "finite" in found["first_failure"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("stress.require={cots: {at_most: 5}}", "stress.require.cots: there is no metric 'cots'; did you mean 'cost'?"),
        ("stress.require={cost: {}}", "give 'at_most', 'at_least' or both"),
        ("stress.require={}", "stress.require: missing"),
        ("stress.worst={links: 16}", "16 links cannot fail, since there are only 15 in range"),
        ("stress.worst={nodes: 7}", "7 nodes cannot fail, since there are only 6"),
        ("stress.worst.metric=speed", "there is no metric 'speed'"),
        ("stress.breakdown.key=links.0.q", "links.0.q: unknown key"),
        ("stress.breakdown.key=description", "'description' is no number"),
        ("stress.breakdown.between=[0, 2]", "links.0.p: should be less than or equal to 1"),
        ("stress=null", "stress: missing"),
    ],
)
def test_a_bad_question_is_refused(command, setting, cause):
    status, printed = command(
        "stress", "flocking", "--set", "world={kind: flocking, nodes: 6, radius: 50}", "--set", setting
    )
    assert status == 2 and cause in printed, printed


@pytest.mark.parametrize("which", [{"links": 2}, {"relative": 0.05}])
def test_stability_gives_a_certificate_beside_the_worst_that_it_found(which):
    found = sim.stability(sim.load("certified", {"stability.any": which, "episodes": 2})).summary["stability"]
    assert 0 < found["found"] <= found["certified"] < 4 * found["found"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"controller.shift": "mean", "stability.any": {"links": 1}}, "weigh more"),
        ({"world": {"kind": "flocking", "nodes": 4, "steps": 5}, "controller": "gnn"}, "recurrent"),
        (
            {
                "world": {"kind": "flocking", "nodes": 4, "steps": 5},
                "controller": "gnn",
                "stability.any": {"relative": 0.1},
            },
            "recurrent",
        ),
    ],
)
def test_with_no_certificate_it_says_why_and_still_searches(changes, reason):
    found = sim.stability(sim.load("certified", changes | {"episodes": 1})).summary["stability"]
    assert found["certified"] is None and reason in found["reasons"]["certified"]
    assert found["found"] > 0


def test_the_penalty_halves_the_certificate_at_little_cost():
    def trained(changes):
        result = sim.train(sim.load("certified", changes | {"episodes": 100}))
        asked = {"controller": {"kind": "gnn", "weights": result.weights}, "episodes": 1}
        return result.metrics["cost"], sim.stability(sim.load("certified", asked)).summary["stability"]["certified"]

    (cost, certificate), (plain_cost, plain_certificate) = trained({}), trained({"train.certificate": None})
    assert certificate < plain_certificate / 2 and cost < 1.05 * plain_cost
    with pytest.raises(sim.InputError, match=r"certificate: there is none to lower: .*recurrent"):
        sim.check(sim.load("flocking", {"train.certificate": {"links": 1, "weight": 1}}))
