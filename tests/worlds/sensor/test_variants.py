"""Tests the variants of the world that training episodes draw."""

from dataclasses import replace

import numpy as np
import pytest

import sim
from sim.draws import TRAINING, VALIDATION
from sim.errors import InputError
from tests.support import job_of
from tests.worlds.sensor.stations import flown, generated


def test_only_training_episodes_draw_variants():
    variant = {"noise": {"between": [3, 6]}, "missing": 0, "neighbours": 2, "fields": [{"deviation": 6}, {}]}
    plain = job_of(generated("own", steps=60))
    varied = job_of(generated("own", steps=60, variants=[variant]))
    for first in (0, VALIDATION):
        runs = [flown(replace(job, episodes=range(first, first + 1))) for job in (plain, varied)]
        np.testing.assert_array_equal(runs[0]["action"], runs[1]["action"])

    run = flown(replace(varied, episodes=range(TRAINING, TRAINING + 40)))
    assert run["seen"].all()
    assert 1 <= run["noise"].min() < 1.2 < 1.8 < run["noise"].max() <= 2
    assert ((run["reading"] - run["target"]) / run["noise"]).std() == pytest.approx(1, rel=0.03)
    assert run["target"].var() == pytest.approx(2**2 + 1, rel=0.2)
    first, second = (varied.world.adjacency(TRAINING + number) for number in range(2))
    assert (first != second).nnz
    assert 2 * 9 <= first.nnz <= 4 * 9


def test_stations_that_feel_a_field_unequally_are_calibrated_for_it():
    variant = {"fields": [{"duration": 0.01, "spread": 0.5}, {"duration": 0.01, "length": 10, "spread": 0.3}]}
    job = job_of(generated("own", steps=300, variants=[variant]))
    episodes = range(TRAINING, TRAINING + 8)
    run = flown(replace(job, episodes=episodes))
    assert run["deviation"].std() > 0.2
    assert abs(np.log(run["target"].std(0) / 2**0.5 / run["deviation"][0])).mean() < 0.06
    errors = []
    for episode, field in zip(episodes, np.split(run["target"] / 2**0.5, 8, 1), strict=True):
        links = job.world.adjacency(episode).tocoo()
        variogram = np.square(field[:, links.row] - field[:, links.col]).mean(0)
        errors += list(links.data - 1 / (1 + variogram / 0.2))
    assert np.abs(errors).mean() < 0.03


def test_volatility_makes_calm_and_stormy_spells_of_the_same_mean_power():
    job = job_of(generated("own", steps=100, variants=[{"volatility": 0.4, "fields": [{"length": 1, "duration": 1}]}]))
    field = flown(replace(job, episodes=range(TRAINING, TRAINING + 60)))["target"]
    assert np.mean(field**2) == pytest.approx(1, rel=0.15)
    assert np.mean(field**4) / np.mean(field**2) ** 2 == pytest.approx(3 * np.exp(4 * 0.4**2), rel=0.25)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"train.method": "imitate"}, "set world.variants to"),
        ({"train.schedule": "rounds", "train.layers": [{}]}, "needs the schedule 'delayed'"),
        ({"train.layers": [{"features": 1}]}, "the sensing takes"),
        ({"world.variants": [{"noise": {"between": [2, 1]}}]}, "from a number up to a larger one"),
        (
            {"world.variants": [{"missing": {"between": [0, 2]}}]},
            "variants.0.missing: should be less than or equal to 1",
        ),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(keys, cause):
    with pytest.raises(InputError, match=cause):
        sim.train(sim.load("sensor", keys))
