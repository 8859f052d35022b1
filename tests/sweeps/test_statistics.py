"""Intervals that hold the truth as often as they say, and tables that compare what should be compared."""

import numpy as np
import pytest
from scipy import stats

import sim
from sim import intervals
from tests.support import EXAMPLES, flock_scenario
from tests.sweeps.test_sweep import swept

REPEATS = 500


def coverage(truth, estimates):
    return np.mean([one.low <= truth <= one.high for one in estimates])


@pytest.mark.parametrize("episodes", [5, 20, 100])
def test_each_kind_of_interval_covers_the_truth(random, episodes):
    def drawn(draw, *arguments):
        return draw(*arguments, size=(REPEATS, episodes))

    coins = drawn(random.random)
    robots = drawn(random.binomial, 64, drawn(random.beta, 30, 0.6)) / 64
    shared = drawn(random.normal, 0, 3)
    longer = np.hstack([shared + drawn(random.normal, 1, 1), drawn(random.normal, 1, 10**0.5)])
    cases = [
        (2, map(intervals.of_mean, drawn(random.normal, 2, 1))),
        (3, map(intervals.of_metric, drawn(random.gamma, 0.75, 4))),
        (0.04, map(intervals.of_share, coins < 0.04)),
        (30 / 30.6, map(intervals.of_share, robots)),
        (0.05, map(intervals.of_share_difference, (coins < 0.15) * 1.0 - ((coins > 0.02) & (coins < 0.12)))),
        (1, (intervals.of_overlapping_difference(*pair, episodes) for pair in zip(longer, shared, strict=True))),
    ]
    assert min(coverage(*case) for case in cases) >= 0.93


def test_a_share_has_its_exact_interval_also_with_no_event():
    result = sim.sweep(swept({"controller": ["gnn"], "world.nodes": [2, 40]}, episodes=20))
    events = (20 * result.paired["close_call"]).round().astype(int)
    assert events[0] == 0
    for count, row in zip(events, result.paired.itertuples(), strict=True):
        assert (row.close_call_low, row.close_call_high) == pytest.approx(stats.binomtest(count, 20).proportion_ci())


def test_the_best_is_marked_with_its_lead_and_any_series_can_be_the_baseline(tmp_path):
    axes = {"controller": ["expert", "local", "consensus", "gnn"], "links.0.p": [0, 0.8]}
    result = sim.sweep(swept(axes, episodes=6, output={"against": {"controller": "local"}}), tmp_path)
    costs = result.results[result.results["links.0.p"] == "0.8"].pivot(
        index="episode", columns="controller", values="cost"
    )
    best, second, _ = costs.drop(columns="expert").mean().sort_values().index
    table = result.paired[result.paired["links.0.p"] == "0.8"].set_index("controller")
    assert table["best"].to_dict() == {name: name == best for name in axes["controller"]}
    lead = table.loc[best]
    assert lead["next"] == second
    assert (lead["lead_low"], lead["lead_high"]) == pytest.approx(
        stats.ttest_rel(costs[second], costs[best]).confidence_interval()
    )
    assert f" over {second} |" in (tmp_path / "table.md").read_text()
    assert table.loc["gnn", "cost_difference"] == pytest.approx((costs["gnn"] - costs["local"]).mean())
    other = result.paired_against({"controller": "consensus"})
    assert other["cost_difference"].iloc[-1] == pytest.approx((costs["gnn"] - costs["consensus"]).mean())


def test_a_third_key_makes_panels():
    axes = {"world.nodes": [4, 6], "controller": ["local", "consensus"], "links.0.p": [0, 0.3, 0.6]}
    panels = sim.sweep(swept(axes, episodes=2)).figures()["cost"].axes
    assert [(axes.get_title(), len(axes.lines)) for axes in panels] == [
        (f"number of robots = {nodes}", 2) for nodes in (4, 6)
    ]
    layout = {"across": "world.nodes", "panels": ["controller"]}
    panels = sim.sweep(swept(axes, episodes=2, output=layout)).figures()["cost"].axes
    assert [(axes.get_title(), axes.get_xlabel(), len(axes.lines)) for axes in panels] == [
        (name, "number of robots", 3) for name in axes["controller"]
    ]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"output": {"against": {"controller": "lokal"}}}, "did you mean 'local'"),
        ({"output": {"panels": ["links.0.q"]}}, "did you mean 'links.0.p'"),
        ({"tune": {"per": ["sed"]}}, "tune.per: 'sed' is not swept"),
    ],
)
def test_a_layout_of_keys_that_are_not_swept_is_refused(keys, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.sweep(swept(**keys))


@pytest.mark.parametrize("name", [EXAMPLES / "own_world.yaml", "certified"])
def test_a_sweep_trains_once_for_each_seed_and_tests_at_every_loss(name):
    changes = {"train.per": ["seed"], "train.iterations": 3, "links": [{"kind": "loss", "p": 0}], "episodes": 2}
    result = sim.sweep(
        sim.load(name, changes | {"engine": "local", "sweep": {"seed": [0, 1], "links.0.p": [0, 0.3, 0.6]}})
    )
    assert len(list(result.folder.glob("runs/*/weights.safetensors"))) == 2
    trained = sim.train(sim.load(name, changes | {"seed": 1}))
    alone = sim.run(sim.load(trained.folder / "scenario.yaml", {"links.0.p": 0.6})).episodes
    np.testing.assert_allclose(result.results["cost"][-2:], alone["cost"], rtol=1e-6)


def test_a_comparison_of_runs_shows_figures_that_agree_or_says_why_not(tmp_path):
    runs = [
        sim.run(flock_scenario("local", episodes=8)),
        sim.run(flock_scenario("gnn", episodes=4)),
        sim.run({"world": {"kind": "sensor", "nodes": 5, "steps": 30}}),
    ]
    sim.report(*runs, out=tmp_path)
    _, _, _, shorter, other, *_ = (tmp_path / "table.md").read_text().splitlines()
    difference = shorter.split("|")[-2].split()[0]
    digits = len(difference.partition(".")[2])
    assert float(difference) == round(runs[1].metrics["cost"] - runs[0].metrics["cost"], digits)
    assert other.endswith("| another world |")
    assert {"cost.png", "cost-sensor.png"} <= {path.name for path in (tmp_path / "figures").iterdir()}
