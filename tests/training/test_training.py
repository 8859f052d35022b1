import networkx as nx
import numpy as np
import pytest
import torch

import sim
from agents.program import Program
from gnn import Weights
from gnn.response import network_lipschitz
from sim.training.command import prepare
from tests.links.test_stacks import EVERYTHING
from tests.support import assert_same_run, flock_scenario, on_engine, watched, write_signal

SMALL = {"iterations": 12, "batch": 3, "validation": {"episodes": 4, "every": 4}, "learning_rate": 0.02}
RECURRENT = {"sensing": "approach", "shift": "mean", "layers": [{"kind": "recurrent", "features": 8, "message": 2}, {}]}


def flock(**train):
    return flock_scenario(nodes=10, steps=25, episodes=4, output={"report": False}) | {
        "train": SMALL | RECURRENT | train
    }


def averaging(layers, **train):
    """The nodes of a small graph must each find the mean of a random signal."""
    world = {"kind": "signal", "graph": nx.petersen_graph(), "target": "mean"}
    train = SMALL | {"method": "supervise", "iterations": 150, "batch": 16, "layers": layers} | train
    return {"episodes": 50, "dtype": "float64", "world": world, "train": train, "output": {"report": False}}


def test_supervision_finds_the_filter_that_averages_exactly():
    """On the Petersen graph A² + A − 2I is all ones."""
    layers = [{"taps": 3, "bias": False}]
    result = sim.train(averaging(layers, scale=3, iterations=400, learning_rate=0.1, validation={"every": 100}))
    taps = Weights.load(result.weights).network.layers[0].taps.detach().ravel()
    np.testing.assert_allclose(taps, [-0.2, 0.3, 0.9], atol=1e-3)
    assert result.metrics["cost"] < 1e-3


@pytest.mark.parametrize("kind", ["filter", "aggregation", "messages", "edge_variant"])
def test_every_feed_forward_architecture_learns(kind):
    result = sim.train(
        averaging(
            [{"kind": kind, "features": 8} | ({"taps": 3} if kind == "filter" else {}), {}], iterations=60, shift="mean"
        )
    )
    validation = result.table("training")["validation"]
    assert validation.min() < 0.5 * validation[0]


def test_a_target_from_a_file(random, tmp_path):
    x = random.normal(size=(10, 1))
    files = {"world.signal": write_signal(tmp_path / "x.csv", x), "world.noise": 0.01}
    files["world.target"] = write_signal(tmp_path / "y.csv", np.hstack([2 * x, -x]))
    result = sim.train(sim.load(averaging([{}], learning_rate=0.1), files))
    np.testing.assert_allclose(result.outputs, np.hstack([2 * x, -x]), atol=0.1)


def test_the_lipschitz_penalty_lowers_the_constant():
    constants = []
    for weight in (0, 0.05):
        result = sim.train(averaging([{"taps": 4, "features": 4}, {}], scale="spectral", lipschitz=weight))
        constants.append(
            network_lipschitz([layer.taps for layer in Weights.load(result.weights).network.layers], (-1, 1))
        )
    assert constants[1] < 0.5 * constants[0]


@pytest.mark.parametrize("method", ["simulate", "imitate"])
def test_a_flock_learns_and_its_weights_serve_another_size(method, tmp_path):
    result = sim.train(flock(method=method, iterations=30) | {"output": {"report": True}}, tmp_path / "run")
    history = result.table("training")
    assert result.summary["training"]["validation"] == history["validation"].min() < 0.5 * history["validation"][0]
    assert f"is {history['validation'].min():.4g}, against {history['validation'][0]:.4g} before" in result.answer
    assert (result.folder / "figures" / "training.png").exists()
    assert sim.run(result.folder / "scenario.yaml").metrics == result.metrics
    assert Weights.load(result.weights).recipe["train"]["method"] == method
    larger = sim.run(flock_scenario({"kind": "gnn", "weights": result.weights}, nodes=200, steps=25))
    assert larger.steps["cost"].iloc[-1] < 0.5 * larger.steps["cost"][0]


