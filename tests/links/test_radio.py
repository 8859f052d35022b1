"""`radio`, `contention` and `clock` against their formulas, and a GNN that speaks only with news."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, stats

import sim
from agents.program import Program
from sim.exports import packets
from sim.links import radio
from sim.scenario.build import build, build_world
from tests.links.test_models import NODES, OFF_DIAGONAL, STEPS, clocks, line
from tests.support import SHARED, flock_scenario, needs_shared, on_engine, signal_scenario, watched

APART = abs(np.subtract.outer(np.arange(NODES), np.arange(NODES)))
STEADY = {"kind": "radio", "power": 5, "loss_at_1m": 70, "exponent": 2.5, "shadowing": 0, "fading": "none"}
MEAN_STRENGTH = 5 - 70 - 25 * np.log10(APART.clip(min=1))


class Listener(Program):
    """Acts with the strength at which it heard each node, or 0. Only the `speakers` send, `width` numbers each."""

    def __init__(self, nodes=NODES, speakers=None, width=1):
        super().__init__()
        self.nodes = nodes
        self.speakers = torch.tensor(range(nodes) if speakers is None else speakers)
        self.width = width

    def message(self, readings, memory):
        return {"anything": torch.zeros(len(readings["node"]), self.width)}

    def sends(self, readings, memory):
        return torch.isin(readings["node"][:, 0], self.speakers)

    def update(self, readings, memory, inbox):
        return memory, inbox.sum(lambda heard: heard.strength * (heard.sender[:, None] == torch.arange(self.nodes)))


def listened(*links, graph=None, steps=STEPS, episodes=1, **listener):
    """Gives the strengths heard, and whether each message was delivered, each [steps · episodes, receiver, sender]."""
    scenario = sim.load(
        signal_scenario(line() if graph is None else graph, [{"taps": [1]}], links), {"episodes": episodes}
    )
    world = build_world(scenario)
    world.steps = steps
    states, fates = on_engine(watched(build(scenario, world, Listener(world.nodes, **listener))), "local")
    delivered = np.zeros((steps, episodes, world.nodes, world.nodes), bool)
    delivered[fates["step"], fates["episode"], fates["receiver"], fates["sender"]] = fates["fate"] == 0
    return states["action"].reshape(-1, world.nodes, world.nodes), delivered.reshape(-1, world.nodes, world.nodes)


def test_path_loss_and_sensitivity():
    strengths, delivered = listened(STEADY | {"sensitivity": -85}, steps=2)
    is_heard = OFF_DIAGONAL & (MEAN_STRENGTH >= -85)
    assert 0 < is_heard.sum() < OFF_DIAGONAL.sum()
    np.testing.assert_array_equal(delivered[1], is_heard)
    np.testing.assert_allclose(strengths[1], MEAN_STRENGTH * is_heard, atol=1e-9)


def test_rayleigh_fading():
    _, delivered = listened(STEADY | {"fading": "rayleigh", "sensitivity": -85}, steps=1500)
    for distance in (1, 3, 6, 9):
        expected = np.exp(-(10 ** ((-85 - MEAN_STRENGTH[0, distance]) / 10)))
        assert delivered[:, distance == APART].mean() == pytest.approx(expected, abs=0.02)


def test_shadowing_is_normal_mutual_and_lasts():
    strengths, _ = listened(STEADY | {"shadowing": 4, "sensitivity": -200}, steps=2, episodes=60)
    first, second = strengths.reshape(2, -1, NODES, NODES) - MEAN_STRENGTH
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, first.transpose(0, 2, 1), atol=1e-9)
    assert stats.kstest(first[:, np.triu(OFF_DIAGONAL)].ravel() / 4, "norm").pvalue > 0.01


def test_shadowing_changes_once_the_ends_have_moved():
    def changes(coherence):
        model = {"kind": "radio", "exponent": 0, "fading": "none", "coherence": coherence}
        simulator = sim.Simulator(flock_scenario("local", [model], nodes=2, steps=200), {"world.radius": 100})
        state, heard = simulator.reset(), []
        for _ in range(200):
            state, log = simulator.step(state)
            heard.append(float(log.inbox(0)["strength"][0]))
        return np.count_nonzero(np.diff(heard))

    assert changes(1000) == 0 < changes(1) < 30 < 150 < changes(0.05)


def test_a_graph_s_unit_counts(tmp_path):
    (tmp_path / "km.csv").write_text("station,x (km),y (km)\na,0,0\nb,0.1,0\n")
    strengths, _ = listened(
        STEADY | {"sensitivity": -200}, graph={"file": tmp_path / "km.csv", "neighbours": 1}, steps=1
    )
    assert strengths[0, 0, 1] == pytest.approx(5 - 70 - 25 * 2)


def test_a_late_message_keeps_its_strength_and_without_a_radio_it_is_zero():
    strengths, _ = listened({"kind": "delay", "rounds": 2}, STEADY | {"sensitivity": -200, "until": 1}, steps=6)
    np.testing.assert_allclose(strengths[2], MEAN_STRENGTH * OFF_DIAGONAL, atol=1e-9)
    assert not strengths[3].any()
    assert not listened(steps=1)[0].any()


@needs_shared
def test_the_radio_can_follow_the_grenoble_trace():
    """Fits the sensitivity and the shadowing to the measured deliveries, and sends at each bin's mean strength."""
    with gzip.open(SHARED / "data" / "links" / "grenoble.k7.gz", "rt") as file:
        rows = pd.read_csv(file, skiprows=1)
    bins = rows.groupby(pd.cut(rows["mean_rssi"], [-93, -90, -87, -84, -81], right=False), observed=True)
    measured = bins[["mean_rssi", "pdr"]].mean()
    np.testing.assert_allclose(measured["pdr"], [0.01, 0.26, 0.86, 0.91], atol=0.01)

    def delivered(strength, sensitivity, shadowing, lost_anyway):
        return stats.norm.cdf(strength, sensitivity, shadowing) * (1 - lost_anyway)

    (sensitivity, shadowing, p), _ = optimize.curve_fit(delivered, *measured.to_numpy().T, [-88, 2, 0.1])
    assert (sensitivity, shadowing, p) == pytest.approx((-87.5, 0.9, 0.09), abs=0.1)
    for strength, delivery in measured.to_numpy():
        model = STEADY | {"power": strength, "loss_at_1m": 0, "exponent": 0, "sensitivity": -87.5, "shadowing": 0.9}
        for more, error in (([], 0.1), ([{"kind": "loss", "p": 0.09}], 0.03)):
            found = listened(model, *more, steps=1, episodes=60)[1][:, OFF_DIAGONAL].mean()
            assert found == pytest.approx(delivery, abs=error)


