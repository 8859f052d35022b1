"""The grid's physics against independent answers."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pypower import api as pypower
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import sim
from sim.draws import TRAINING, Rows
from sim.errors import InputError
from sim.readers.power.cases import read_case
from sim.worlds.grid.flow import dc_angles, dispatch
from tests.support import SHARED, job_of, needs_shared, on_engine
from tests.worlds.grids import QUIET, grid_scenario, history

IDLE = {"kind": "droop", "gain": 0}


@needs_shared
@pytest.mark.parametrize("name", ["case14", "case39", "case118", "case300", "case1354pegase"])
def test_dc_angles_match_the_reference(name):
    case = read_case(SHARED / "data" / "power" / f"{name}.m")
    expected = pd.read_csv(SHARED / "reference" / f"{name}_dc_angles.csv")
    assert case.labels == list(map(str, expected["bus"]))
    angles = np.degrees(dc_angles(case, dispatch(case, "reference")))
    np.testing.assert_allclose(angles, expected["va_deg"], rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", ["case24_ieee_rts", "case118", "case300"])
def test_dc_angles_match_pypower(name):
    solved, _ = pypower.rundcpf(getattr(pypower, name)(), pypower.ppoption(VERBOSE=0, OUT_ALL=0))
    case = read_case(name)
    angles = np.degrees(dc_angles(case, dispatch(case, "reference")))
    np.testing.assert_allclose(angles, solved["bus"][:, 8], rtol=0, atol=1e-6)


def stiff_solution(steps, dt, gain):
    """Frequencies [steps, buses] of the 39-bus case by scipy's Radau method, per unit and from PYPOWER's own tables.

    Droop acts each dt. Bus 16 takes 400 MW more at 0.1 s, and the line from 21 to 22 trips at 0.5 s.
    """
    tables = pypower.case39()
    bus, gen, branch = tables["bus"], tables["gen"], tables["branch"]
    rating, power, inertia, lines = np.zeros(39), -bus[:, 2] / 100, np.zeros(39), np.zeros((39, 39))
    rating[29:], speed = gen[:, [1, 8]].max(1) / 100, 2 * np.pi * 60
    power[29:] += gen[:, 1] / 100
    power -= power.sum() * rating / rating.sum()
    inertia[29:] = 2 * np.array([42, 30.3, 35.8, 28.6, 26, 34.8, 26.4, 24.3, 34.5, 500]) / speed
    damping = np.concatenate([np.full(29, 0.05 / (2 * np.pi)), (10 * rating + 1.5 * bus[:, 2] / 100)[29:] / speed])
    for i, j, x, tap in branch[:, [0, 1, 3, 8]]:
        lines[int(i) - 1, int(j) - 1] = lines[int(j) - 1, int(i) - 1] = 1 / (x * (tap or 1))

    def flows(angle):
        return (lines * np.sin(angle[:, None] - angle)).sum(1)

    def slope(_, y, injection):
        spare = injection - flows(y[:39])
        return np.concatenate([spare[:29] / damping[:29], y[39:], (spare[29:] - damping[29:] * y[39:]) / inertia[29:]])

    steady = fsolve(lambda angle: (power - flows(np.append(0, angle)))[1:], np.zeros(38), xtol=1e-12)
    y, frequencies = np.concatenate([[0], steady, np.zeros(10)]), [np.zeros(39)]
    for step in range(steps - 1):
        power[15] -= 4 * (step == round(0.1 / dt))
        if step == round(0.5 / dt):
            lines[20, 21] = lines[21, 20] = 0
        injection = power + 0.2 * rating * np.clip(-gain * frequencies[-1], -1, 1)
        y = solve_ivp(slope, (0, dt), y, "Radau", args=(injection,), rtol=1e-8, atol=1e-10).y[:, -1]
        frequencies.append(slope(0, y, injection)[:39] / (2 * np.pi))
    return np.array(frequencies)


def test_trajectories_converge_to_scipys_stiff_solver_at_second_order(tmp_path):
    (tmp_path / "buses.csv").write_text("bus,damping\n" + "".join(f"{bus},5\n" for bus in range(1, 30)))
    events = [{"time": 0.1, "bus": 16, "load": 400}, {"time": 0.5, "trip": [22, 21]}]
    expected, errors = stiff_solution(40, 0.05, 10), []
    for physics_dt in (0.01, 0.005, 0.0005):
        world = QUIET | {"buses": tmp_path / "buses.csv", "events": events, "physics_dt": physics_dt}
        found = history(grid_scenario({"kind": "droop", "gain": 10}, steps=40, **world))["frequency"]
        errors.append(abs(found - expected).max() / abs(expected).max())
    assert errors[0] < 0.02 and errors[2] < 5e-6, errors
    assert errors[1] / errors[2] == pytest.approx(100, rel=0.1)


def test_a_bus_with_no_inertia_or_damping_is_the_limit_of_little_damping(tmp_path):
    (tmp_path / "buses.csv").write_text("bus,damping\n4,1e-4\n6,1e-4\n8,1e-4\n")
    exact, near = (
        history(grid_scenario(case="case9", steps=120, buses=file)) for file in (None, tmp_path / "buses.csv")
    )
    assert abs(exact["frequency"]).max() > 1e-3
    np.testing.assert_allclose(near["frequency"], exact["frequency"], atol=1e-7)


@pytest.mark.parametrize("case", ["case4gs", "case6ww", "case14", "case24_ieee_rts", "case30", "case57", "case300"])
def test_a_grid_starts_balanced_and_stays_at_rest(case):
    scenario = grid_scenario(IDLE, case=case, steps=5, **QUIET)
    world = job_of(scenario).world
    flows, net = world.case.susceptance * np.sin(world.swing.across), world.case.generation - world.case.load
    np.testing.assert_allclose(
        world.case.incidence().T @ flows, net - net.sum() * world.case.rating / world.case.rating.sum(), atol=1e-6
    )
    assert abs(history(scenario)["frequency"]).max() < 1e-12


def test_the_metrics_of_one_machine_are_those_of_its_closed_form():
    """f = −(P/D)(1 − exp(−Dt/M)) while 30 MW more is drawn, and it decays at the same rate after that."""
    events = [{"time": 0, "bus": 3, "load": 30}, {"time": 2, "bus": 3, "load": -30}]
    result = sim.run(grid_scenario(IDLE, case="case4gs", steps=200, load_damping=0, events=events, **QUIET))
    inertia, damping, time = 2 * 5 * 318 / 60, 10 * 318 / 60, 0.05 * np.arange(200)
    rate = damping / inertia
    frequency = -30 / damping * (1 - np.exp(-rate * time.clip(max=2))) * np.exp(-rate * (time - 2).clip(min=0))
    expected = {
        "cost": 0.05 * np.square(frequency / 0.02).sum(),
        "frequency_rms": np.sqrt(np.square(frequency).mean()),
        "effort": 0,
        "nadir": frequency.min(),
        "zenith": 0,
        "rocof": -frequency[1] / 0.05,
        "settling_time": time[frequency < -0.01][-1] - 2,
        "settled": 1,
        "lost_synchrony": 0,
    }
    assert result.metrics == pytest.approx(expected, rel=1e-4)


def test_control_stops_at_its_limit_and_the_effort_is_counted():
    events = [{"time": 0, "bus": 5, "load": 50}]
    scenario = grid_scenario("dapi", case="case9", steps=300, reserve=0.01, events=events, **QUIET)
    states, steps = history(scenario), sim.run(scenario).steps
    np.testing.assert_allclose(states["control"][-1], [2.5, 3, 2.7, 0, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(states["frequency"][-1], (8.2 - 50) * 60 / (10 * 820 + 1.5 * 315), rtol=1e-3)
    assert steps["cost"].iloc[-1] == pytest.approx(0.05 * (np.square(states["frequency"][-1] / 0.02).mean() + 1))


@pytest.mark.parametrize("event", [{"trip": [8, 2]}, {"bus": 5, "load": 5000}, {"bus": 4, "load": 1e6}])
def test_a_grid_that_splits_or_collapses_loses_synchrony(event):
    metrics = sim.run(grid_scenario("dapi", case="case9", events=[{"time": 0.1, **event}], **QUIET)).metrics
    assert (metrics["lost_synchrony"], metrics["settled"]) == (1, 0)
    assert np.isfinite(list(metrics.values())).all()


def test_the_gradient_is_that_of_finite_differences(random):
    world = job_of(grid_scenario(case="case9")).world
    strength = np.ones((2, 9)) * [[1], [3]]
    strength[1, 2] = 0
    state = torch.tensor(random.normal(size=(3, 2, 9)) * [[[0.05]], [[0.3]], [[20]]], requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: world.swing(x, strength), state, eps=1e-4, atol=1e-4, rtol=1e-3)


def test_renewables_and_noise_have_their_stated_statistics():
    world = QUIET | {"renewables": {"size": 0.1, "time": 0.2}, "noise": {"frequency": 0.003}}
    job = job_of(grid_scenario(IDLE, case="case9", steps=40, **world), episodes=300)
    wind = on_engine(job, "local")[0]["renewable"].reshape(40, 300, 9)[20:]
    np.testing.assert_allclose(wind.std((0, 1)), [0, 0, 0, 0, 9, 0, 10, 0, 12.5], rtol=0.08)
    assert (wind[4:] * wind[:-4]).mean() / np.square(wind).mean() == pytest.approx(np.exp(-1), abs=0.05)
    rows = Rows.grid(0, range(300), np.arange(9))
    readings = job.world.readings(job.world.start(rows), rows, 3)
    assert readings["frequency"].std().item() == pytest.approx(0.003, rel=0.05)


def test_a_random_trip_leaves_the_grid_in_one_piece():
    world = job_of(grid_scenario(line_trips={"p": 0.5})).world
    tripped = world.disturbances.events(Rows.grid(0, range(400), np.arange(39))).opens < 100
    assert tripped.sum(1).mean() == pytest.approx(0.5, abs=0.07)
    spare = [
        nx.is_connected(nx.Graph(np.delete(world.case.ends, k, 0).tolist() + [[b, b] for b in range(39)]))
        for k in range(46)
    ]
    assert tripped.any(0).tolist() == spare


def test_only_training_stiffens_the_lines_and_that_keeps_the_steady_state():
    world = job_of(grid_scenario(stiffer_in_training={"p": 0.5, "factor": 9})).world
    run, training = (
        world.disturbances.events(Rows.grid(0, range(first, first + 200), np.arange(39))).stiffness
        for first in (0, TRAINING)
    )
    assert (run == 1).all() and 8 < training.max() <= 9
    assert (training > 1).mean() == pytest.approx(0.5, abs=0.1)
    assert world.swing(torch.zeros(3, 200, 39, dtype=torch.float64), training * np.ones(46)).abs().max() < 1e-9


def test_only_training_changes_the_inertia_and_the_buses_read_what_the_physics_has():
    events = [{"time": 0, "bus": 5, "load": 10}]
    world = job_of(grid_scenario(case="case9", inertia_in_training={"p": 1}, events=events, **QUIET)).world
    assert (world.disturbances.inertia(Rows.grid(0, range(1), np.arange(9))) == world.buses.inertia).all()
    rows = Rows.grid(0, range(TRAINING, TRAINING + 3), np.arange(9))
    state = {name: values.double() for name, values in world.start(rows).items()}
    inertia = world.readings(state, rows, 0)["inertia"].view(3, 9)
    frequency = world.advance(state, torch.zeros(27, 1, dtype=torch.float64), rows, 0)["frequency"].view(3, 9)
    assert len(inertia[:, 0].unique()) == 3
    np.testing.assert_allclose((inertia * frequency).sum(1), -10 * world.dt, rtol=0.15)


def test_an_episode_does_not_depend_on_its_batch():
    few, many = (sim.run(grid_scenario(steps=60) | {"episodes": count}).episodes for count in (2, 5))
    pd.testing.assert_frame_equal(few, many[:2], rtol=1e-12)
    assert many["cost"].nunique() == 5


def test_a_load_behind_a_series_capacitor_swings_as_it_does_behind_one_line(tmp_path):
    def frequency(first, second, **world):
        (tmp_path / "case.m").write_text(f"""function mpc = compensated
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [1 3 0 0 0 0 1 1 0 220 1 1.1 0.9; 2 1 0.1 0 0 0 1 1 0 220 1 1.1 0.9; 3 1 45 0 0 0 1 1 0 220 1 1.1 0.9];
mpc.gen = [1 50 0 0 0 1 100 1 100 0];
mpc.branch = [1 2 0 {first} 0 0 0 0 0 0 1 -360 360; 2 3 0 {second} 0 0 0 0 0 0 1 -360 360];
""")
        events = [{"time": 0, "bus": 3, "load": 5}]
        return history(grid_scenario(case=tmp_path / "case.m", steps=40, events=events, **QUIET, **world))["frequency"]

    expected = frequency(0.04, 0.03, load_damping=0)
    assert abs(expected).max() > 0.01
    np.testing.assert_allclose(frequency(0.1, -0.03), expected, atol=1e-6)


def test_a_series_capacitor_that_makes_the_grid_unstable_is_refused(tmp_path):
    (tmp_path / "buses.csv").write_text("bus,damping\n1201,1\n")
    with pytest.raises(InputError, match="from 1201 to 120, make the steady state unstable"):
        sim.check(grid_scenario(case="case300", buses=tmp_path / "buses.csv"))


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"case": "case188"}, "did you mean 'case118'"),
        ({"events": [{"time": 1, "trip": [1, 5]}]}, "events.0: no line in service joins 1 and 5"),
        ({"events": [{"time": 1, "bus": 99, "load": 5}]}, "events.0: there is no node '99'"),
        ({"events": [{"time": 1, "bus": 9}]}, "either a bus and a load, or a trip"),
        ({"physics_dt": 1e-6}, "at most 10,000 physics steps"),
        ({"graph": {"generator": "path_graph", "args": {"n": 5}}}, "node '0' is no bus of case39"),
    ],
)
def test_bad_settings_are_refused(world, message):
    with pytest.raises(InputError, match=message):
        sim.check(grid_scenario(**world))
