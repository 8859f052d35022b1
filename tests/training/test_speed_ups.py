"""The kernels' backward passes and the replicas change how fast a training is, and nothing else."""

import multiprocessing

import numpy as np
import pandas as pd
import pytest
import torch

import sim
from gnn import Weights
from sim.training.command import prepare
from tests.training.test_training import flock

LATE = [[{"kind": "loss", "p": 0.3}, {"kind": "delay", "jitter": 2}], []]
FILTERS = [{"taps": 3, "features": 20, "activation": "tanh"}, {}]
RECIPES = {
    "mean": flock(sensing="paper", layers=FILTERS, links=LATE),
    "laplacian": flock(sensing="paper", layers=FILTERS, shift="laplacian"),
    "gains": flock(sensing="gains", links=LATE),
    "messages": flock(layers=[{"kind": "messages", "features": 4, "channels": 20}, {}], links=LATE),
}


def derivatives(recipe):
    """Gives the loss's gradient, and then the gradient of that one's squared length."""
    _, learner, trainer = prepare(sim.load(recipe, {"world.steps": 10}))
    weights = list(learner.parameters())
    loss = next(trainer.method.losses(0))
    first = torch.autograd.grad(loss, weights, retain_graph=True)
    length = sum(part.square().sum() for part in torch.autograd.grad(loss, weights, create_graph=True))
    second = torch.autograd.grad(length, weights)
    return [torch.cat([part.flatten() for part in parts]) for parts in (first, second)]


@pytest.mark.parametrize("name", RECIPES)
def test_the_kernels_give_the_derivatives_of_the_torch_forms(name, monkeypatch):
    found = derivatives(RECIPES[name])
    monkeypatch.setattr("gnn.kernels.tensors.ENABLED", False)
    for ours, expected in zip(found, derivatives(RECIPES[name]), strict=True):
        assert expected.abs().max() > 0
        torch.testing.assert_close(ours, expected, rtol=1e-8, atol=1e-10 * expected.abs().max().item())


def history(result):
    return pd.read_csv(result.folder / "training.csv")[["loss", "validation"]]


@pytest.fixture
def two_replicas(monkeypatch):
    def use():
        monkeypatch.setattr("sim.training.loop.REPLICA_ROWS", 1)
        monkeypatch.setattr("sim.training.loop.REPLICATED_ROW_STEPS", 1)
        monkeypatch.setattr(torch, "get_num_threads", lambda: 2)

    return use


def test_replicas_find_the_weights_of_one_process(two_replicas):
    recipe = flock(links=LATE, gradients={"window": 10}, validation={"episodes": 1, "every": 4})
    alone = sim.train(recipe)
    two_replicas()
    copies = set()
    together = sim.train(recipe, progress=lambda task, done: copies.update(multiprocessing.active_children()))
    assert len(copies) == 1
    assert not multiprocessing.active_children()
    np.testing.assert_allclose(history(together), history(alone), rtol=1e-8)
    found, expected = (Weights.load(result.weights).network.state_dict() for result in (together, alone))
    torch.testing.assert_close(found, expected)


def test_a_training_whose_replica_died_goes_on_from_its_checkpoint(two_replicas, tmp_path):
    two_replicas()

    def kill_the_copy(task, done):
        if done > 0.5:
            for copy in multiprocessing.active_children():
                copy.kill()

    with pytest.raises(sim.RunError, match="a process of this training died"):
        sim.train(flock(), tmp_path, progress=kill_the_copy)
    seen = []
    resumed = sim.train(flock(), tmp_path, progress=lambda task, done: seen.append(done))
    assert seen[0] > 0.3
    np.testing.assert_array_equal(history(resumed), history(sim.train(flock())))
