"""Who hears whom, and which pairs are near, against dense formulas and on every engine."""

import numpy as np
import pytest
import torch

import sim
from sim import testing
from sim.worlds.territory import Motion
from tests.simulator.swarm import Herd, Swarm, scenario
from tests.support import EXAMPLES, assert_same_run, flock_scenario, job_of, on_engine, on_threads

MOTIONS = {
    "radius": Motion(1.5),
    "nearest": Motion(neighbours=3),
    "nearest within": Motion(1.2, neighbours=2),
    "in sight": Motion(2.5, line_of_sight=True),
    "nearest in sight": Motion(neighbours=4, line_of_sight=True),
}


def distances(places):
    """[..., nodes, nodes], with infinity from a node to itself."""
    found = np.sqrt(np.square(places[..., :, None, :] - places[..., None, :, :]).sum(-1))
    return np.where(np.eye(places.shape[-2], dtype=bool), np.inf, found)


def dense_links(places, spheres, motion):
    distance = distances(places)
    linked = np.isfinite(distance) & (distance <= motion.radius)
    if motion.neighbours:
        linked &= distance.argsort(1, kind="stable").argsort(1) < motion.neighbours
    if motion.line_of_sight:
        for i, j in np.argwhere(linked):
            on_the_way = np.linspace(places[i], places[j], 2001)[:, None]
            linked[i, j] = (np.linalg.norm(on_the_way - spheres[:, :-1], axis=2) >= spheres[:, -1]).all()
    return linked


@pytest.mark.parametrize("lattice", [False, True])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("name", MOTIONS)
def test_links_contacts_and_gaps_are_those_of_the_dense_formulas(name, dimensions, lattice):
    simulator = sim.Simulator(scenario(Swarm(dimensions, MOTIONS[name], steps=4, lattice=lattice)))
    state = simulator.reset()
    for _ in range(4):
        world = {field: values.numpy() for field, values in state.world.items()}
        state, log = simulator.step(state)
        for episode, rows in enumerate(np.split(np.arange(48), 2)):
            places = world["place"][rows]
            messages = log.messages.query(f"episode == {episode}")
            expected = dense_links(places, world["obstacles"][episode], MOTIONS[name])
            np.testing.assert_array_equal(messages[["receiver", "sender"]].astype(int), np.argwhere(expected))
            np.testing.assert_allclose(state.memory["heard"][rows], expected @ places, atol=1e-12)

            distance = distances(places)
            near = distance <= 0.8
            np.testing.assert_array_equal(world["touching"][rows, 0], near.sum(1))
            np.testing.assert_allclose(world["nearest"][rows, 0], np.where(near, distance, 9).min(1))
            np.testing.assert_allclose(world["push"][rows], near @ places - near.sum(1)[:, None] * places, atol=1e-12)
            assert log.metrics["gap"][episode] == pytest.approx(distance.min())


@pytest.mark.parametrize("coupled", [False, True])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("name", MOTIONS)
def test_all_engines_agree_however_fast_the_robots_are(name, dimensions, coupled):
    links = [{"kind": "loss", "p": 0.2}, {"kind": "delay", "jitter": 1}, {"kind": "add", "count": 2, "from": 5}]
    world = Swarm(dimensions, MOTIONS[name], coupled=coupled, lattice=dimensions == 2)
    job = job_of(scenario(world, Herd, links, engine={"checkpoint": 3}))
    central = on_engine(job, "central")
    assert_same_run(on_engine(job, "local"), central)
    assert_same_run(on_threads(job, [3, 24, 5][dimensions - 1]), central)


@pytest.mark.parametrize("nodes", [1, 2, 3, 4])
def test_a_swarm_with_no_more_robots_than_neighbours(nodes):
    swarm = scenario(Swarm(2, Motion(neighbours=3), nodes=nodes, coupled=False), Herd)
    testing.check_engines_agree(swarm)
    assert sim.run(swarm).summary["messages"]["sent"] == 2 * 8 * nodes * (nodes - 1)


