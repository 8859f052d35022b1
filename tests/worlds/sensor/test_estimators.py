"""Tests the generated field, the classical estimators and the expert against independent answers."""

import numpy as np
import pytest
import torch

import sim
from sim.draws import Rows
from sim.worlds.sensor.fitting import MAX_STATIONS, covariance
from tests.support import assert_same_run, job_of, on_engine, on_threads
from tests.worlds.sensor.stations import NAN, flown, generated


def matern(positions, steps):
    """The covariance of the default field over (step, station)."""
    points = np.array([[*place / 100, step / 8] for step in range(steps) for place in positions])
    reach = 3**0.5 * np.linalg.norm(points[:, None] - points, axis=2)
    return (1 + reach) * np.exp(-reach)


def conditional(joint, run, noise, step):
    """[stations], the Gaussian mean at `step` given the readings seen so far."""
    stations, seen = run["seen"].shape[1], np.flatnonzero(run["seen"][: step + 1])
    weights = np.linalg.solve(joint[np.ix_(seen, seen)] + noise**2 * np.eye(len(seen)), run["reading"].ravel()[seen])
    return joint[step * stations : (step + 1) * stations, seen] @ weights


def test_the_field_has_its_stated_covariance_noise_and_gaps():
    job = job_of(generated("own", nodes=4, steps=54, field={"length": 25}), episodes=1200)
    run = {name: column[44:] for name, column in flown(job).items()}  # across a seam of the steps computed at once
    samples = run["target"].reshape(10, 1200, 4).swapaxes(0, 1).reshape(1200, -1)
    np.testing.assert_allclose(samples.T @ samples / 1200, matern(4 * job.world.graph.positions, 10), atol=0.13)
    assert 3 * (run["reading"] - run["target"]).std() == pytest.approx(2, rel=0.02)
    assert run["seen"].mean() == pytest.approx(0.7, abs=0.01)


def test_own_is_the_conditional_mean_of_its_model():
    run = flown(job_of(generated({"kind": "own", "persistence": 0.8, "change": 0.6})))
    joint = np.kron(0.8 ** abs(np.subtract.outer(range(12), range(12))), np.eye(9))
    np.testing.assert_allclose(run["action"], [conditional(joint, run, 2 / 3, step) for step in range(12)], atol=1e-12)


def test_tikhonov_converges_to_the_regularised_solution():
    settings = {"persistence": 0.8, "change": 0.6, "smoothing": 0.5, "sharpness": 2, "rounds": 80}
    job = job_of(generated({"kind": "tikhonov", **settings}, steps=1))
    run, weights = flown(job), job.world.graph.matrix.toarray() ** 2
    trust = run["seen"][0] / (2 / 3) ** 2
    system = np.diag(1 + trust) + 0.5 * (np.diag(weights.sum(1)) - weights)
    np.testing.assert_allclose(run["action"][0], np.linalg.solve(system, trust * run["reading"][0]), atol=1e-7)


def test_tikhonov_that_hears_nobody_is_own():
    settings = {"persistence": 0.9, "change": 0.3}
    deaf = flown(job_of(generated({"kind": "tikhonov", **settings}, [{"kind": "loss", "p": 1}])))
    np.testing.assert_allclose(deaf["action"], flown(job_of(generated({"kind": "own", **settings})))["action"])


def test_the_expert_is_the_conditional_mean_of_its_model_and_near_the_best_possible():
    job = job_of(generated({"kind": "expert", "order": 2}, steps=30))
    run, kalman = flown(job), job.program
    # Every x(t), as a linear map of the first state and the innovations.
    sources = torch.block_diag(kalman.prior, *[kalman.innovation] * 30).numpy()
    unit = np.split(np.eye(len(sources)), 32)
    maps = [unit[1], unit[0]]
    for innovation in unit[2:]:
        maps.append(kalman.transition.numpy() @ np.vstack([maps[-1], maps[-2]]) + innovation)
    joint = np.vstack(maps[2:]) @ sources @ np.vstack(maps[2:]).T
    np.testing.assert_allclose(run["action"], [conditional(joint, run, 2 / 3, t) for t in range(30)], atol=1e-8)
    best = np.array([conditional(matern(job.world.graph.positions, 30), run, 2 / 3, t) for t in range(30)])
    assert np.square(run["action"] - best).mean() < 0.05 * np.square(best - run["target"]).mean()


def test_the_fit_recovers_a_covariance_through_gaps(random):
    truth = np.array([[1, 0.9, -0.5], [0.9, 2, 0], [-0.5, 0, 1]])
    windows = random.multivariate_normal(np.zeros(3), truth, 1500)
    whole = windows.T @ windows / len(windows)
    windows[random.random(windows.shape) < 0.3] = NAN
    np.testing.assert_allclose(covariance(windows, 3, 0), whole, atol=0.08)


@pytest.mark.parametrize("controller", ["gnn", "tikhonov", "expert"])
def test_the_engines_agree(controller):
    links = [{"kind": "loss", "p": 0.3}, {"kind": "crash", "nodes": [2], "from": 4, "until": 8}]
    job = job_of(generated(controller, links), episodes=2)
    central = on_engine(job, "central")
    assert_same_run(on_engine(job, "local"), central)
    assert_same_run(on_threads(job, 3), central)


def test_a_held_out_reading_reaches_no_station():
    job = job_of(generated())
    rows = Rows.grid(0, range(5), np.arange(9))
    state = job.world.start(rows)
    changed = state | {"target": state["target"] + 1, "reading": state["reading"] + 1 - state["seen"]}
    assert not state["seen"].all()
    torch.testing.assert_close(job.world.readings(changed, rows, 0), job.world.readings(state, rows, 0))


def test_a_run_too_large_for_the_expert_still_has_its_report(tmp_path):
    scenario = generated(nodes=MAX_STATIONS + 1, steps=3)
    result = sim.run(scenario, tmp_path / "run")
    assert f"at most {MAX_STATIONS} stations" in result.summary["no_expert"]
    assert {"field.png", "stations.png"} <= {path.name for path in (result.folder / "figures").iterdir()}
    assert sim.run(result.folder / "scenario.yaml").metrics == result.metrics


@pytest.mark.parametrize("nodes", [65, MAX_STATIONS])
def test_the_expert_runs_at_every_size_that_it_serves(nodes, tmp_path):
    reported = sim.run(generated(nodes=nodes, steps=3), tmp_path)
    assert (tmp_path / "report.html").exists()
    assert reported.summary["expert"] == pytest.approx(sim.run(generated("expert", nodes=nodes, steps=3)).metrics)
