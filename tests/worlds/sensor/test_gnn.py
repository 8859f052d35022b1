"""Tests what the bundled GNN achieves, and what holds for it whatever its weights."""

import numpy as np
import pytest
import torch

import sim
from agents.sensor.gains import MOST_NOISE, Gains
from sim.scenario.build import build_world
from tests.support import job_of, needs_shared
from tests.worlds.sensor.stations import NAN, cost, flown, generated, molene, recorded


@pytest.mark.parametrize("links", [[], [{"kind": "loss", "p": 0.3}]])
def test_the_bundled_gnn_lies_between_the_baselines_and_the_expert(links):
    scenario = sim.load("sensor", {"seed": 77, "episodes": 4, "links": links, "world.nodes": 40})
    kinds = ("expert", "gnn", "tikhonov", "own")
    costs = [sim.run(sim.load(scenario, {"controller": kind})).metrics["cost"] for kind in kinds]
    assert costs == sorted(costs)


@pytest.mark.parametrize("missing", [0, 0.3, 0.7])
@pytest.mark.parametrize("noise", [0, 0.2, 1, 3, 6])
def test_the_bundled_gnn_is_no_worse_than_own_at_any_noise(noise, missing):
    world = {"world.nodes": 24, "world.steps": 60, "world.noise": noise, "world.missing": missing}
    scenario = sim.load("sensor", {"seed": 78, "episodes": 3} | world)
    assert cost(scenario, "gnn") <= cost(scenario, "own")


@pytest.mark.parametrize("noise", [0, 0.5])
def test_whatever_its_weights_the_gnn_keeps_an_estimate_near_its_reading(noise):
    job = job_of(generated(noise=noise, steps=40))
    generator = torch.Generator().manual_seed(0)
    for parameter in job.program.parameters():
        parameter.data.normal_(0, 3, generator=generator)
    run = flown(job)
    assert np.isfinite(run["action"]).all()
    assert abs(run["seen"] * (run["action"] - run["reading"])).max() <= MOST_NOISE * noise / 3 * (1 + 1e-9)


@pytest.mark.parametrize("noise", [0, 2, 6])
@pytest.mark.parametrize(
    "cut_off",
    [{"links": [{"kind": "loss", "p": 1}]}, {"links": [{"kind": "delay", "rounds": 4}]}, {"field": {"length": 0.1}}],
    ids=["unheard", "late", "unrelated"],
)
def test_a_station_that_no_neighbour_can_help_runs_own(cut_off, noise):
    gnn, own = (flown(job_of(generated(kind, noise=noise, steps=40, **cut_off)))["action"] for kind in ("gnn", "own"))
    np.testing.assert_allclose(gnn, own, atol=1e-12)


def test_a_station_that_loses_its_neighbours_goes_over_to_own():
    links = [{"kind": "crash", "nodes": list(range(1, 9)), "from": 10}]
    gnn, own = (flown(job_of(generated(kind, links, steps=60)))["action"][:, 0] for kind in ("gnn", "own"))
    assert abs(gnn - own)[:10].max() > 0.1
    assert abs(gnn - own)[-10:].max() < 1e-3


def test_the_sensing_gains_keeps_its_meaning(tmp_path, unequal):
    """Weights files name this sensing, so a network must give the cost that it gave when they were written."""
    controller = {
        "kind": "gnn",
        "sensing": "gains",
        "schedule": "delayed",
        "layers": [{"taps": [[[0] * Gains.outputs] * Gains.features]}],
    }
    job = job_of(recorded(tmp_path, unequal[:80], controller, noise=1))
    for parameter in job.program.parameters():
        parameter.data.copy_(0.02 * torch.arange(parameter.numel()).sin().view_as(parameter))
    run = flown(job)
    assert np.square(run["action"] - run["target"]).mean() == pytest.approx(0.0427105007, rel=1e-6)


def test_an_extreme_reading_stands_and_does_not_spread(tmp_path, values):
    values[69:76, 0] = 400
    values[70:75, 1:3] = NAN
    table = sim.run(recorded(tmp_path, values, "gnn", missing=0)).outputs
    estimates = table["estimate"].to_numpy().reshape(values.shape)
    known = ~np.isnan(values)
    np.testing.assert_allclose(estimates[known], values[known], atol=1e-4)
    assert abs(estimates[70:75, 1:3] - np.nanmean(values[70:75, 3])).max() < 6


def test_the_gnn_treats_cold_as_it_treats_heat(tmp_path, values):
    warm, cold = (sim.run(recorded(tmp_path, sign * values, "gnn")).outputs["estimate"] for sign in (1, -1))
    np.testing.assert_allclose(warm, -cold, atol=1e-4)


def test_the_gnn_gives_the_same_estimates_in_blocks_of_rows(monkeypatch):
    whole = flown(job_of(generated()))
    monkeypatch.setattr("gnn.network.BLOCK_ROWS", 4)
    np.testing.assert_allclose(flown(job_of(generated()))["action"], whole["action"], atol=1e-12)


@needs_shared
def test_molene():
    scenario = molene(noise=2, missing=0.3)
    series = build_world(scenario).source.series
    assert (series.values.shape, series.dt) == ((744, 37), 3600)
    assert series.values.mean() == pytest.approx(281.309, abs=5e-4)
    kinds = "expert", "gnn", "tikhonov", "own"
    expert, gnn, tikhonov, own = (sim.run(sim.load(scenario, {"controller": kind})).metrics for kind in kinds)
    assert expert["cost"] < tikhonov["cost"] < own["cost"] < 2
    assert gnn["cost"] < (expert["cost"] + tikhonov["cost"]) / 2
    assert gnn["held_out"] ** 2 == pytest.approx(gnn["cost"] ** 2 + 2**2, rel=0.1)


@needs_shared
@pytest.mark.parametrize(("noise", "missing"), [(0, 0.1), (0.3, 0), (5.5, 0.3)])
def test_the_bundled_gnn_is_no_worse_than_own_on_molene(noise, missing):
    scenario = molene(noise=noise, missing=missing)
    assert cost(scenario, "gnn") <= cost(scenario, "own")
