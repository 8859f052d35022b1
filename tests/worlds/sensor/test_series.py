"""Tests how a user's own series is read, calibrated, split and scored."""

from dataclasses import replace

import numpy as np
import pytest

import sim
from sim.draws import TRAINING, VALIDATION
from sim.errors import InputError
from sim.readers.series import read_series
from sim.scenario.build import build_world
from sim.worlds.sensor.fields import MOST_UNEQUAL
from sim.worlds.sensor.fitting import fitted_kalman
from tests.support import job_of
from tests.worlds.sensor.stations import NAN, flown, recorded


def test_a_station_is_calibrated_to_its_own_swing(tmp_path, unequal):
    def deviation(values):
        return build_world(sim.load(recorded(tmp_path, values))).source.deviation

    np.testing.assert_allclose(deviation(unequal), [0.5, 1, 1, 1.5], rtol=0.07)
    wild, stuck, brief = unequal.copy(), unequal.copy(), unequal.copy()
    wild[[5, 90], 1] = 400
    np.testing.assert_allclose(deviation(wild), deviation(unequal), rtol=0.03)
    stuck[:, 0] = 280
    assert 1 / MOST_UNEQUAL <= deviation(stuck)[0] < 0.4
    brief[3:, 0] = brief[:, 3] = NAN
    np.testing.assert_allclose(deviation(brief), 1, rtol=0.03)
    dry = np.zeros_like(unequal)
    dry[7] = 1
    np.testing.assert_array_equal(deviation(dry), 1)


@pytest.mark.parametrize("controller", ["gnn", "tikhonov"])
def test_a_calm_station_follows_lively_neighbours_by_its_own_measure(tmp_path, unequal, controller):
    unequal[300:, 0] = NAN
    estimates = sim.run(recorded(tmp_path, unequal, controller, missing=0)).outputs["estimate"].to_numpy()
    assert np.polyfit(unequal[310:, 1], estimates[::4][310:], 1)[0] == pytest.approx(0.5, abs=0.1)


def test_a_series_is_scored_on_its_test_period_and_written_out(tmp_path, values):
    result = sim.run(recorded(tmp_path, values, noise=0.5, missing=0.3))
    table = result.outputs
    assert table.index[4] == "2024-03-01T00:10:00"
    assert table["node"].tolist() == list("abcd") * 80
    np.testing.assert_allclose(table["truth"], values.ravel(), atol=1e-5)
    test = table[60 * 4 :].dropna()
    assert table["scored"].sum() == test["scored"].sum() == len(test)
    held_out = test[test["held_out"] == 1]
    assert result.metrics["cost"] == pytest.approx(((test.estimate - test.truth) ** 2).mean() ** 0.5, abs=1e-5)
    assert result.metrics["held_out"] == pytest.approx(
        np.mean((held_out.estimate - held_out.reading) ** 2) ** 0.5, 1e-4
    )
    assert result.metrics["cost"] < 1  # in kelvin, and so with each station's own level put back


@pytest.mark.parametrize("controller", ["gnn", "own", "tikhonov"])
def test_exact_readings_come_back_unchanged(tmp_path, values, controller):
    assert sim.run(recorded(tmp_path, values, controller, missing=0)).metrics == {"cost": pytest.approx(0, abs=1e-12)}


@pytest.mark.parametrize(("episode", "end"), [(TRAINING, 48), (VALIDATION, 60)])
def test_nothing_is_learned_from_a_later_period(tmp_path, values, episode, end):
    def learned(values):
        job = replace(job_of(recorded(tmp_path, values)), episodes=range(episode, episode + 6))
        run = flown(job)
        fitted = [job.world.graph.matrix.data, fitted_kalman(job.world, 2, None).transition.numpy()]
        return np.concatenate([part.ravel() for part in (run["target"], run["action"], *fitted)])

    later, earlier = values.copy(), values.copy()
    later[end:] += 5
    earlier[end - 1 :] += 5
    np.testing.assert_array_equal(learned(later), learned(values))
    assert not np.array_equal(learned(earlier), learned(values))