@pytest.mark.parametrize("slots", [1, 5, 20])
def test_contention_among_all(slots):
    _, delivered = listened({"kind": "contention", "slots": slots})
    assert delivered[:, OFF_DIAGONAL].mean() == pytest.approx((1 - 1 / slots) ** (NODES - 1), abs=0.02)


def test_only_those_that_send_and_are_in_range_contend():
    _, delivered = listened({"kind": "contention", "slots": 4}, speakers=[0, 1, 2], steps=1500)
    assert delivered[:, 3:, :3].mean() == pytest.approx(0.75**2, abs=0.03)
    _, delivered = listened({"kind": "contention", "slots": 4}, graph=nx.path_graph(3), steps=2000)
    assert delivered[:, [0, 2], 1].mean() == pytest.approx(0.75, abs=0.03)
    assert delivered[:, 1, [0, 2]].mean() == pytest.approx(0.75**2, abs=0.03)  # the two ends cannot hear each other


@pytest.mark.parametrize(("width", "more", "slots"), [(10, [], 10), (60, [], 2), (60, [{"bits": 2, "limit": 1}], 20)])
def test_the_slots_follow_from_the_bitrate_and_the_packet(width, more, slots):
    quantized = [{"kind": "quantize", **keys} for keys in more]
    by_rate, by_count = (
        listened({"kind": "contention", **keys}, *quantized, width=width, steps=20)[1]
        for keys in ({"bitrate": 4000}, {"slots": slots})
    )
    np.testing.assert_array_equal(by_rate, by_count)
    assert radio.HEADER_BYTES == packets.HEADER_BYTES


def test_a_packet_that_outlasts_its_round_is_refused():
    with pytest.raises(sim.RunError, match=r"a packet of 14 bytes takes 1\.12 s .* lasts only 1 s"):
        listened({"kind": "contention", "bitrate": 100})


@pytest.mark.parametrize("order", [1, -1])
def test_a_far_stronger_message_survives(order):
    links = [STEADY | {"sensitivity": -200}, {"kind": "contention", "slots": 1, "capture": 6}][::order]
    _, delivered = listened(*links, speakers=[0, 11], steps=1)
    lead = MEAN_STRENGTH[1:11, 0] - MEAN_STRENGTH[1:11, 11]
    np.testing.assert_array_equal(delivered[0, 1:11, 0], lead >= 6)
    np.testing.assert_array_equal(delivered[0, 1:11, 11], lead <= -6)
    assert not delivered[0, [0, 11]].any()


