"""Exported nodes against the simulator, in Python and in C."""

import functools
import importlib.util
import os
import re
import shutil
import struct
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import sim
from agents.program import Program
from tests.support import EXAMPLES, flock_scenario, random_graph, random_layers, signal_scenario

CROWD = {"world.nodes": 16, "world.side": 2, "world.obstacles": 3}
SMALL = {
    "flocking": {"world.nodes": 16},
    "navigation": CROWD,
    "navigation_3d": CROWD | {"world.side": 1.2},
    "sensor": {"world.nodes": 12},
    "grid": {},
    "traffic": {},
}
ROUGH = [{"kind": "burst", "p": 0.3, "mean_length": 4}, {"kind": "delay", "rounds": 2, "from": 8}]
needs_arm = pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="gcc-arm-none-eabi is not installed")


def small(name, **overrides):
    return sim.load(name, SMALL[name] | {"episodes": 1, "engine": "local"} | overrides)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def folder_of(name):
        folder = tmp_path_factory.mktemp(name)
        sim.export(small(name), folder)
        return folder

    return folder_of


def node_module(folder):
    spec = importlib.util.spec_from_file_location("node", folder / "node.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def distance_from_simulator(scenario, folder, steps):
    """Gives each node its readings, and the other nodes' own packets as the simulator's log says that they arrive."""
    simulator = sim.Simulator(scenario)
    world = simulator.system.world
    module = node_module(folder)
    model = module.Model.load()
    nodes = {label: module.Node(number, model) for number, label in enumerate(world.labels)}
    state = simulator.reset()
    due = defaultdict(list)
    found, wanted = [], []
    for step in range(steps):
        state, log = simulator.step(state)
        readings = {label: {k: v[row].numpy() for k, v in log.readings.items()} for row, label in enumerate(nodes)}
        hops = model.description["hops"]
        for now in range(step * hops, (step + 1) * hops):
            packets = {label: node.message(readings[label]) for label, node in nodes.items()}
            sent = log.messages[log.messages["round"] == now]
            assert all(packets[sender] for sender in sent["sender"])
            for message in sent[sent["fate"] == "delivered"].itertuples():
                due[now + message.delay, message.receiver].append(packets[message.sender])
            actions = [node.update(readings[label], due[now, label]) for label, node in nodes.items()]
        found.append(actions)
        wanted.append(world.limited(log.action).numpy())
    assert not any(count for node in nodes.values() for count in node.dropped.values())
    return abs(np.array(found) - wanted).max() / np.ptp(wanted)


def make(folder, target):
    done = subprocess.run(["make", "-s", "-C", folder, target], capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SMALL)
def test_every_bundled_gnn_acts_as_in_the_simulator(name, exported):
    assert distance_from_simulator(small(name, links=ROUGH, **{"world.steps": 40}), exported(name), 30) < 1e-4
    assert "44 steps agree" in make(exported(name), "check")
    assert "does not say" not in (exported(name) / "README.md").read_text("utf-8")


@needs_arm
@pytest.mark.parametrize("name", ["flocking", "navigation", "navigation_3d"])
def test_the_robots_fit_a_small_radio_and_a_cortex_m4(name, exported):
    folder = exported(name)
    text, data, bss = map(int, make(folder, "size").splitlines()[1].split()[:3])
    description = node_module(folder).Model.load().description
    state = sum(np.zeros(**array).nbytes for array in description["state"].values())
    frames = [int(line.split("\t")[1]) for path in folder.glob("build/*.su") for line in path.read_text().splitlines()]
    memory = data + bss + state + sum(sorted(frames)[-3:])  # calls nest three deep
    assert description["packet_bytes"] <= 60
    assert text + data < 256_000 and memory < 32_000
    assert description["needs"]["flash"] == pytest.approx(text + data, rel=0.25)
    assert description["needs"]["memory"] == pytest.approx(memory, rel=0.25)
    assert b"malloc" not in (folder / "build" / "node.elf").read_bytes()


def test_the_test_vectors_can_fail(exported, tmp_path):
    folder = shutil.copytree(exported("flocking"), tmp_path / "node")
    make(folder, "check")
    vectors = folder / "vectors.txt"
    assert re.search(r"^dropped 3 1 1 1 1 [1-9]", vectors.read_text(), re.MULTILINE)
    vectors.write_text(re.sub(r"^action \S+", "action 0.123", vectors.read_text(), count=1, flags=re.MULTILINE))
    with pytest.raises(AssertionError, match="the action differs"):
        make(folder, "check")


def test_an_export_names_no_path_of_its_machine(exported):
    for path in exported("grid").glob("*.*"):
        assert str(EXAMPLES.parent).encode() not in path.read_bytes(), path.name


class Swarm:
    """Makes exported flocking nodes, and their packets."""

    def __init__(self, folder):
        self.module = node_module(folder)
        self.model = self.module.Model.load()

    def node(self, number):
        return self.module.Node(number, self.model)

    def packet(self, number, state, sequence=0):
        packet = self.node(number).message({"state": state})
        return packet[:6] + struct.pack("<I", sequence) + packet[10:]

    def action(self, packets):
        return self.node(0).update({"state": [0, 0, 0, 0]}, packets).tolist()


@pytest.fixture(scope="module")
def swarm(exported):
    return Swarm(exported("flocking"))


def test_a_packet_is_as_the_sheet_says(swarm):
    node = swarm.node(513)
    node.update({"state": [0, 0, 0, 0]})
    fields = struct.unpack_from("<IHI4f", node.message({"state": [1.5, -2, 0.25, 1e6]}))
    assert fields == (swarm.model.description["model"], 513, 1, 1.5, -2, 0.25, 1e6)


def test_bad_packets_are_dropped_and_counted(swarm):
    good = swarm.packet(1, [1, 0, 0.02, 0], 1)
    other = swarm.packet(2, [1, 0, -3, 0], 1)
    bad = {
        "wrong_length": [b"", other[:-1], other + b"!"],
        "other_model": [b"abcd" + other[4:], b"what another program happened to send"],
        "stranger": [swarm.packet(0, [1, 0, -3, 0])],
        "repeated": [good],
        "out_of_order": [swarm.packet(1, [1, 0, -3, 0], 0)],
    }
    node = swarm.node(0)
    action = node.update({"state": [0, 0, 0, 0]}, [good, *(packet for some in bad.values() for packet in some)])
    assert action.tolist() == swarm.action([good]) != swarm.action([good, other])
    assert node.dropped == {cause: len(packets) for cause, packets in bad.items()} | {"no_room": 0}
    node.update({"state": [0, 0, 0, 0]}, [good])
    assert node.dropped["repeated"] == 2


def test_of_too_many_neighbours_the_nearest_are_kept(swarm, random):
    slots = swarm.model.description["slots"]
    packets = [swarm.packet(k, [0.5 + k / 50, 0, *random.normal(0, 0.05, 2)]) for k in range(1, slots + 9)]
    node = swarm.node(0)
    action = node.update({"state": [0, 0, 0, 0]}, [packets[k] for k in random.permutation(len(packets))])
    assert action == pytest.approx(swarm.action(packets[:slots]), abs=1e-4)
    assert action != pytest.approx(swarm.action(packets[-slots:]), abs=1e-2)
    assert node.dropped["no_room"] == 8


def test_a_node_that_starts_late_catches_up_also_across_the_wrap(swarm):
    node = swarm.node(0)
    here, there = {"state": [0, 0, 0, 0]}, [1, 0, 0.02, 0]
    for sequence in (2**30, 2**31, 3 * 2**30, 2**32 - 1, 0, 1):
        node.update(here, [swarm.packet(1, there, sequence)])
        assert struct.unpack_from("<I", node.message(here), 6) == (sequence,)
    assert not any(node.dropped.values())


def test_nodes_that_step_out_of_phase_count_no_faster_than_they_step(swarm):
    nodes = [swarm.node(number) for number in range(3)]
    readings = [{"state": [number, 0, 0, 0]} for number in range(3)]
    waiting = [[] for _ in nodes]
    for _ in range(30):
        for k, node in enumerate(nodes):
            node.update(readings[k], waiting[k])
            waiting[k] = []
            for other in {0, 1, 2} - {k}:
                waiting[other].append(node.message(readings[k]))
    assert [int(node.state["round"][0]) for node in nodes] == [30] * 3


@pytest.mark.parametrize(
    ("readings", "cause"),
    [({}, "'state' is missing"), ({"state": [1, 2]}, r"shape \[2\], not \[4\]"), ({"state": [np.nan] * 4}, "finite")],
)
def test_bad_readings_are_named(swarm, readings, cause):
    with pytest.raises(ValueError, match=cause):
        swarm.node(0).message(readings)


@pytest.mark.parametrize("name", ["flocking", "navigation"])
def test_an_export_is_scored_under_a_scenario_s_faults(name, exported):
    scenario = small(name, links=[*ROUGH, {"kind": "crash", "nodes": [2], "from": 30}], **{"world.steps": 50})
    simulated = sim.run(scenario).summary
    flown = sim.run(sim.load(scenario, {"controller": {"kind": "exported", "folder": exported(name)}})).summary
    assert flown["metrics"]["cost"] == pytest.approx(simulated["metrics"]["cost"], rel=1e-3)
    assert flown["messages"]["bytes"] / flown["messages"]["sent"] == {"flocking": 54, "navigation": 46}[name]


def test_an_export_runs_on_ray_and_agrees_with_central(exported):
    controller = {"kind": "exported", "folder": exported("flocking")}
    links = [{"kind": "contention", "bitrate": 1e6}, {"kind": "clock", "rate": 0.9}]
    scenario = flock_scenario(controller, links, nodes=6, steps=8, engine={"actors": 2})
    assert sim.compare(scenario).summary["comparison"]["agrees"]


@pytest.mark.parametrize(
    ("made_for", "name", "overrides", "cause"),
    [
        ("flocking", "navigation", {}, "for the world 'flocking'"),
        ("flocking", "flocking", {"world.dt": 0.02}, "for a step of 0.01 s"),
        ("navigation", "navigation_3d", {}, "for a reading 'state' of 4 numbers"),
        ("sensor", "sensor", {"seed": 5}, "for another graph"),
        ("flocking", "flocking", {"controller.hold": 3}, "holds messages itself"),
        ("flocking", "flocking", {"links": [{"kind": "noise", "std": 1}]}, "keeps within its packets"),
    ],
)
def test_an_export_is_refused_where_it_does_not_serve(exported, made_for, name, overrides, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.check(small(name, controller={"kind": "exported", "folder": exported(made_for)}, **overrides))


def test_a_damaged_export_is_named(exported, tmp_path):
    folder = shutil.copytree(exported("flocking"), tmp_path / "node")
    (folder / "update_0.onnx").write_bytes(b"half")
    with pytest.raises(sim.InputError, match="is no whole export"):
        sim.check(small("flocking", controller={"kind": "exported", "folder": folder}))


def test_small_packets_and_news_from_the_command_line(command):
    news = "controller.news={change: 0.2}"
    status, printed = command("export", "flocking", "--out", "node", "--bytes", 32, "--neighbours", 12, "--set", news)
    assert status == 0 and re.search(r"packets of 3[012] bytes, and hears up to 12 neighbours", printed)
    assert "`state`: 4 × 3 bytes" in Path("node/README.md").read_text("utf-8")
    assert "message -" in Path("node/vectors.txt").read_text()
    make("node", "check")
    simulated, flown = (
        sim.run(small("flocking", controller=controller, **{"world.steps": 80})).summary
        for controller in ({"kind": "gnn", "news": {"change": 0.2}}, {"kind": "exported", "folder": "node"})
    )
    assert flown["metrics"]["cost"] == pytest.approx(simulated["metrics"]["cost"], rel=0.01)
    assert flown["messages"]["sent"] == pytest.approx(simulated["messages"]["sent"], rel=0.05)
    status, printed = command("export", "flocking", "--out", "node")
    assert status == 2 and "--overwrite" in printed


@pytest.mark.parametrize(("hold", "slots"), [(0, 3), (1, 6)])
def test_a_node_that_hears_its_nearest_has_room_for_those_that_it_may_hold(hold, slots, tmp_path):
    scenario = small("flocking", controller={"kind": "local", "hold": hold}, links=ROUGH, **{"world.neighbours": 3})
    assert sim.export(scenario, tmp_path)["slots"] == slots
    assert distance_from_simulator(scenario, tmp_path, 12) < 1e-4


def test_several_rounds_a_step_on_a_weighted_graph(random, tmp_path):
    layers = random_layers(random, (2, 3, 1), (2, 2))
    scenario = signal_scenario(random_graph(random), layers, [{"kind": "loss", "p": 0.3}], shift="normalized", scale=2)
    assert sim.export(scenario, tmp_path)["hops"] == 2
    assert distance_from_simulator(scenario, tmp_path, 1) < 1e-5
    make(tmp_path, "check")
    flown = sim.run(scenario | {"controller": {"kind": "exported", "folder": tmp_path}})
    np.testing.assert_allclose(flown.outputs["y0"], sim.run(scenario).outputs["y0"], atol=1e-5)


class Own(Program):
    """Uses what the tools are known to trip over: a tiny term, mixed types, a flip, and a choice between booleans."""

    def start(self, readings):
        return {"steps": torch.zeros_like(readings["node"]), "was_alone": readings["node"] < 0}

    def message(self, readings, memory):
        return {"state": readings["state"], "steps": memory["steps"]}

    def sends(self, readings, memory):
        return (memory["steps"] + readings["node"])[:, 0] % 3 > 0

    def update(self, readings, memory, inbox):
        count = inbox.count()
        mean = inbox.sum(lambda heard: heard["state"][:, 2:]) / (count + 1e-12)
        loudest = inbox.max(lambda heard: heard.strength + heard["steps"]) / 100
        gains = torch.stack([count[:, 0].clamp(0, 2.5), memory["steps"][:, 0] // 4], 1).flip(1)
        was_alone = torch.where(count > 1, memory["was_alone"], count == 0)
        action = gains * (mean - readings["state"][:, 2:]) + loudest + was_alone
        return {"steps": memory["steps"] + 1, "was_alone": was_alone}, action


def test_a_user_s_own_controller_that_reads_the_strength(tmp_path):
    scenario = sim.load(flock_scenario(Own, [{"kind": "radio", "power": -45}], nodes=8), {"dtype": "float32"})
    sim.export(scenario, tmp_path)
    make(tmp_path, "check")
    assert "reads the strength" in (tmp_path / "README.md").read_text("utf-8")
    flown = sim.run(sim.load(scenario, {"controller": {"kind": "exported", "folder": tmp_path}}))
    np.testing.assert_allclose(flown.steps["cost"], sim.run(scenario).steps["cost"], rtol=1e-4)


class Silent(Program):
    def message(self, readings, memory):
        return {}

    def update(self, readings, memory, inbox):
        return memory, self.act(readings["state"][:, 2:], inbox)


class Branches(Silent):
    def act(self, velocity, inbox):
        return -velocity if velocity.abs().max() > 0 else velocity


class Selects(Silent):
    def act(self, velocity, inbox):
        return -velocity + 0 * velocity[velocity > 0].sum()


class UsesNumpy(Silent):
    def act(self, velocity, inbox):
        return torch.from_numpy(-np.tanh(velocity.numpy()))


class Mixes(Silent):
    def act(self, velocity, inbox):
        return velocity.mean(0) - velocity


class Reduces(Silent):
    def act(self, velocity, inbox):
        return inbox.reduce(lambda heard, row: {"action": -velocity})["action"]


@pytest.mark.parametrize(
    ("controller", "options", "cause"),
    [
        ("expert", {}, "global information, which no node has: the velocities of all robots"),
        ({"kind": "gnn", "weights": "flocking_gcnn"}, {}, "global information.*largest eigenvalue"),
        ({"kind": "gnn", "shift": "normalized"}, {}, "a moving node cannot know"),
        ("gnn", {"bytes": 20}, "at least 21 bytes"),
        ("gnn", {"bytes": 4}, "header alone takes 10"),
        ("gnn", {"neighbours": 0}, "neighbours: must be from 1"),
        (Branches, {}, r"`update` cannot be exported: .*line \d+: it branches on the value of a tensor"),
        (Selects, {}, "depends on the values"),
        (UsesNumpy, {}, r"`update` cannot be exported: .*line \d+: .*numpy"),
        (Mixes, {}, "mix the rows"),
        (Reduces, {}, "inbox.reduce has a row for each message"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_cause(controller, options, cause, tmp_path):
    with pytest.raises(sim.InputError, match=cause):
        sim.export(flock_scenario(controller, nodes=6, steps=4), tmp_path / "node", **options)
    assert not (tmp_path / "node").exists()


def test_without_the_tools_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "emx_onnx_cgen", None)
    status, printed = command("export", "flocking")
    assert status == 2 and "pip install '.[export]'" in printed


def test_ten_processes_fly_over_udp_and_the_simulator_replays_their_log(exported, tmp_path):
    """The processes can import the standard library, numpy and onnxruntime, and nothing else."""
    packages = tmp_path / "packages"
    packages.mkdir()
    for module in (np, onnxruntime):
        installed = Path(module.__file__).parent
        for folder in installed.parent.glob(f"{installed.name}*"):
            (packages / folder.name).symlink_to(folder)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(packages)}
        call = [sys.executable, "-S", *arguments]
        return subprocess.run(call, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)

    assert all("ModuleNotFoundError" in python("-c", f"import {name}").stderr for name in ("torch", "sim"))
    flight = python(EXAMPLES / "udp" / "fly.py", exported("flocking"), "deliveries.csv")
    assert flight.returncode == 0, flight.stderr
    at_start, at_end = map(float, re.findall(r": (\S+) m", flight.stdout))
    replayed = sim.run(shutil.copy(EXAMPLES / "udp" / "replay.yaml", tmp_path))
    assert at_end < at_start / 1000
    assert replayed.steps["cost"].iloc[[0, -1]].tolist() == pytest.approx([at_start, at_end], rel=0.02)
    messages = replayed.summary["messages"]
    assert messages["lost"] / messages["sent"] == pytest.approx(0.2, abs=0.03)
