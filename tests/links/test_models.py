"""What each link model really does, against its parameters."""

import networkx as nx
import numpy as np
import pytest
import torch

import sim
from agents.program import Program
from sim.engines.checkpoint import Checkpoint
from sim.engines.local import on_local
from sim.links.losses import Trace
from sim.readers.traces import read_trace
from sim.scenario.build import build, build_world
from sim.simulator.channel import FATES
from tests.support import (
    SHARED,
    dense_shift,
    job_of,
    needs_shared,
    on_engine,
    random_graph,
    signal_scenario,
    watched,
    write_signal,
)

STEPS, NODES = 400, 12
OFF_DIAGONAL = ~np.eye(NODES, dtype=bool)


class Clock(Program):
    """Sends the number of steps that it has been awake, and acts with that and with what it heard from node 0."""

    def start(self, readings):
        return {"ticks": torch.zeros_like(readings["signal"])}

    def message(self, readings, memory):
        return memory

    def update(self, readings, memory, inbox):
        def from_first(heard):
            return torch.cat([heard.age * 0 + 1, heard["ticks"], heard.age], 1) * (heard.sender == 0)[:, None]

        return {"ticks": memory["ticks"] + 1}, torch.cat([memory["ticks"] + 1, inbox.sum(from_first)], 1)


def clocks(*links, graph=None, steps=STEPS, engine="local", episodes=1, **receiver):
    """Runs a `Clock` on each node. Gives actions [steps, nodes, 4], and fates and delays [steps, receiver, sender]."""
    graph = nx.complete_graph(NODES) if graph is None else graph
    scenario = sim.load(signal_scenario(graph, [{"taps": [1]}], links, **receiver), {"episodes": episodes})
    world = build_world(scenario)
    world.steps = steps
    states, fates = on_engine(watched(build(scenario, world, Clock())), engine)
    table = np.full((2, episodes, steps, world.nodes, world.nodes), -1)
    table[:, fates["episode"], fates["step"], fates["receiver"], fates["sender"]] = fates["fate"], fates["delay"]
    return states["action"].reshape(steps, episodes, -1, 4)[:, 0], *table.reshape(2, -1, world.nodes, world.nodes)


def line(nodes=NODES):
    """A complete graph whose node i stands at (i, 0)."""
    graph = nx.complete_graph(nodes)
    nx.set_node_attributes(graph, {i: (i, 0) for i in graph}, "pos")
    return graph


@pytest.mark.parametrize("symmetric", [False, True])
def test_loss(symmetric):
    lost = clocks({"kind": "loss", "p": 0.3, "symmetric": symmetric})[1] == 1
    assert lost[:, OFF_DIAGONAL].mean() == pytest.approx(0.3, abs=0.01)
    assert (lost & lost.transpose(0, 2, 1))[:, OFF_DIAGONAL].mean() == pytest.approx(
        0.3 if symmetric else 0.09, abs=0.01
    )
    assert (lost[1:] & lost[:-1])[:, OFF_DIAGONAL].mean() == pytest.approx(0.09, abs=0.01)
    assert (lost[:, 0, 2:] & lost[:, 1, 2:]).mean() == pytest.approx(0.09, abs=0.02)


def test_loss_grows_with_distance():
    lost = clocks({"kind": "loss", "p": 0.1, "p_far": 0.9, "distance": 8}, graph=line())[1] == 1
    for distance in (1, 4, 6, 8, 10):
        expected = 0.1 + 0.8 * min(distance / 8, 1) ** 2
        assert np.diagonal(lost, distance, 1, 2).mean() == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize(("p", "length"), [(0.5, 10), (0.2, 1.25), (0.1, 4), (0.7, 40)])
def test_burst(p, length):
    lost = clocks({"kind": "burst", "p": p, "mean_length": length}, episodes=12)[1] == 1
    lost = lost[:, OFF_DIAGONAL].reshape(12, STEPS, -1)
    assert lost.mean() == pytest.approx(p, abs=0.01)
    assert lost[:, 0].mean() == pytest.approx(p, abs=0.04)
    assert lost[:, :-1].sum() / (lost[:, :-1] & ~lost[:, 1:]).sum() == pytest.approx(length, rel=0.04)
    memory = (1 - 1 / (length * (1 - p))) ** 7  # a two-state chain forgets geometrically
    assert (lost[:, 7:] & lost[:, :-7]).mean() == pytest.approx(p * (p + (1 - p) * memory), abs=0.012)