@pytest.mark.parametrize("controller", ["gnn", "tikhonov", "expert"])
def test_a_station_with_no_readings_follows_its_neighbours(tmp_path, values, controller):
    truth, values[:, 1] = np.nanmean(values - np.arange(4), 1), NAN
    estimates = sim.run(recorded(tmp_path, values, controller, noise=0.2)).outputs["estimate"]
    assert np.corrcoef(estimates[1::4], truth)[0, 1] > 0.8


def test_training_on_a_series_with_gaps_lowers_the_cost(tmp_path, values):
    train = {
        "layers": [{}],
        "iterations": 30,
        "batch": 4,
        "steps": 6,
        "learning_rate": 0.1,
        "validation": {"episodes": 2},
    }
    history = sim.train(recorded(tmp_path, values, "gnn", noise=0.5) | {"train": train}).table("training")
    assert history["validation"].iloc[-1] < history["validation"].iloc[0] / 2


@pytest.mark.parametrize(
    "text",
    [
        "time,a,b\n0,1.5,\n60,NA,4\n180,5,6\n",
        "b;a;Time\r\n6;5;180\r\n;1,5;0\r\n4;-;60\r\n;;120\r\n",
        "station,time,value\nb,60,4\na,0,1.5\na,180,5\nb,180,6\n",
        ",time,a,b\n0,0,1.5,\n1,60,,4\n2,180,5,6\n",
        "when\ta\tb\n2024-03-31T01:59+01:00\t1.5\tnan\n2024-03-31T03:00+02:00\t\t4\n2024-03-31T03:02+02:00\t5\t6\n",
    ],
)
def test_the_shapes_of_a_series(tmp_path, text):
    (tmp_path / "series.csv").write_text(text)
    series = read_series(tmp_path / "series.csv", ["a", "b"])
    np.testing.assert_array_equal(series.values, [[1.5, NAN], [NAN, 4], [NAN, NAN], [5, 6]])
    assert series.dt == 60


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,a,B\n0,1,2\n1,1,2\n", "no station 'B'; did you mean 'b'"),
        ("time,a\n0,1\n1,1\n", "'b' is missing"),
        ("time,a,b,a\n0,1,2,3\n1,1,2,3\n", "'a' has two columns"),
        ("time,a,b\n0,1,2\n1,1,2\n1,3,4\n", "line 4.*line 3 has readings of the same time"),
        ("time,a,b\n0,1,2\n2,1,2\n4,1,2\n5,1,2\n", "line 5.*not a whole number of steps of 2 s"),
        ("time,a,b\n0,1,2\n1,1,2\n1e12,1,2\n", "line 4.*the limit is"),
        ("time,a,b\n0,1,2\n1,broken,2\n", "line 3, column 'a'"),
        ("time a b\n0 1 2\n1 2\n2 1 2\n", "line 3.*missing"),
        ("time,a,b\n01/02/2024,1,2\n02/02/2024,1,2\n", "time_format: day-first"),
        ("time,a,b\n0,1,2\n", "more than one time"),
        ("time,station,wind,rain\n0,a,1,2\n1,b,1,2\n", "name one as variable"),
    ],
)
def test_a_bad_series_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "series.csv").write_text(text)
    with pytest.raises(InputError, match=f"series.csv.*{cause}"):
        read_series(tmp_path / "series.csv", ["a", "b"])


def test_a_number_may_mark_the_gaps(tmp_path, values):
    marked = sim.run(recorded(tmp_path, np.nan_to_num(values, nan=-999), no_data=-999)).metrics
    assert marked == sim.run(recorded(tmp_path, values)).metrics


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"steps": 5}, "world.steps: applies to a generated field"),
        ({"graph": None}, "a series needs its stations"),
        ({"split": {"training": 0.9}}, "nothing for the test"),
        ({"split": {"training": 0.05}}, "the training period has readings at 4 of the 80 times"),
        ({"series": None, "graph": {"generator": "path", "args": {"n": 3}}}, "needs the stations' positions"),
    ],
)
def test_a_bad_world_is_refused_with_its_cause(tmp_path, values, world, cause):
    with pytest.raises(InputError, match=cause):
        sim.run(recorded(tmp_path, values, **world))
