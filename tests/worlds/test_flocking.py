import numpy as np
import pytest
from scipy import stats

import sim
from sim.draws import Rows
from sim.worlds.flocking.starts import ring_starts
from tests.support import SHARED, flock_scenario, job_of, needs_shared, on_engine

REFERENCE = SHARED / "reference"


def on_reference_starts(controller, episodes=100, links=(), **keys):
    scenario = flock_scenario(controller, links, 50, 200, episodes=episodes, **keys)
    return sim.run(sim.load(scenario, {"world.starts": REFERENCE / "flocking_starts.npz"}))


@needs_shared
def test_the_expert_costs_what_the_authors_code_gives():
    result = on_reference_starts("expert", links=[{"kind": "loss", "p": 0.5}])
    expected = np.load(REFERENCE / "flocking_expected.npz")["expert_cost"]
    np.testing.assert_allclose(result.episodes["cost"], expected, rtol=0, atol=1e-6)
    assert result.metrics["close_call"] == 0.11
    assert result.summary["global_information"]


@needs_shared
@pytest.mark.parametrize("engine", ["central", "local"])
def test_the_authors_weights_cost_what_their_code_gives(engine):
    weights, expected = np.load(REFERENCE / "flocking_gcnn_weights.npz"), np.load(REFERENCE / "flocking_expected.npz")
    layers = [
        {"taps": weights["taps"], "bias": weights["bias"], "activation": "tanh"},
        {"taps": [weights["readout"]], "bias": weights["readout_bias"]},
    ]
    result = on_reference_starts({"kind": "gnn", "scale": "spectral", "layers": layers}, 20, engine=engine)
    np.testing.assert_allclose(result.episodes["cost"], expected["gcnn_cost"], rtol=0, atol=1e-6)
    positions = result.record("states")["state"].reshape(200, 50, 4)[:50, :, :2]
    np.testing.assert_allclose(positions, expected["gcnn_positions"], atol=1e-9)


@needs_shared
@pytest.mark.parametrize(("controller", "cost", "close_calls"), [("local", 57.0, 0.12), ("consensus", 53.1, 0.10)])
def test_the_classical_controllers_cost_what_the_reference_says(controller, cost, close_calls):
    metrics = on_reference_starts(controller).metrics
    assert (round(metrics["cost"], 1), metrics["close_call"]) == (cost, close_calls)


@needs_shared
def test_generated_starts_are_distributed_like_the_reference_ones():
    reference = np.load(REFERENCE / "flocking_starts.npz")
    ours = ring_starts(Rows.grid(0, range(100), np.arange(50)), 3.0).reshape(100, 50, 4)
    for found, expected in ((ours[..., :2], reference["positions"]), (ours[..., 2:], reference["velocities"])):
        found, expected = (np.linalg.norm(a - a.mean(1, keepdims=True), axis=2).ravel() for a in (found, expected))
        assert stats.ks_2samp(found, expected).pvalue > 0.01


@pytest.mark.parametrize("controller", ["expert", "local", "consensus"])
def test_against_a_plain_loop(controller):
    result = sim.run(flock_scenario(controller, nodes=30, steps=60))
    p, v = np.split(result.record("states")["state"][:30], 2, axis=1)
    estimate, degree_before, costs, nearest = v, np.zeros(30), [], np.inf
    for _ in range(60):
        r = p[:, None] - p
        distance = np.linalg.norm(r, axis=2) + 1e9 * np.eye(30)
        heard, degree = distance <= 2, (distance <= 2).sum(1)
        mixing = heard / (1 + np.maximum(degree[:, None], degree_before))
        estimate, degree_before = estimate + mixing @ estimate - mixing.sum(1)[:, None] * estimate, degree
        pull = {
            "expert": 30 * (v.mean(0) - v),
            "local": 10 * (heard @ v - degree[:, None] * v),
            "consensus": 50 * (estimate - v),
        }
        u = np.clip(
            pull[controller] + 2 * (r * ((distance < 1) * (distance**-4 + distance**-2))[..., None]).sum(1), -10, 10
        )
        costs, nearest = [*costs, v.var(0).sum()], min(nearest, distance.min())
        p, v = p + v * 0.01 + u * 0.01**2 / 2, v + u * 0.01
    expected = {
        "cost": sum(costs),
        "final_cost": costs[-1],
        "min_distance": nearest,
        "close_call": float(nearest < 0.1),
    }
    assert result.metrics == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(result.steps["cost"], costs, atol=1e-9)


def test_a_stale_position_is_advanced(tmp_path):
    """Robot 1 coasts, so robot 0 can tell from an old message exactly where it is now."""
    np.savez(tmp_path / "s.npz", positions=[[0, 0], [1.5, 0]], velocities=[[0, 0], [-3, 1]])
    taps = np.zeros((1, 6, 2))
    taps[0, 4:] = 1e-9 * np.eye(2)
    scenario = flock_scenario({"kind": "gnn", "layers": [{"taps": taps}]}, [{"kind": "delay", "rounds": 5}], 2, 10)
    states, _ = on_engine(job_of(scenario, **{"world.starts": tmp_path / "s.npz"}), "local")
    r = -states["state"][1::2, :2]
    expected = r / np.square(r).sum(1, keepdims=True) * (np.arange(10) >= 5)[:, None]
    np.testing.assert_allclose(states["action"][::2] * 1e9, expected, atol=1e-7)


@pytest.mark.parametrize("engine", ["central", "local"])
@pytest.mark.parametrize("controller", ["gnn", "expert", "consensus"])
def test_a_lone_robot(engine, controller):
    result = sim.run(flock_scenario(controller, [{"kind": "delay", "jitter": 1}], nodes=1, engine=engine))
    assert result.metrics == {"cost": 0, "final_cost": 0, "close_call": 0}


GOOD = np.arange(12.0).reshape(2, 3, 2)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"positions": GOOD}, "has no array 'velocities'"),
        ({"positions": GOOD, "velocities": GOOD[:, :2]}, r"are \[2, 3, 2\] and \[2, 2, 2\]"),
        ({"positions": GOOD[:1], "velocities": GOOD[:1]}, "holds 1 episodes, and the scenario asks for 2"),
        ({"positions": GOOD[:, :2], "velocities": GOOD[:, :2]}, "holds 2 robots, and world.nodes is 3"),
        ({"positions": GOOD, "velocities": np.where(GOOD == 9, np.nan, 0)}, "episode 1, node 1: NaN"),
        ({"positions": GOOD * 0, "velocities": GOOD}, "two robots start at"),
        ({"positions": GOOD.astype(object), "velocities": GOOD}, "not an .npz file of numeric arrays"),
    ],
)
def test_a_wrong_starts_file(tmp_path, arrays, cause):
    np.savez(tmp_path / "s.npz", **arrays)
    with pytest.raises(sim.InputError, match=f"s.npz: .*{cause}"):
        sim.run(sim.load(flock_scenario(nodes=3, episodes=2), {"world.starts": tmp_path / "s.npz"}))