def test_the_gradient_through_the_simulator_matches_finite_differences():
    layers = [{"taps": 3, "features": 4, "activation": "tanh"}, {}]
    links = [[{"kind": "loss", "p": 0.3}], [{"kind": "delay", "jitter": 2}, {"kind": "noise", "std": 0.01}]]
    scenario = sim.load(
        flock(sensing="paper", layers=layers, links=links, penalties={"proximity": 100, "unrest": 1}, batch=40)
    )
    _, learner, trainer = prepare(scenario)
    next(trainer.method.losses(0)).backward()
    weight, losses = learner.network.layers[0].weight, []
    with torch.no_grad():
        for nudge in (1e-6, -2e-6):
            weight[1, 7] += nudge
            losses.append(next(trainer.method.losses(0)).item())
    assert weight.grad[1, 7].item() == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-4)


def test_muon_moves_an_inner_matrix_by_about_as_much_in_every_direction():
    spreads = {}
    for optimizer in ("adam", "muon"):
        _, learner, trainer = prepare(sim.load(flock(optimizer=optimizer)))
        before = (weight := learner.network.layers[0].candidate.weight).detach().clone()
        next(trainer.method.losses(0)).backward()
        trainer.optimizer.step(0)
        sizes = torch.linalg.svdvals(weight.detach() - before)
        spreads[optimizer] = sizes[0] / sizes[3]
    assert spreads["muon"] < 1.8 < spreads["adam"]


@pytest.mark.parametrize(("method", "optimizer"), [("simulate", "muon"), ("imitate", "adam")])
def test_an_interrupted_training_resumes_to_the_same_weights(method, optimizer, tmp_path):
    links = [{"kind": "loss", "p": {"between": [0, 0.5]}}]
    scenario = flock(method=method, optimizer=optimizer, dagger={"every": 3}, links=links)
    whole, seen = sim.train(scenario), []

    def interrupt(task, done):
        if done > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sim.train(scenario, tmp_path, progress=interrupt)
    with pytest.raises(sim.InputError, match="unfinished work from another scenario"):
        sim.train(scenario | {"seed": 1}, tmp_path)
    resumed = sim.train(scenario, tmp_path, progress=lambda task, done: seen.append(done))
    assert seen[0] == 9 / 12
    assert resumed.weights.read_bytes() == whole.weights.read_bytes()
    assert list(resumed.table("training")["validation"]) == list(whole.table("training")["validation"])
    assert not (tmp_path / ".partial").exists()


def test_the_best_validated_network_is_the_one_kept():
    scenario = sim.load(flock(layers=None, sensing=None, shift=None, learning_rate=1.0))
    result = sim.train(scenario)
    assert result.summary["training"]["best_iteration"] == 0
    assert "Training did not help" in result.answer
    assert result.metrics == sim.run(scenario).metrics


def test_training_validation_and_test_episodes_are_apart(monkeypatch):
    job, _, trainer = prepare(sim.load(flock()))
    start, seen = job.world.start, []
    monkeypatch.setattr(job.world, "start", lambda rows: seen[-1].update(rows.episode) or start(rows))
    for phase in (
        lambda: [next(trainer.method.losses(k)) for k in range(3)],
        trainer.method.score,
        lambda: on_engine(job, "local"),
    ):
        seen.append(set())
        phase()
    assert [len(episodes) for episodes in seen] == [9, 4, 4]
    assert len(set.union(*seen)) == 17


