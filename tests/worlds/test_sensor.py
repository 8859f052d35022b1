"""The sensor world, against closed forms and dense solves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import sim
from agents.sensor.gains import MOST_NOISE, Gains
from sim.draws import TRAINING, VALIDATION, Rows
from sim.errors import InputError
from sim.readers.series import read_series
from sim.scenario.build import build_world
from sim.worlds.sensor.fields import MOST_UNEQUAL
from sim.worlds.sensor.fitting import MAX_STATIONS, covariance, fitted_kalman
from tests.support import SHARED, assert_same_run, job_of, needs_shared, on_engine, on_threads

STATIONS = "station,x,y\na,0,0\nb,1,0\nc,2,1\nd,4,0\n"
NAN = np.nan


def generated(controller="gnn", links=(), **world):
    world = {"kind": "sensor", "nodes": 9, "steps": 12} | world
    return {"dtype": "float64", "world": world, "controller": controller, "links": list(links)}


def recorded(folder, values, controller="tikhonov", **world):
    (folder / "stations.csv").write_text(STATIONS)
    times = pd.date_range("2024-03-01", periods=len(values), freq="10min", name="time")
    pd.DataFrame(values, times, list("abcd")).to_csv(folder / "series.csv")
    files = {"graph": {"file": folder / "stations.csv", "neighbours": 2}, "series": folder / "series.csv"}
    return {"dtype": "float64", "world": {"kind": "sensor"} | files | world, "controller": controller}


@pytest.fixture
def values(random):
    """Four stations that follow one random walk, each at its own level, with a tenth of the values missing."""
    values = 280 + np.arange(4) + random.normal(size=(80, 1)).cumsum(0) + random.normal(0, 0.2, (80, 4))
    return np.where(random.random(values.shape) < 0.1, NAN, values.round(3))


@pytest.fixture
def unequal(random):
    """Four stations that follow one smooth swing, each by its own factor."""
    swing = np.convolve(random.normal(size=419), np.hanning(20), "valid")
    return 280 + np.outer(swing, [0.5, 1, 1, 1.5]).round(3)


def flown(job):
    """Each field of the state, and the action, as [steps, rows]."""
    states, _ = on_engine(job, "local")
    return {name: column.reshape(job.world.steps, -1) for name, column in states.items()}


def cost(scenario, controller):
    return sim.run(sim.load(scenario, {"controller": controller, "output.record": False})).metrics["cost"]


def molene(**world):
    folder = SHARED / "data" / "molene"
    files = {"graph": {"file": folder / "stations.csv", "neighbours": 6}, "series": folder / "temperatures.csv"}
    return sim.load({"seed": 77, "world": {"kind": "sensor"} | files | world})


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


def test_a_run_too_large_for_the_expert_still_has_its_report(tmp_path):
    scenario = generated(nodes=MAX_STATIONS + 1, steps=3)
    result = sim.run(scenario, tmp_path / "run")
    assert f"at most {MAX_STATIONS} stations" in result.summary["no_expert"]
    assert {"field.png", "stations.png"} <= {path.name for path in (result.folder / "figures").iterdir()}
    assert sim.run(result.folder / "scenario.yaml").metrics == result.metrics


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


@pytest.mark.parametrize("nodes", [65, MAX_STATIONS])
def test_the_expert_runs_at_every_size_that_it_serves(nodes, tmp_path):
    reported = sim.run(generated(nodes=nodes, steps=3), tmp_path)
    assert (tmp_path / "report.html").exists()
    assert reported.summary["expert"] == pytest.approx(sim.run(generated("expert", nodes=nodes, steps=3)).metrics)
