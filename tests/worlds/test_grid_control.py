"""The grid's controllers, on every engine."""

import numpy as np
import pytest
import torch
from scipy import linalg

import sim
from agents.bus.gains import gain_ceiling, safe_feedforward
from agents.program import Readings
from sim.worlds.grid import lqr
from sim.worlds.grid.spec import CASES
from tests.support import SHARED, assert_same_run, job_of, needs_shared, on_engine, on_threads
from tests.worlds.grids import QUIET, grid_scenario, history

STEP = QUIET | {"events": [{"time": 0, "bus": 16, "load": 300}]}
BUSY = {"load_steps": {"within": 0.5}, "line_trips": {"p": 1, "within": 0.5}, "steps": 15}
FAULTS = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1}, {"kind": "crash", "nodes": [30], "from": 8}]
RATINGS = np.array([1040, 677.871, 725, 652, 508, 687, 580, 564, 865, 1100])  # bus 31 is set above its Pmax
DEFAULTS = ["droop", "dapi", "expert", "gnn"]
CORNERS = [{"inertia": 1, "dt": 0.05}, {"inertia": 8, "dt": 0.2}, {"inertia": 8, "dt": 0.05}, {"inertia": 1, "dt": 0.2}]
TUNED = {  # as benchmarks/grid_table.py finds them under 30% loss
    "case39": {"kind": "dapi", "gain": 13.2, "integral": 38, "mixing": 1.78, "feedforward": 0.581},
    "case118": {"kind": "dapi", "gain": 7.25, "integral": 7.98, "mixing": 1.29, "feedforward": 0.849},
}
LOPSIDED = """function mpc = lopsided
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [1 3 0 0 0 0 1 1 0 220 1 1.1 0.9; 2 1 300 0 0 0 1 1 0 220 1 1.1 0.9; 3 2 0 0 0 0 1 1 0 220 1 1.1 0.9];
mpc.gen = [1 300 0 0 0 1 100 1 1000 0; 3 0 0 0 0 1 100 1 8 0];
mpc.branch = [1 2 0 0.02 0 0 0 0 0 0 1 -360 360; 2 3 0 0.1 0 0 0 0 0 0 1 -360 360];
"""


def assert_safe(controller, links=(), steps=100, **world):
    """The meters' noise alone keeps the grid within 0.02 Hz, and the swing after a load step dies away."""
    undisturbed = QUIET | {"noise": {}, "steps": 50, "physics_dt": world.get("dt", 0.05) / 5} | world
    assert abs(history(grid_scenario(controller, links, **undisturbed))["frequency"]).max() < 0.02
    struck = undisturbed | QUIET | {"load_steps": {"count": 1, "share": 1, "size": 0.1, "within": 0}, "steps": steps}
    frequency = history(grid_scenario(controller, links, **struck))["frequency"]
    assert np.ptp(frequency[-15:], axis=0).max() < 0.05 * abs(frequency).max()


@pytest.mark.parametrize("controller", DEFAULTS)
@pytest.mark.parametrize("case", CASES)
def test_no_default_controller_unsettles_a_stock_case(case, controller):
    corners = CORNERS if case == "case118" else CORNERS[CASES.index(case) % 2 :: 2]
    for corner in corners:
        assert_safe(controller, case=case, **corner)


@pytest.mark.parametrize("controller", DEFAULTS)
@pytest.mark.parametrize("case", ["case33bw", "case1354pegase", "pglib_opf_case39_epri"])
@needs_shared
def test_no_default_controller_unsettles_a_case_file(case, controller):
    assert_safe(controller, case=SHARED / "data" / "power" / f"{case}.m", inertia=2)


@pytest.mark.parametrize("controller", DEFAULTS)
def test_no_default_controller_unsettles_a_small_machine_beside_a_large_one(controller, tmp_path):
    (tmp_path / "lopsided.m").write_text(LOPSIDED)
    for corner in [{}, CORNERS[-1]]:
        assert_safe(controller, steps=200, case=tmp_path / "lopsided.m", **corner)


@pytest.mark.parametrize("seed", range(4))
def test_no_weights_of_the_gnn_unsettle_a_grid(seed):
    random = np.random.default_rng(seed)
    layer = {"taps": random.normal(0, seed % 2, (1, 11, 7)), "bias": random.choice([-9, 9], 7)}
    assert_safe({"kind": "gnn", "sensing": "gains", "layers": [layer]}, case="case118", inertia=2)


@pytest.mark.parametrize("controller", ["dapi", "gnn"])
@pytest.mark.parametrize("model", [{"kind": "loss", "p": 1}, {"kind": "delay", "rounds": 5}], ids=["loss", "delay"])
def test_no_link_fault_unsettles_a_grid(model, controller):
    assert_safe(controller, [model], case="case24_ieee_rts")