def test_each_clock_has_its_own_rate_and_ticks_evenly():
    ticks = clocks({"kind": "clock", "rate": {"between": [0.3, 0.9]}})[0][..., 0]
    rates = ticks[-1] / STEPS
    assert 0.3 - 0.01 < rates.min() < 0.5 < 0.7 < rates.max() < 0.9 + 0.01
    assert abs(ticks - np.arange(1, STEPS + 1)[:, None] * rates).max() < 2


@pytest.mark.parametrize("more", [[], [{"kind": "delay", "rounds": 1, "jitter": 2}]])
def test_a_message_waits_for_its_receiver_s_next_step(more):
    actions, fates, delays = clocks({"kind": "clock", "rate": 0.25, "from": 5, "until": 60}, *more, steps=80)
    undelayed = clocks({"kind": "loss", "p": 0}, *more, steps=80)[2]
    steps = np.diff(actions[..., 0], axis=0, prepend=0) > 0
    assert steps[5:60].mean() == pytest.approx(0.25, abs=0.02)
    assert len({tuple(column) for column in steps.T}) > 1
    np.testing.assert_array_equal(fates >= 0, steps[:, None, :] & OFF_DIAGONAL)
    assert not (fates == 1).any()
    for step, receiver, sender in np.argwhere(fates == 0):
        due = step + undelayed[step, receiver, sender]
        assert step + delays[step, receiver, sender] == due + steps[due:, receiver].argmax()


def test_a_clock_is_refused_under_rounds():
    with pytest.raises(sim.InputError, match="a clock needs the schedule 'delayed'"):
        sim.check(sim.load("signal", {"links": [{"kind": "clock", "rate": 0.5}]}))


def test_in_training_each_node_still_draws_its_own_rate():
    scenario = sim.load("flocking", {"train.links": [{"kind": "clock", "rate": {"between": [0.5, 1]}}]})
    ((ranged,),) = scenario.train.links
    assert ranged.draw(np.random.default_rng(0)).rate.between == (0.5, 1)


@pytest.mark.parametrize("world", ["flocking", "navigation"])
def test_the_bundled_controllers_bear_clocks_that_differ(world):
    size = {"world.side": 4, "world.obstacles": 8, "world.steps": 200, "episodes": 2} if world == "navigation" else {}
    together, apart = (
        sim.run(sim.load(world, size | {"engine": "local", "links": links})).metrics["cost"]
        for links in ([], [{"kind": "clock", "rate": {"between": [0.8, 1]}}])
    )
    assert together != apart < 1.05 * together


def test_a_node_speaks_when_its_neighbours_would_be_wrong():
    controller = {"kind": "gnn", "news": {"change": {"state": 0.15}, "every": 7}}
    simulator = sim.Simulator(flock_scenario(controller, nodes=6, steps=60), {"world.radius": 100})
    state = simulator.reset()
    assumed = np.zeros((6, 4))
    causes = set()
    for step in range(60):
        true = state.world["state"].numpy()
        has_news = abs(true - assumed).max(1) > 0.15
        is_due = (step == 0) | ((step + np.arange(6)) % 7 == 0)
        state, log = simulator.step(state)
        assert set(log.messages["sender"]) == {str(node) for node in np.flatnonzero(has_news | is_due)}
        assert len(log.inbox(0)["sender"]) == 5  # the default `hold` outlasts a silence
        causes |= set(zip(has_news, is_due, strict=True))
        assumed = np.where((has_news | is_due)[:, None], true, assumed)
        assumed[:, :2] += 0.01 * assumed[:, 2:]
    assert len(causes) == 4


def test_on_a_busy_channel_news_does_better_with_half_the_bytes():
    scenario = sim.load("news_sweep", {"sweep": None, "episodes": 10, "links.0.bitrate": 180_000})
    controllers = sim.load("news_sweep").sweep["controller"]
    names = "always", "with news"
    always, news = (sim.run(sim.load(scenario, {"controller": controllers[k]})).summary for k in names)
    assert news["messages"]["bytes"] < always["messages"]["bytes"] / 2
    assert news["metrics"]["cost"] < always["metrics"]["cost"]


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("flocking", {"news": {"change": {"stat": 1}}}, "no field 'stat'; did you mean 'state'"),
        ("flocking", {"news": {"change": 1, "every": 5}, "hold": 3}, "hold: must be at least 4"),
        ("signal", {"news": {"change": 1}}, "news needs the schedule 'delayed'"),
    ],
)
def test_news_that_cannot_work_is_refused(name, keys, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.check(sim.load(name, {f"controller.{key}": value for key, value in keys.items()}))
