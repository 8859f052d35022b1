"""The softmax of an inbox, against the dense formula."""

import numpy as np
import pytest
import torch

import sim
import sim.testing
from agents.program import Program
from tests.support import flock_scenario, random_graph, write_signal

RANDOM = np.random.default_rng(0)
GRAPH = random_graph(RANDOM) * (1 - np.eye(7))
SIGNAL = RANDOM.normal(size=(7, 4))


class Attend(Program):
    """Has two heads of width two. With `terms`, a node also attends to itself, and to a term that is left out."""

    def __init__(self, sharpness: float = 1.0, terms: bool = False, reading: str = "signal") -> None:
        super().__init__()
        self.sharpness = torch.nn.Parameter(torch.tensor(sharpness))
        self.terms = terms
        self.reading = reading

    def message(self, readings, memory):
        return {"x": readings[self.reading]}

    def update(self, readings, memory, inbox):
        x = readings[self.reading]
        besides = None
        if self.terms:
            scores = self.sharpness * x[:, :2].square()
            besides = torch.stack([scores, scores - torch.inf], 1), torch.stack([x, x + 100], 1)
        result = inbox.softmax(self.score, x, besides=besides)
        return memory, result if self.reading == "signal" else result[:, :2]

    def score(self, heard, own):
        return self.sharpness * own[:, :2] * heard["x"][:, :2], heard["x"]


def dense_attention(sharpness, terms):
    links = (GRAPH > 0) | (np.eye(7, dtype=bool) & terms)
    result = np.zeros((7, 2, 2))
    for node in np.flatnonzero(links.any(1)):
        heard = SIGNAL[links[node]]
        scores = sharpness * SIGNAL[node, :2] * heard[:, :2]
        weights = np.exp(scores - scores.max(0))
        result[node] = np.einsum("jh,jhw->hw", weights / weights.sum(0), heard.reshape(-1, 2, 2))
    return result.reshape(7, 4)


@pytest.fixture
def scenario(tmp_path):
    world = {"kind": "signal", "graph": GRAPH, "signal": write_signal(tmp_path / "signal.csv", SIGNAL)}
    return lambda controller: {"dtype": "float64", "world": world, "controller": controller}


@pytest.mark.parametrize("terms", [False, True])
@pytest.mark.parametrize("sharpness", [1.0, -4096.0, 4096.0])
def test_it_is_the_dense_formula_for_scores_of_any_size(scenario, sharpness, terms):
    simulator = sim.Simulator(scenario(Attend(sharpness, terms)))
    _, log = simulator.step(simulator.reset())
    np.testing.assert_allclose(log.action, dense_attention(sharpness, terms), atol=1e-12)


def test_the_engines_agree_under_faults():
    faults = [{"kind": "loss", "p": 0.5}, {"kind": "delay", "rounds": 1}]
    sim.testing.check_engines_agree(flock_scenario(Attend(terms=True, reading="state"), faults, nodes=6, steps=5))


@pytest.mark.parametrize("loss", [0.7, 1.0])
@pytest.mark.parametrize("terms", [False, True])
def test_rows_that_hear_nobody_leave_the_gradient_finite(terms, loss):
    train = {"iterations": 2, "batch": 2, "validation": {"episodes": 2, "every": 1}}
    controller = Attend(terms=terms, reading="state")
    result = sim.train(flock_scenario(controller, [{"kind": "loss", "p": loss}], nodes=6, steps=4, train=train))
    assert np.isfinite(result.metrics["cost"])


@pytest.mark.parametrize(
    ("function", "besides", "complaint"),
    [
        (lambda heard: heard["x"], None, r"must give a pair, scores \[links, heads\]"),
        (lambda heard: (heard["x"][:, :3], heard["x"]), None, r"not \[\d+, 3\] and \[\d+, 4\]"),
        (lambda heard: (heard["x"], heard["x"]), (torch.ones(7, 4),) * 2, r"`besides`.* scores \[7, terms, 4\]"),
    ],
)
def test_a_wrong_shape_is_named(scenario, function, besides, complaint):
    class Wrong(Attend):
        def update(self, readings, memory, inbox):
            return memory, inbox.softmax(function, besides=besides)

    with pytest.raises(sim.SimError, match=complaint):
        sim.run(scenario(Wrong))