def test_the_gains_need_the_delayed_schedule():
    layer = {"taps": np.zeros((1, 11, 7))}
    with pytest.raises(sim.InputError, match="needs the schedule 'delayed'"):
        job_of(grid_scenario({"kind": "gnn", "sensing": "gains", "schedule": "rounds", "layers": [layer]}))


def test_a_network_on_the_power_sensing_gives_the_action_itself():
    droop = {"kind": "droop", "gain": 4, "feedforward": 0.5}
    written = {"kind": "gnn", "layers": [{"taps": [[[0], [0], [-4 * 0.05], [0], [0.5]]]}]}
    expected, found = (history(grid_scenario(controller, steps=20, **STEP)) for controller in (droop, written))
    np.testing.assert_allclose(found["control"], expected["control"], atol=1e-9)


def test_a_line_trip_does_not_unsettle_the_expert():
    world = QUIET | {"case": "case118", "dt": 0.1, "steps": 80, "line_trips": {"p": 1, "within": 0}}
    metrics = sim.run(grid_scenario("expert", **world) | {"episodes": 6}).metrics
    assert metrics["settled"] == 1


@pytest.mark.parametrize("decay", [0.005, 0.06, 1])
def test_no_swing_grows_below_the_ceiling_and_one_does_above_it(decay):
    """One machine swings against a stiff grid, with M = T and D = `decay`, by `turns` radians a period."""
    own = Readings(inertia=torch.tensor(0.01), damping=torch.tensor(float(decay)), limit=torch.tensor(1.0))
    feedforward = safe_feedforward(own, 0.01).item()
    ceiling = gain_ceiling(own, feedforward, 0.01).item()
    turns = np.linspace(0.02, 10, 1000)
    flow = np.zeros((len(turns), 3, 3))
    flow[:, 0, 1] = turns**2
    flow[:, 1] = [-1, -decay, 1]
    held = linalg.expm(flow)[:, :2]

    def growth(gain):
        return abs(np.linalg.eigvals(held[..., :2] + held[..., 2:] * [feedforward, -gain])).max()

    assert growth(0.9 * ceiling) < 1 < growth(1.3 * ceiling)


def test_a_stated_gain_gives_every_bus_the_textbook_controller():
    whole = {"kind": "dapi", "gain": 14.3, "integral": 119, "mixing": 1.52, "feedforward": 0}
    expected = history(grid_scenario(whole, steps=20, **STEP))
    found = history(grid_scenario({"kind": "dapi", "integral": 119}, steps=20, **STEP))
    np.testing.assert_array_equal(found["control"], expected["control"])
    np.testing.assert_allclose(expected["action"][1], -(14.3 + 119 * 0.05) * expected["frequency"][1])


@pytest.mark.parametrize("case", ["case9", "case39", "case118"])
def test_default_dapi_costs_under_twice_what_the_expert_does(case):
    changes = {"seed": 7, "episodes": 6, "world.case": case}
    expert = sim.run(sim.load("grid", changes | {"controller": "expert"})).metrics["cost"]
    assert sim.run(sim.load("grid", changes | {"controller": "dapi"})).metrics["cost"] < 2 * expert


def test_droop_leaves_the_error_that_theory_gives():
    frequency = history(grid_scenario({"kind": "droop", "gain": 5}, steps=400, **STEP))["frequency"][-1]
    stiffness = 5 * 0.2 * RATINGS.sum() + (10 * RATINGS.sum() + 1.5 * 6254.23) / 60
    np.testing.assert_allclose(frequency, -300 / stiffness, rtol=1e-3)


@pytest.mark.parametrize(
    "controller", ["dapi", {"kind": "dapi", "gain": 8, "feedforward": 0.5}, {"kind": "expert", "integral": 1}]
)
def test_integral_action_restores_the_frequency_and_shares_the_load_by_the_limits(controller):
    states = history(grid_scenario(controller, steps=800, **STEP))
    np.testing.assert_allclose(states["frequency"][-1], 0, atol=1e-5)
    np.testing.assert_allclose(states["control"][-1, 29:], 300 * RATINGS / RATINGS.sum(), rtol=0.02)


def test_a_lost_message_cuts_no_line():
    uniform = {"kind": "dapi", "gain": 14.3}
    silent = history(grid_scenario(uniform, [{"kind": "loss", "p": 1}], steps=30, **STEP))
    deaf = history(grid_scenario(uniform | {"mixing": 0}, steps=30, **STEP))
    heard = history(grid_scenario(uniform, steps=30, **STEP))
    np.testing.assert_array_equal(silent["frequency"], deaf["frequency"])
    assert abs(silent["control"] - heard["control"]).max() > 1


def test_the_regulator_solves_the_riccati_equation(random):
    a, b, r = random.normal(0, 0.6, (6, 6)), random.normal(size=(6, 2)), np.array([0.5, 2])
    value = linalg.solve_discrete_are(a, b, np.eye(6), np.diag(r))
    expected = -np.linalg.solve(np.diag(r) + b.T @ value @ b, b.T @ value @ a)
    np.testing.assert_allclose(lqr._regulator(a, b, np.eye(6), np.diag(r)), expected, rtol=1e-8)