def test_a_window_includes_from_and_excludes_until():
    fates = clocks({"kind": "loss", "p": 1, "from": 3, "until": 6}, steps=9)[1]
    assert list((fates == 1).sum((1, 2))) == [0, 0, 0, 132, 132, 132, 0, 0, 0]


@pytest.mark.parametrize("engine", ["central", "local"])
@pytest.mark.parametrize("hold", [0, 3])
def test_a_receiver_uses_the_newest_arrival_knows_its_age_and_holds_it(engine, hold):
    links = {"kind": "loss", "p": 0.5}, {"kind": "delay", "rounds": 1, "jitter": 3}
    actions, fates, delays = clocks(*links, steps=100, engine=engine, hold=hold)
    assert np.bincount(delays[:, OFF_DIAGONAL].ravel()) / 13200 == pytest.approx([0, 0.25, 0.25, 0.25, 0.25], abs=0.015)
    in_flight = (np.arange(100)[:, None, None] + delays >= 100) & (fates != 1) & OFF_DIAGONAL
    np.testing.assert_array_equal(fates == FATES.index("in_flight"), in_flight)
    for node in range(1, NODES):
        last = arrived = -99
        for step in range(100):
            due = [
                sent for sent in range(step + 1) if fates[sent, node, 0] == 0 and sent + delays[sent, node, 0] == step
            ]
            last, arrived = (max(due), step) if due else (last, arrived)
            assert list(actions[step, node, 1:]) == ([1, last, step - last] if step - arrived <= hold else [0, 0, 0])


@pytest.mark.parametrize("wait", [0, 1, 3])
def test_under_rounds_a_message_that_misses_its_hop_is_late(wait):
    scenario = signal_scenario(
        nx.complete_graph(40), [{"taps": [0, 0, 1]}], [{"kind": "delay", "jitter": 3}], wait=wait
    )
    result = sim.run(scenario | {"output": {"messages": True}})
    counts, log = result.summary["messages"], result.messages
    assert result.summary["rounds"] == 2 * (1 + wait)
    assert counts["late"] / counts["sent"] == pytest.approx((3 - wait) / 4, abs=0.03)
    assert counts["late"] + counts["delivered"] == counts["sent"] == len(log) == 2 * 40 * 39
    z = result.record("states")["signal"]
    for _, hop in log[log["fate"] == "delivered"].groupby("round"):
        heard = np.zeros((40, 40))
        heard[hop["receiver"].astype(int), hop["sender"].astype(int)] = 1
        z = heard @ z
    np.testing.assert_allclose(result.outputs, z, atol=1e-10)


@pytest.mark.parametrize("directed", [False, True])
def test_cut(directed):
    fates = clocks({"kind": "cut", "links": [[3, 7]], "directed": directed}, steps=1)[1]
    assert np.argwhere(fates[0] == 1).tolist() == [[3, 7], [7, 3]][directed:]


def test_a_crashed_node_is_silent_deaf_and_frozen_until_it_rejoins():
    actions, fates, _ = clocks({"kind": "crash", "nodes": [0], "from": 2, "until": 5}, steps=7)
    assert list(actions[:, 0, 0]) == [1, 2, 0, 0, 0, 3, 4]
    assert list(fates[:, 1, 0]) == [0, 0, -1, -1, -1, 0, 0]
    assert list(fates[:, 0, 1]) == [0, 0, 1, 1, 1, 0, 0]


def test_a_delayed_message_is_lost_if_its_receiver_is_down_when_it_arrives():
    fates = clocks({"kind": "crash", "nodes": [0], "from": 3, "until": 5}, {"kind": "delay", "rounds": 2}, steps=9)[1]
    assert list(fates[:7, 0, 1]) == [0, 1, 1, 0, 0, 0, 0]


def test_a_fraction_is_exact_and_drawn_for_each_episode():
    silent = (clocks({"kind": "crash", "fraction": 0.25}, steps=1, episodes=400)[1] == -1).all(1)
    assert set(silent.sum(1)) == {3}
    assert silent.mean(0) == pytest.approx([0.25] * NODES, abs=0.08)


def test_a_partition_heals():
    lost = clocks({"kind": "partition", "nodes": [1, 4, 5], "until": 2}, steps=3)[1] == 1
    side = np.isin(np.arange(NODES), [1, 4, 5])
    np.testing.assert_array_equal(lost, (side[:, None] != side) & np.array([1, 1, 0], bool)[:, None, None])


