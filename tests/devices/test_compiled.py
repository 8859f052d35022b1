"""The compiled step, which is made of the torch forms on padded links."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import sim
from agents.robot.classical import Local
from sim.devices import on_device
from sim.scenario.build import build
from sim.simulator.compiled import OLDEST_TORCH, CompiledSimulator
from sim.training.command import prepare
from tests.devices.mock_gpu import MockGpu
from tests.support import assert_same_run, flock_scenario, job_of, on_engine
from tests.training.test_training import flock

pytestmark = pytest.mark.skipif(torch.__version__ < OLDEST_TORCH, reason="this torch cannot compile the step")

LOSS = [{"kind": "loss", "p": 0.3}]
FILTERS = [{"taps": np.full((3, 6, 8), 0.01), "activation": "tanh"}, {"taps": np.full((1, 8, 2), -0.5)}]


class Shy(Local):
    """Is a program of one's own, which speaks only while it moves to the right."""

    def __init__(self):
        super().__init__(dt=0.01)

    def sends(self, readings, memory):
        return readings["state"][:, 2] > 0


def filters(shift, **keys):
    return {"kind": "gnn", "layers": FILTERS, "shift": shift} | keys


SCENARIOS = {
    "bundled": flock_scenario("gnn", LOSS, steps=6, episodes=2),
    "listed": flock_scenario(filters("mean"), LOSS, nodes=150, steps=30, episodes=2),
    "rounds": flock_scenario(filters("normalized", schedule="rounds"), [LOSS[0] | {"symmetric": True}, *LOSS], steps=6),
    "own": flock_scenario(Shy, LOSS, steps=6),
}
MORE = {
    **{shift: flock_scenario(filters(shift), LOSS, steps=6) for shift in ("adjacency", "laplacian", "renormalized")},
    "consensus": flock_scenario("consensus", steps=6),
    "nearest": sim.load(SCENARIOS["bundled"], {"world.neighbours": 3}),
}


@pytest.fixture
def graphs(monkeypatch):
    """Traces the step as one graph, or fails, and runs that graph as it is. Gives the list of those traced."""
    traced = []

    def backend(graph, inputs):
        traced.append(graph)
        return graph

    torch.compiler.reset()
    step = torch.compile(CompiledSimulator.whole_step, backend=backend, fullgraph=True)
    monkeypatch.setattr("sim.simulator.compiled._compiled", lambda: step)
    return traced


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_step_compiles_as_one_graph_that_equals_the_kernels(name, graphs, monkeypatch):
    monkeypatch.setattr("sim.simulator.padded.SLOT_STEP", 32)
    monkeypatch.setattr("sim.engines.chunks.on_device", lambda device: on_device("cuda"))  # as on a GPU
    job = job_of(SCENARIOS[name])
    found = on_engine(replace(job, compiled=True), "local")
    monkeypatch.undo()
    assert_same_run(found, on_engine(job, "local"))
    assert len(graphs) == 1


@pytest.mark.parametrize("name", MORE)
def test_padded_links_equal_the_kernels(name, monkeypatch):
    monkeypatch.setattr("sim.simulator.compiled._compiled", lambda: CompiledSimulator.whole_step)
    job = job_of(MORE[name])
    assert_same_run(on_engine(replace(job, compiled=True), "local"), on_engine(job, "local"))


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_step_never_reads_a_value_back_to_the_host(name, monkeypatch):
    monkeypatch.setattr("sim.simulator.compiled._compiled", lambda: CompiledSimulator.whole_step)
    job = replace(build(sim.load(SCENARIOS[name])), runs_on="cuda")
    with MockGpu() as gpu:
        simulator = CompiledSimulator(job.placed())
        state, _ = simulator.step(simulator.reset())
        gpu.reads.clear()
        state, log = simulator.whole_step(state)
        assert log.action.is_cuda
        assert not gpu.reads
        simulator.step(state)
        assert bool(gpu.reads) == (name == "listed")  # between steps, whether its list of candidates still serves


def test_a_compiled_training_has_the_gradient_of_the_kernels(graphs):
    def gradient(**changes):
        recipe = flock(sensing="paper", layers=[{"taps": 2, "features": 4}, {}], gradients={"decay": 0.9})
        _, learner, trainer = prepare(sim.load(recipe | {"links": LOSS}, {"world.steps": 6, **changes}))
        return torch.autograd.grad(next(trainer.method.losses(0)), list(learner.parameters()))

    torch.testing.assert_close(gradient(**{"engine.compile": True}), gradient(), rtol=1e-9, atol=1e-12)
    assert graphs


def test_a_run_through_the_real_compiler():
    torch.compiler.reset()
    scenario = sim.load(flock_scenario("local", LOSS, steps=10, episodes=2), {"dtype": "float32"})
    compiled = sim.run(sim.load(scenario, {"engine.compile": True}))
    np.testing.assert_allclose(compiled.steps, sim.run(scenario).steps, rtol=1e-4)


def test_an_action_that_is_not_finite_is_named(monkeypatch):
    class Late(Shy):
        def update(self, readings, memory, inbox):
            left = memory.get("left", 4) - torch.ones_like(inbox.count())
            return {"left": left}, readings["state"][:, 2:] / left

        def message(self, readings, memory):
            return {}

    monkeypatch.setattr("sim.simulator.compiled._compiled", lambda: CompiledSimulator.whole_step)
    with pytest.raises(sim.RunError, match="step 3, node '0', episode 0: the action is not finite"):
        sim.run(sim.load(flock_scenario(Late), {"engine.compile": True}))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"links": [{"kind": "delay", "rounds": 1}]}, "only 'loss' can be compiled"),
        ({"links.0.from": 3}, "without p_far, from or until"),
        ({"controller": "expert"}, "FlockExpert does not set compiles"),
        ({"controller.hold": 1}, "holds messages"),
        ({"engine.kind": "central"}, "it needs engine: local"),
    ],
)
def test_what_cannot_be_compiled_says_why(changes, reason):
    with pytest.raises(sim.InputError, match=f"engine.compile: .*{reason}"):
        sim.run(sim.load(SCENARIOS["bundled"], {"engine.compile": True} | changes))