def test_the_expert_shares_with_controllable_loads(tmp_path):
    (tmp_path / "buses.csv").write_text("bus,limit\n4,300\n20,200\n")
    control = history(grid_scenario("expert", buses=tmp_path / "buses.csv", **STEP))["control"][-1]
    limits = np.array([300, 200, *0.2 * RATINGS])
    np.testing.assert_allclose(control[[3, 19, *range(29, 39)]], 300 * limits / limits.sum(), rtol=0.01)


def test_a_run_too_large_for_the_expert_still_has_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(lqr, "MAX_MACHINES", 5)
    result = sim.run(grid_scenario("droop", steps=10), tmp_path / "run")
    assert "the expert serves up to 5 machines" in result.summary["no_expert"]
    assert {"frequency.png", "buses.png"} <= {path.name for path in (result.folder / "figures").iterdir()}


@pytest.mark.parametrize("controller", ["gnn", "droop", "dapi", "expert"])
def test_the_engines_agree(controller):
    job = job_of(grid_scenario(controller, FAULTS, **BUSY), episodes=2)
    local = on_engine(job, "local")
    assert abs(local[0]["control"]).max() > 1
    for other in (on_engine(job, "central"), on_threads(job, 3)):
        if local[1]:
            assert_same_run(other, local, 1e-8)
        else:  # it sends no messages
            np.testing.assert_allclose(other[0]["control"], local[0]["control"], atol=1e-8)


@pytest.mark.parametrize("case", TUNED)
def test_the_bundled_gnn_lies_between_tuned_dapi_and_the_expert(case):
    changes = {"seed": 7, "episodes": 12, "world.case": case}
    expert, gnn, dapi = (
        sim.run(sim.load("grid", changes | {"controller": controller})).metrics["cost"]
        for controller in ("expert", "gnn", TUNED[case])
    )
    assert expert < gnn < dapi


def test_the_bundled_gnn_stays_stable_long_after_its_training_ends():
    states = history(grid_scenario("gnn", steps=1500, **STEP))
    assert abs(states["frequency"][-100:]).max() < 0.003
    assert states["control"][-1].sum() == pytest.approx(300, rel=0.02)


def test_training_through_the_swing_equations_lowers_the_cost():
    changes = {"world.case": "case9", "world.steps": 25, "world.load_steps.within": 0.2, "episodes": 1}
    recipe = {
        "train.links": [],
        "train.iterations": 15,
        "train.batch": 4,
        "train.validation": {"episodes": 8, "every": 15},
    }
    before, after = (result := sim.train(sim.load("grid", changes | recipe))).table("training")["validation"]
    assert after < before / 2 and result.weights.exists()


def test_the_communication_graph_is_its_own(tmp_path):
    (tmp_path / "links.csv").write_text("from,to\n3,1\n2,3\n")
    (tmp_path / "places.csv").write_text("node,x,y\n" + "".join(f"{bus},{bus},0\n" for bus in range(9, 0, -1)))
    named, counted, placed = (
        job_of(grid_scenario(case="case9", graph=graph)).world.graph
        for graph in (
            {"file": tmp_path / "links.csv", "directed": True},
            {"generator": "path_graph", "args": {"n": 9}},
            {"file": tmp_path / "places.csv", "radius": 1},
        )
    )
    assert np.argwhere(named.matrix.toarray()).tolist() == [[0, 2], [2, 1]]
    np.testing.assert_array_equal(counted.matrix.toarray(), np.eye(9, k=1) + np.eye(9, k=-1))
    np.testing.assert_array_equal(placed.matrix.toarray(), counted.matrix.toarray())
    assert placed.positions[:, 0].tolist() == list(range(1, 10))


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "noise", "std": 0.01},
        {"kind": "quantize", "bits": 8},
        {"kind": "jam", "radius": 3},
        {"kind": "swap", "graph": "links.csv", "new_links": True},
        {"kind": "trace", "file": "trace.csv"},
    ],
    ids=lambda model: model["kind"],
)
def test_link_models_that_need_fields_places_or_labels_reach_the_buses(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "places.csv").write_text("node,x,y\n" + "".join(f"{bus},{bus},0\n" for bus in range(1, 10)))
    (tmp_path / "links.csv").write_text("from,to\n3,1\n2,3\n")
    (tmp_path / "trace.csv").write_text("time,sender,receiver,delivery\n0,1,2,0.5\n")
    world = {"case": "case9", "graph": {"file": "places.csv", "radius": 1}, "steps": 8}
    job = job_of(grid_scenario("gnn", [model], **world))
    faulty, perfect = on_engine(job, "local"), on_engine(job_of(grid_scenario("gnn", **world)), "local")
    assert abs(faulty[0]["action"] - perfect[0]["action"]).max() > 1e-6
    assert_same_run(on_threads(job, 2), faulty, 1e-8)