def test_a_moving_jammer_deafens_the_nodes_near_it():
    jam = {"kind": "jam", "centre": [2, 0.5], "radius": 1.2, "velocity": [1, 0]}
    lost = clocks(jam, graph=line(), steps=3)[1] == 1
    assert [np.flatnonzero(step.sum(1) == NODES - 1).tolist() for step in lost] == [[1, 2, 3], [2, 3, 4], [3, 4, 5]]
    assert lost.sum() == 9 * (NODES - 1)
    weak = clocks(jam | {"p": 0.4, "velocity": [0, 0]}, graph=line())[1]
    assert (weak[:, 2, 3:] == 1).mean() == pytest.approx(0.4, abs=0.03)


def test_nodes_wake_at_their_own_rates_and_keep_acting():
    actions, fates, _ = clocks({"kind": "wake", "every": 2, "up_to": 4}, graph=nx.complete_graph(60), steps=24)
    awake = (fates != -1).any(1)
    periods = [set(np.diff(np.flatnonzero(column))) for column in awake.T]
    assert all(len(period) == 1 for period in periods)
    assert all(10 <= periods.count({period}) <= 30 for period in (2, 3, 4))
    np.testing.assert_array_equal(actions[:, :, 0], awake.cumsum(0))
    np.testing.assert_array_equal(fates == 0, awake[:, :, None] & awake[:, None] & ~np.eye(60, dtype=bool))


def test_added_links():
    ring = nx.to_numpy_array(nx.cycle_graph(NODES)) > 0
    sent = clocks({"kind": "add", "count": 5, "until": 1}, graph=ring * 1.0, steps=2, episodes=300)[1] == 0
    assert (sent[1::2] == ring).all()
    assert (sent[::2] >= ring).all()
    assert set(sent[::2].sum((1, 2))) == {2 * (NODES + 5)}
    assert sent[::2].mean(0)[~ring & OFF_DIAGONAL] == pytest.approx(5 / 54, abs=0.06)
    named = clocks({"kind": "add", "links": [[0, 6], [0, 1]]}, graph=ring * 1.0, steps=1)[1] == 0
    assert np.argwhere(named[0] != ring).tolist() == [[0, 6], [6, 0]]


def shift_used(graph, *links, tmp_path, **controller):
    """Ŝ itself, from a filter of one hop on the identity."""
    identity = np.eye(len(graph))
    signal = write_signal(tmp_path / "identity.csv", identity)
    return sim.run(
        signal_scenario(graph, [{"taps": [0 * identity, identity]}], links, signal, **controller)
    ).outputs.to_numpy()


def test_rewired_links_keep_their_weights_and_directions(random, tmp_path):
    graph = random_graph(random, 30, 0.1)
    moved = shift_used(graph, {"kind": "rewire", "fraction": 0.3}, tmp_path=tmp_path)
    np.testing.assert_array_equal(np.sort(moved, None), np.sort(graph, None))
    before, after = (np.triu(matrix + matrix.T, 1) > 0 for matrix in (graph, moved))
    assert (before & ~after).sum() == (after & ~before).sum() == round(0.3 * before.sum())


@pytest.mark.parametrize("shift", ["adjacency", "mean", "laplacian", "normalized"])
def test_the_papers_perturbations_act_on_the_finished_shift(random, tmp_path, shift):
    graph = random_graph(random, 40, symmetric=True)
    nominal = dense_shift(graph, shift)
    nominal /= abs(np.linalg.eigvals(nominal)).max()
    links = (graph > 0) & ~np.eye(40, dtype=bool)

    def used(**model):
        return shift_used(graph, model, tmp_path=tmp_path, shift=shift, scale="spectral")

    np.testing.assert_allclose(used(kind="dilation", epsilon=0.1), 1.1 * nominal, atol=1e-12)
    error = np.diag(random.normal(size=40))
    np.testing.assert_allclose(
        used(kind="relative", matrix=error), nominal + error @ nominal + nominal @ error, atol=1e-12
    )
    error = links * random.normal(size=(40, 40))
    np.testing.assert_allclose(used(kind="absolute", matrix=error), nominal + error, atol=1e-12)

    change = used(kind="absolute", epsilon=0.1) - nominal
    np.testing.assert_allclose(change, change.T * links, atol=1e-12)
    assert abs(change).max() <= 0.1
    assert change[links].std() == pytest.approx(0.1 / 3**0.5, rel=0.06)

    i, j = np.nonzero(links)
    ratios = (used(kind="relative", epsilon=0.2)[i, j] / nominal[i, j]) - 1
    diagonal, residual, *_ = np.linalg.lstsq((np.eye(40)[i] + np.eye(40)[j])[:, :39], ratios)
    assert residual < 1e-20
    assert 0.08 < abs(diagonal).max() <= 0.1


