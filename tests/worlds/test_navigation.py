"""The navigation world, against GCBF+'s own trace and against dense formulas."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

import sim
from agents.navigator.body import rays
from agents.navigator.classical import direct
from sim import testing
from tests.support import EXAMPLES, SHARED, needs_shared

REFERENCE = SHARED / "reference"


def navigation(controller="direct", episodes=1, links=(), **world):
    keys = {"dtype": "float64", "episodes": episodes, "controller": controller, "links": list(links)}
    return keys | {"world": {"kind": "navigation", **world}}


def saved(folder, positions, goals, obstacles=None):
    arrays = {"positions": positions, "goals": goals} | ({} if obstacles is None else {"obstacles": obstacles})
    np.savez(folder / "starts.npz", **arrays)
    return folder / "starts.npz"


def surface_distances(points, obstacles):
    """The distance [..., obstacles] from each point to each obstacle, which is 0 inside."""
    if obstacles.shape[1] == 4:
        return (np.linalg.norm(points[..., None, :] - obstacles[:, :3], axis=-1) - obstacles[:, 3]).clip(min=0)
    x, y, width, height, angle = obstacles.T
    local = (points[..., :1] + 1j * points[..., 1:] - x - 1j * y) * np.exp(-1j * angle)
    return abs(local - local.real.clip(-width / 2, width / 2) - 1j * local.imag.clip(-height / 2, height / 2))


@needs_shared
def test_physics_ranges_and_direct_match_the_trace():
    trace = np.load(REFERENCE / "navigation_trace.npz")
    states, actions, ranges, nominal = (trace[name] for name in ("states", "actions", "ranges", "nominal"))
    simulator = sim.Simulator(navigation(starts=REFERENCE / "navigation_trace.npz", steps=256))
    state = simulator.reset()
    for step in range(256):
        log = simulator.control(state)
        np.testing.assert_allclose(state.world["state"], states[step], atol=1e-5)
        state = simulator.advance(log, torch.tensor(actions[step], dtype=torch.float64))
        exact = simulator.world.readings(
            state.world | {"state": torch.tensor(states[step]).double()}, simulator.rows, 0
        )
        np.testing.assert_allclose(exact["ranges"], ranges[step], atol=1e-5)
        np.testing.assert_allclose(direct(exact), nominal[step], atol=1e-5)
    assert (state.world["reached"][:, 0].numpy() == trace["reached"].any(0)).all()
    assert not state.world["collided"].any()


@needs_shared
def test_gcbf_plus_as_a_controller_of_ones_own_takes_the_actions_of_the_trace():
    trace = np.load(REFERENCE / "navigation_trace.npz")
    controller = {"kind": f"{EXAMPLES.parent}/benchmarks/gcbf.py:GcbfPlus", "file": REFERENCE / "gcbf_actor.npz"}
    simulator = sim.Simulator(navigation(controller, starts=REFERENCE / "navigation_trace.npz", steps=256))
    start = simulator.reset().world
    logs = simulator.replay(start | {"state": torch.tensor(state).double()} for state in trace["states"])
    np.testing.assert_allclose(np.stack([log.action.detach() for log in logs]), trace["actions"], atol=1e-4)


@needs_shared
@pytest.mark.parametrize(("name", "steps", "success", "time"), [("open", 1024, 15.8, 8.2), ("crowded", 512, 8.0, 4.4)])
def test_direct_has_the_rates_of_the_reference(name, steps, success, time):
    metrics = sim.run(navigation(episodes=20, starts=REFERENCE / f"navigation_{name}.npz", steps=steps)).metrics
    assert (round(100 * metrics["success"], 1), round(metrics["time"], 1)) == (success, time)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_ranges_are_those_of_a_march_along_each_ray(dimensions, tmp_path):
    random = np.random.default_rng(dimensions)
    sizes = random.uniform(0.1, 0.4, (12, 3 if dimensions == 2 else 1))
    obstacles = np.hstack([random.uniform(0, 2, (12, dimensions)), sizes])
    obstacles[0, 2:] = (9, 0.1, 0) if dimensions == 2 else (-4, 4.2)  # far larger than the others, and not turned
    points = random.uniform(0, 2, (30, dimensions))
    points[0] = obstacles[1, :dimensions]
    simulator = sim.Simulator(navigation(dimensions=dimensions, starts=saved(tmp_path, points, points, obstacles)))
    ranges = simulator.step(simulator.reset())[1].readings["ranges"].numpy()

    lengths = np.linspace(0, 0.5, 501)
    along = points[:, None, None] + rays(dimensions, torch.float64).numpy()[:, None] * lengths[:, None]
    inside = (surface_distances(along, obstacles) == 0).any(-1)
    marched = np.where(inside.any(-1), lengths[inside.argmax(-1)], 0.5)
    assert (abs(ranges - marched) < 1.1e-3).mean() > 0.998  # a march can step over the very tip of a corner
    assert (ranges[0] == 0).all()
    assert 0.05 < ((ranges > 0) & (ranges < 0.5)).mean() < 0.9


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_metrics_follow_from_the_paths(dimensions):
    world = {"nodes": 30, "side": 4.5 - dimensions, "obstacles": 5, "steps": 70, "dimensions": dimensions}
    simulator = sim.Simulator(navigation(**world))
    state = start = simulator.reset()
    places = []
    for _ in range(70):
        state, _ = simulator.step(state)
        places.append(state.world["state"][:, :dimensions].numpy())
    places = np.array(places)
    gaps = (np.linalg.norm(places[:, :, None] - places[:, None], axis=3) + np.eye(30)).min(2)
    touches = (gaps < 0.1) | (surface_distances(places, start.world["obstacles"][0].numpy()).min(2) < 0.05)
    distances = np.linalg.norm(places - start.world["goal"].numpy(), axis=2)
    safe, reached = ~touches.any(0), (distances < 0.1).any(0)
    expected = {
        "success": (safe & reached).mean(),
        "safe": safe.mean(),
        "reached": reached.mean(),
        "time": 0.03 * np.where(reached, (distances < 0.1).argmax(0), 70).mean(),
        "cost": 0.03 * (distances + 100 * touches).mean(1).sum(),
    }
    assert 0 < expected["success"] < expected["safe"] < 1
    assert sim.run(navigation(**world)).metrics == pytest.approx(expected)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_starts_and_goals_are_apart_clear_and_within_a_trip(dimensions):
    scenario = navigation(episodes=3, nodes=100, side=6 - dimensions, obstacles=10, dimensions=dimensions, trip=1)
    world = sim.Simulator(scenario).reset().world
    starts, goals = (world[name][:, :dimensions].numpy().reshape(3, 100, -1) for name in ("state", "goal"))
    assert 0.9 < abs(goals - starts).max() <= 1
    for places, obstacles in zip([*starts, *goals], [*world["obstacles"].numpy()] * 2, strict=True):
        assert pdist(places).min() > 0.2
        assert surface_distances(places, obstacles).min() > 0.2
        assert 0 <= places.min() < 0.3 and 5.7 - dimensions < places.max() <= 6 - dimensions


def test_obstacles_that_are_moved_in_mid_run_are_seen():
    simulator = sim.Simulator(navigation(nodes=5, side=2, obstacles=4))
    state, log = simulator.step(simulator.reset())
    assert log.readings["ranges"].min() < 0.5
    state.world["obstacles"][..., :2] += 50
    assert simulator.step(state)[1].readings["ranges"].min() == 0.5


@pytest.mark.parametrize("controller", ["barrier", "gnn"])
def test_a_robot_finds_its_way_out_of_a_dead_end(controller, tmp_path):
    walls = [[2, 0, 0.1, 1.6, 0], [1.3, 0.75, 1.5, 0.1, 0], [1.3, -0.75, 1.5, 0.1, 0]]
    starts = saved(tmp_path, [[0, 0.1]], [[3, 0]], walls)
    assert sim.run(navigation(controller, starts=starts, steps=1200)).metrics["success"] == 1
    assert sim.run(navigation("direct", starts=starts, steps=700)).metrics["safe"] == 0


@pytest.mark.parametrize("controller", ["barrier", "gnn"])
def test_two_robots_pass_each_other_head_on(controller, tmp_path):
    starts = saved(tmp_path, [[0, 0], [2, 0]], [[2, 0], [0, 0]])
    assert sim.run(navigation(controller, starts=starts, steps=250)).metrics["success"] == 1


@pytest.mark.parametrize("controller", ["barrier", "gnn"])
def test_conformance_in_space(controller):
    links = [{"kind": "burst", "p": 0.3, "mean_length": 3}, {"kind": "delay", "rounds": 1}]
    testing.check_all(navigation(controller, 2, links, nodes=20, side=1.5, obstacles=4, dimensions=3, steps=12))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"goals": None}, "has no array 'goals'"),
        ({"goals": np.zeros((2, 4, 2))}, r"must both be \[episode, node, 2\]"),
        ({"positions": np.zeros((2, 3, 3)), "goals": np.zeros((2, 3, 3))}, "where world.dimensions is 2"),
        ({"obstacles": np.ones((2, 1, 3))}, "with x, y, width, height, angle"),
        ({"obstacles": np.ones((3, 1, 5))}, "for as many episodes as the positions"),
        ({"obstacles": [[0, 0, 1, -1, 0]]}, "obstacle 0: its height must be positive"),
        ({"obstacles": [[0, np.nan, 1, 1, 0]]}, "obstacle 0: NaN"),
        ({"goals": np.full((2, 3, 2), np.inf)}, "episode 0, node 0: NaN"),
    ],
)
def test_a_wrong_file_of_starts_is_refused(change, cause, tmp_path):
    arrays = {"positions": np.arange(12).reshape(2, 3, 2), "goals": np.arange(12).reshape(2, 3, 2)} | change
    np.savez(tmp_path / "starts.npz", **{name: values for name, values in arrays.items() if values is not None})
    with pytest.raises(sim.InputError, match=cause):
        sim.check(navigation(episodes=2, starts=tmp_path / "starts.npz"))


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"nodes": 10**6}, "do not fit 0.2 apart on a side of 8"),
        ({"obstacles": 10**6}, "leave no room"),
        ({"side": 2, "nodes": 40, "obstacles": 40}, "find no places"),
    ],
)
def test_a_field_that_is_too_full_is_refused(world, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.check(navigation(**world))


BAD = [{"kind": "burst", "p": 0.5, "mean_length": 10}, {"kind": "delay", "rounds": 2}]


@pytest.mark.parametrize(
    ("world", "links", "least"),
    [
        ({"side": 4, "obstacles": 8}, [], 0.99),
        ({"side": 4, "obstacles": 8}, BAD, 0.88),
        ({"side": 2, "dimensions": 3, "obstacles": 12}, [], 0.99),
    ],
)
def test_the_bundled_controllers_get_through_a_crowd(world, links, least):
    scenario = {"seed": 7, "episodes": 12, "world": {"kind": "navigation", "steps": 450, **world}, "links": links}
    assert sim.run(scenario).metrics["success"] >= least


def test_robots_that_have_arrived_come_to_rest():
    simulator = sim.Simulator(navigation("gnn", 1, BAD, nodes=12, side=1.8, obstacles=1, steps=1000))
    state = simulator.reset()
    for _ in range(600):
        state, log = simulator.step(state)
    assert state.world["distance"].max() < 1e-6 and log.action.abs().max() < 1e-5


def test_a_goal_straight_overhead_is_reached_around_a_sphere(tmp_path):
    np.savez(tmp_path / "up.npz", positions=[[0.001, 0, 0]], goals=[[0, 0, 1.5]], obstacles=[[0, 0, 0.7, 0.3]])
    assert sim.run(navigation("gnn", starts=tmp_path / "up.npz", dimensions=3, steps=250)).metrics["success"] == 1


@pytest.mark.parametrize("name", ["obstacle", "Obstacles"])
def test_misspelt_obstacles_are_not_passed_over(tmp_path, name):
    arrays = {"positions": [[0, 0]], "goals": [[1, 1]], name: [[3, 3, 1, 1, 0]]}
    np.savez(tmp_path / "starts.npz", **arrays)
    with pytest.raises(sim.InputError, match=f"the array '{name}' would not be read; call it 'obstacles'"):
        sim.check(navigation(starts=tmp_path / "starts.npz"))


def test_a_file_of_one_layout_serves_every_episode(tmp_path):
    np.savez(tmp_path / "one.npz", positions=[[0, 0], [1, 0]], goals=[[1, 1], [0, 1]], obstacles=[[3, 3, 1, 1, 0]])
    world = sim.Simulator(navigation(episodes=3, starts=tmp_path / "one.npz")).reset().world
    assert world["goal"].tolist() == [[1, 1], [0, 1]] * 3 and world["obstacles"].shape == (3, 1, 5)
