"""The keys that shape a training's gradient, and the worlds that it takes turns at."""

import pytest
import torch
from scipy import sparse

import sim
from agents.program import Program
from agents.saturation import saturated
from sim.graph import Graph
from sim.training.command import prepare
from sim.worlds.world import World
from tests.training.test_training import flock


class Drift(World):
    """One node with x ← x + u from x = 1, whose cost is the sum of x."""

    sensors = ("x",)
    actions = 1

    def __init__(self, steps: int = 6, first: float = 1.0):
        self.nodes, self.steps, self.first = 1, steps, first
        self.graph = Graph(["alone"], sparse.csr_array((1, 1)))

    def start(self, rows):
        return {"x": torch.full((len(rows), 1), self.first)}

    def advance(self, state, action, rows, step):
        return {"x": state["x"] + action}

    def measure(self, trajectory):
        return {"cost": trajectory.states["x"][:, :, 0, 0]}


class Gain(Program):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(-0.25))

    def message(self, readings, memory):
        return {}

    def update(self, readings, memory, inbox):
        return {}, self.gain * readings["x"]


def gradients(iteration=0, **train):
    """Gives the gradient of each window of an iteration."""
    scenario = {"dtype": "float64", "world": Drift, "controller": Gain, "train": {"batch": 2, **train}}
    _, learner, trainer = prepare(sim.load(scenario))
    return [torch.autograd.grad(loss, learner.gain)[0].item() for loss in trainer.method.losses(iteration)]


def by_hand(steps, through, first=1.0):
    """With x = 0.75ᵗ: the action of step s moves x at step t by x(s) · through(t − s)."""
    return sum(first * 0.75**s * through(t - s) for t in steps for s in range(steps.start, t))


def test_by_default_the_gradient_is_exact():
    assert gradients() == pytest.approx([sum(t * 0.75 ** (t - 1) for t in range(6))])


def test_no_gradient_passes_through_readings_that_are_cut():
    assert gradients(gradients={"readings": False}) == pytest.approx([by_hand(range(6), lambda lag: 1)])


def test_decay_shrinks_the_gradient_at_each_step_back():
    expected = by_hand(range(6), lambda lag: 0.5**lag * 0.75 ** (lag - 1))
    assert gradients(gradients={"decay": 0.5}) == pytest.approx([expected])


@pytest.mark.parametrize(("window", "spans"), [(3, [range(3), range(3, 6)]), (4, [range(6)]), (99, [range(6)])])
def test_a_window_goes_on_from_the_last_and_takes_no_gradient_from_it(window, spans):
    expected = [by_hand(span, lambda lag: 0.75 ** (lag - 1)) for span in spans]
    assert gradients(gradients={"window": window}) == pytest.approx(expected)


def test_the_iterations_take_turns_at_the_worlds_with_the_same_parameters():
    worlds = [{"first": 2}, {"steps": 3}]
    exact = lambda lag: 0.75 ** (lag - 1)  # noqa: E731
    expected = [by_hand(range(6), exact, first=2), by_hand(range(3), exact), by_hand(range(6), exact, first=2)]
    assert [gradients(iteration, worlds=worlds)[0] for iteration in range(3)] == pytest.approx(expected)


def test_weights_serve_up_to_twice_the_largest_setting_of_their_worlds():
    scenario = sim.load(flock(iterations=2, worlds=[{"dt": 0.04, "nodes": 6}, {}]))
    result = sim.train(scenario)
    trained = sim.load(scenario, {"controller.weights": result.weights})
    sim.check(sim.load(trained, {"world.dt": 0.08}))
    with pytest.raises(sim.InputError, match=r"trained with world.dt: 0.04, and serve up to 0.08"):
        sim.check(sim.load(trained, {"world.dt": 0.09}))


def test_windows_pass_messages_that_are_on_their_way_and_resume_exactly(tmp_path):
    links = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "jitter": 3}]
    scenario = flock(gradients={"window": 6, "decay": 0.9}, links=links, worlds=[{}, {"nodes": 6}])
    scenario |= {"controller": {"kind": "gnn", "hold": 4}}
    whole = sim.train(scenario)
    validation = whole.table("training")["validation"]
    assert validation.iloc[-1] < 0.8 * validation.iloc[0]

    def interrupt(task, done):
        if done > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sim.train(scenario, tmp_path, progress=interrupt)
    assert sim.train(scenario, tmp_path).weights.read_bytes() == whole.weights.read_bytes()


def test_a_saturated_value_gets_only_a_gradient_that_leads_back():
    values = torch.tensor([-2.0, -2.0, 0.5, 0.5, 2.0, 2.0], requires_grad=True)
    clipped = saturated(values, 1.0)
    clipped.backward(torch.tensor([1.0, -1.0] * 3))
    assert clipped.tolist() == [-1, -1, 0.5, 0.5, 1, 1]
    assert values.grad.tolist() == [0, -1, 1, -1, 1, 0]