def test_a_swapped_graph_keeps_the_nominal_scale(random, tmp_path):
    graph = random_graph(random, symmetric=True)
    estimate = graph * random.uniform(0, 2, graph.shape) * (random.random(graph.shape) < 0.7)
    used = shift_used(graph, {"kind": "swap", "graph": estimate}, tmp_path=tmp_path, scale="spectral")
    np.testing.assert_allclose(used, estimate / abs(np.linalg.eigvalsh(graph)).max(), atol=1e-12)
    full = {"kind": "swap", "graph": np.ones((7, 7)), "new_links": True}
    np.testing.assert_allclose(shift_used(graph, full, tmp_path=tmp_path), 1)


@pytest.mark.parametrize(("kind", "key"), [("swap", "graph"), ("absolute", "matrix"), ("relative", "matrix")])
def test_a_message_over_a_non_link_is_refused(tmp_path, kind, key):
    path = np.eye(4, k=1) + np.eye(4, k=-1)
    with pytest.raises(
        sim.InputError, match=r"links\.0: this would need a message from '2' to '0', which have no link"
    ):
        shift_used(path, {"kind": kind, key: np.ones((4, 4))}, tmp_path=tmp_path)


def sent_and_heard(*links, width=20):
    """Around a directed ring each node hears just one other."""
    identity = np.eye(width)
    job = job_of(signal_scenario(np.roll(np.eye(500), 1, 0), [{"taps": [0 * identity, identity]}], links))
    with on_local(job, Checkpoint()) as chunks:
        (chunk,) = chunks
    return np.roll(chunk.states["signal"], 1, 0), chunk.states["action"], chunk.counts[0, -1] / 500


def test_noise():
    sent, heard, size = sent_and_heard({"kind": "noise", "std": 0.3})
    noise = (heard - sent) / 0.3
    assert [noise.mean(), noise.std(), (abs(noise) > 1.96).mean()] == pytest.approx([0, 1, 0.05], abs=0.025)
    assert abs(np.corrcoef(noise.T) - np.eye(20)).max() < 0.2
    assert size == 160


@pytest.mark.parametrize(
    ("model", "bits", "size"),
    [({"bits": 4}, 4, 14), ({"budget": 160}, 6, 19), ({"bits": 3, "limit": 2}, 3, 8), ({"bits": 1, "limit": 1}, 1, 3)],
)
def test_quantize(model, bits, size):
    sent, heard, counted = sent_and_heard({"kind": "quantize", **model})
    limit = model.get("limit", abs(sent).max(1, keepdims=True))
    levels = np.linspace(-1, 1, max(2, 2**bits - 1))
    np.testing.assert_allclose(heard, levels[abs((sent / limit)[..., None] - levels).argmin(2)] * limit, atol=1e-12)
    assert counted == size


def test_a_table_of_deliveries_is_replayed(tmp_path):
    (tmp_path / "t.csv").write_text("time,sender,receiver,delivery\n0,0,1,1\n0.3,0,1,0\n0.7,0,1,1\n0.5,2,1,0.4\n")
    model = {"kind": "trace", "file": tmp_path / "t.csv", "seconds": 0.1}
    fates = clocks(model)[1]
    assert list(fates[:9, 1, 0]) == [0, 0, 0, 1, 1, 1, 1, 0, 0]
    assert (fates[:, 1, 2] == 0).mean() == pytest.approx(0.4, abs=0.07)
    assert (fates[:, 0, 1] == 1).all()
    later = clocks(model | {"offset": 0.5, "unlisted": "delivered"}, steps=3)[1]
    assert list(later[:, 1, 0]) == [1, 1, 0]
    assert (later[:, 0, 1] == 0).all()


@needs_shared
def test_the_grenoble_trace_delivers_as_measured():
    path = SHARED / "data" / "links" / "grenoble.k7.gz"
    trace = read_trace(path)
    fates = clocks(Trace(kind="trace", file=path, seconds=trace.time.max() / STEPS), graph={"file": path})[1]
    assert (fates[0] >= 0).sum() == 477
    assert (fates == 0).sum() / (fates >= 0).sum() == pytest.approx(trace.delivery.mean(), abs=0.02)