def test_robots_that_all_start_on_one_spot_hear_the_lowest_numbers():
    class Pad(Swarm):
        def start(self, rows):
            state = super().start(rows)
            return state | {"place": 0 * state["place"]}

    world = Pad(2, Motion(neighbours=2), nodes=30_000)
    world.contact_range = None
    simulator = sim.Simulator(scenario(world, episodes=1))
    _, log = simulator.step(simulator.reset())
    assert [log.inbox(node)["sender"] for node in (0, 1, 2, 29_999)] == [["1", "2"], ["0", "2"], ["0", "1"], ["0", "1"]]


def test_the_memory_that_a_world_needs_follows_its_density_and_not_its_units():
    class Sparse(Swarm):
        def start(self, rows):
            state = super().start(rows)
            return state | {"place": 2e4 * state["place"]}

    sim.check(scenario(Sparse(3, Motion(1000), nodes=200_000, coupled=False), episodes=1))
    with pytest.raises(sim.InputError, match="too big: 200,000 nodes"):
        sim.check(flock_scenario(nodes=200_000) | {"world": {"kind": "flocking", "nodes": 200_000, "radius": 1000}})


def test_drones_far_apart_in_height_do_not_hear_each_other():
    class Stacked(Swarm):
        def start(self, rows):
            state = super().start(rows)
            height = 100 * torch.from_numpy(rows.node).double()[:, None]
            return state | {"place": height * torch.tensor([0, 0, 1]), "heading": 0 * state["heading"]}

    drones = scenario(Stacked(3, Motion(2.0, 1.0), nodes=2, coupled=False))
    result = sim.run(drones)
    assert result.summary["messages"]["sent"] == 0
    assert list(result.steps["gap"]) == [100] * 8
    testing.check_all(drones)


def test_a_world_that_makes_no_promise_may_look_at_all_its_nodes(ray_runtime):
    class Sociable(Swarm):
        def advance(self, state, action, rows, step):
            places = state["place"].view(-1, self.nodes, 2)
            return super().advance(state, action + 0.1 * (places.mean(1, True) - places).view(-1, 2), rows, step)

        def measure(self, trajectory):
            places = trajectory.states["place"]
            return {"cost": (torch.cdist(places, places) < 0.8).sum((2, 3)).double() - self.nodes}

        def series(self, partials):
            return partials

    swarm = scenario(Sociable(motion=Motion(1.0, 0.0, line_of_sight=True)), Herd)
    local, ray = sim.run(swarm), sim.run(swarm | {"engine": {"actors": 2}})
    assert local.metrics["cost"] > 0
    assert ray.metrics == local.metrics
    assert ray.summary["messages"] == local.summary["messages"]
    assert 0 < ray.summary["crossing_share"] < 1


def test_a_world_that_is_split_must_give_metrics_that_merge():
    class Careless(Swarm):
        def measure(self, trajectory):
            return {"cost": trajectory.gaps}

    with pytest.raises(
        sim.RunError, match=r"Careless\.measure: 'cost' .* not `coupled` must give statistics that merge"
    ):
        sim.run(scenario(Careless(coupled=False)))