def test_ranges_are_drawn_for_each_episode():
    stacks = [[{"kind": "loss", "p": {"between": [0.2, 1]}}], [{"kind": "delay", "rounds": {"between": [1, 3]}}]]
    conditions = prepare(sim.load(flock(links=stacks)))[2].method.conditions
    _, fates = on_engine(watched(conditions.of(range(60))), "central")
    episodes = [fates["episode"] == episode for episode in range(60)]
    losses = [(fates["fate"][rows] == 1).mean() for rows in episodes]
    assert not any(losses[1::2])
    assert 0.15 < min(losses[::2]) < 0.35 < 0.85 < max(losses[::2])
    assert {tuple(set(fates["delay"][rows])) for rows in episodes[1::2]} == {(1,), (2,), (3,)}


def test_a_stack_for_each_episode_acts_as_it_would_on_all():
    job, _, trainer = prepare(sim.load(flock(links=[EVERYTHING]) | {"links": EVERYTHING}))
    mixed = trainer.method.conditions.of(job.episodes)
    runs = on_engine(watched(mixed), "central"), on_engine(watched(job), "local")
    for _, fates in runs:
        del fates["cause"]  # training does not ask which model it was
    assert_same_run(*runs)


@pytest.mark.parametrize(
    ("train", "cause"),
    [
        ({"method": "supervise"}, "needs a world with targets"),
        ({"penalties": {"unrst": 1}}, "did you mean 'unrest'"),
        ({"batch": 10**9}, "would take about"),
        ({"lipschitz": 1}, "defined for filter layers only"),
        ({"schedule": "rounds"}, "a recurrent layer needs the schedule 'delayed'"),
        ({"layers": [{"kind": "edge_variant"}]}, "needs a fixed graph"),
        ({"worlds": [{}, {"sped": 1}]}, r"train\.worlds\.1\.sped: unknown key; did you mean 'speed'"),
        ({"worlds": [{"speed": -1}]}, r"train\.worlds\.0\.speed: should be greater"),
        ({"worlds": [{"kind": "sensor"}]}, "one kind of world"),
        ({"worlds": [{}], "method": "imitate"}, "expert of one world"),
        ({"gradients": {"window": 5}, "method": "imitate"}, "takes no gradient through the world"),
        ({"layers": [{"kind": "attention", "heads": 5}]}, "cannot be shared equally"),
        ({"layers": [{}, {}]}, "layers.0.features: missing"),
        ({"links": [{"kind": "loss", "p": {"between": [0, 2]}}]}, r"train\.links\.0\.0\.p: should be less than"),
    ],
)
def test_a_training_that_cannot_work_is_refused(train, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.train(flock(**train))


@pytest.mark.parametrize("own", [False, True])
def test_weights_are_refused_far_beyond_the_settings_of_their_training(own):
    class Steer(Program):
        def __init__(self):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.tensor(-1.0))

        def message(self, readings, memory):
            return {}

        def update(self, readings, memory, inbox):
            return {}, self.gain * readings["state"][:, 2:]

    scenario = flock(iterations=2)
    if own:
        scenario |= {"controller": Steer, "train": SMALL | {"iterations": 2}}
    trained = sim.train(sim.load(scenario, {"world.dt": 0.04}))
    scenario = sim.load(scenario, {"controller.weights": trained.weights})
    assert sim.run(sim.load(scenario, {"world.dt": 0.08})).metrics["cost"] > 0
    with pytest.raises(sim.InputError, match=r"trained with world.dt: 0.04, and serve up to 0.08, not 0.1"):
        sim.run(sim.load(scenario, {"world.dt": 0.1}))
    assert sim.run(sim.load(scenario, {"world.dt": 0.1, "controller.extrapolate": True})).metrics["cost"] > 0


@pytest.mark.parametrize(
    ("world", "key", "value"), [("flocking", "dt", 0.11), ("flocking", "speed", 13), ("traffic", "dt", 20)]
)
def test_the_bundled_weights_know_their_settings(world, key, value):
    with pytest.raises(sim.InputError, match=f"trained with world.{key}.*controller.extrapolate"):
        sim.check(sim.load(world, {f"world.{key}": value}))