@pytest.mark.parametrize(
    ("method", "result", "cause"),
    [
        ("start", {"place": torch.zeros(48)}, r"start, step 0: the field 'place' .* shape \[48\].* \[48, width\]"),
        ("start", {"obstacles": torch.zeros(48, 3)}, r"'obstacles' .* \[2, \.\.\.\], with a row for each episode"),
        ("start", {"node": torch.zeros(48, 1)}, "cannot be called 'node'"),
        ("advance", {"place": torch.zeros(48, 2)}, r"advance, step 0: it gave the fields \['place'"),
        ("advance", None, "advance, step 0: it gave .*NoneType"),
        ("readings", {"place": np.zeros((48, 2))}, "readings, step 0: the field 'place' is of type ndarray"),
        ("kinematics", torch.zeros(48, 3), r"kinematics, step 0: .* position and velocity, \[48, 2d\]"),
        ("series", {"lost": torch.zeros(8, 2)}, "cannot be called 'lost'"),
        ("score", {"cost": torch.zeros(8)}, r"score: 'cost' .* must be \[episodes\], here \[2\]"),
        ("series", {"cost": torch.zeros(2)}, r"the metric 'cost' .* \[steps, episodes\]"),
    ],
)
def test_a_mistake_in_a_world_is_named(method, result, cause):
    mistaken = type("Mistaken", (Swarm,), {method: lambda *_: result})
    with pytest.raises(sim.RunError, match=f"Mistaken.*{cause}"):
        sim.run(scenario(mistaken()))


def test_a_flocks_least_distance_does_not_depend_on_its_radio(tmp_path):
    positions = np.array([[0, 0], [5, 0], [5, 7], [30, 30]], float)
    np.savez(tmp_path / "far.npz", positions=positions, velocities=0 * positions)
    far = sim.load(flock_scenario("local", nodes=4, steps=3), {"world.starts": tmp_path / "far.npz"})
    for changes in ({}, {"world.radius": 1}, {"world.radius": 6}, {"world.neighbours": 1}, {"engine": "central"}):
        assert sim.run(sim.load(far, changes)).metrics["min_distance"] == 5
    assert set(on_threads(job_of(far), 4)[0]["metric min_distance"]) == {5}


@pytest.mark.parametrize("offset", [(5e5, 9.9e5), (5e5, 4e6)])
@pytest.mark.parametrize("controller", ["gnn", "expert"])
def test_starts_at_map_coordinates_give_the_unshifted_result_in_those_coordinates(tmp_path, offset, controller):
    starts = sim.Simulator("flocking", {"episodes": 6}).reset().world["state"].double().numpy().reshape(6, 50, 4)
    results = []
    for shift in ((0, 0), offset):
        np.savez(tmp_path / "starts.npz", positions=starts[..., :2] + shift, velocities=starts[..., 2:])
        jam = {"kind": "jam", "centre": shift, "radius": 1}
        changes = {"engine": "local", "episodes": 6, "controller": controller, "links": [jam], "world.steps": 60}
        results.append(sim.run(sim.load("flocking", changes | {"world.starts": tmp_path / "starts.npz"})))
    near, far = results
    assert [result.summary["dtype"] for result in results] == ["float32", "float64"]
    np.testing.assert_allclose(far.episodes, near.episodes, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(far.record("states")["position"] - offset, near.record("states")["position"], atol=1e-2)


def test_the_example_of_robots_that_spread_over_goals(tmp_path):
    assert len((EXAMPLES / "spread.py").read_text().splitlines()) < 100
    result = sim.compare(EXAMPLES / "spread.yaml", tmp_path)
    assert result.summary["comparison"]["agrees"]
    assert result.summary["messages"]["sent"] == 10 * 200 * 12 * 3
    assert result.metrics["covered"] > 0.95
    assert sim.run(sim.load(EXAMPLES / "spread.yaml", {"links.0.p": 1})).metrics["covered"] < 0.8
    (goals,) = result.drawings[0]["shapes"]
    np.testing.assert_allclose(goals["points"], result.record("shared")["goals"][0])
    assert (tmp_path / "figures" / "world.png").exists()


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_world_draws_itself_in_figures_and_animations(dimensions, tmp_path):
    result = sim.run(scenario(Swarm(dimensions, steps=4)), tmp_path)
    figure = sim.open_run(tmp_path).figures()["world"]
    assert "rocks" in [text.get_text() for text in figure.legends[0].texts]
    assert [drawing["step"] for drawing in result.drawings] == [0, 1, 2, 3]
    assert sim.animate(result, tmp_path / "swarm.gif")[0].stat().st_size > 1000
