"""The physics of a city against queueing theory, and its controllers against each other."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse, stats

import sim
from agents.intersection import planner
from sim.draws import Rows
from sim.errors import InputError
from sim.runs.execute import execute
from sim.scenario.build import build
from sim.simulator.step import BlockSimulator
from sim.worlds.traffic import chance
from sim.worlds.traffic.city import City
from sim.worlds.traffic.spec import TrafficSpec
from sim.worlds.traffic.world import Traffic
from tests.support import assert_same_run, job_of, on_engine, on_threads

CONTROLLERS = ("gnn", "max_pressure", "fixed_time", "expert")
STAY, SWITCH = [1.0, 0, 0, 0], [0, 1.0, 0, 0]


def scenario(controller="max_pressure", links=(), size=(3, 3), episodes=2, seed=7, **world):
    world = {"kind": "traffic", "grid": {"rows": size[0], "columns": size[1]}, "steps": 30} | world
    keys = {"seed": seed, "episodes": episodes, "dtype": "float64"}
    return keys | {"world": world, "controller": controller, "links": list(links)}


def corridor(signals=1, main=720.0, side=360.0, seconds=20.0, **keys):
    """A one-way street through some signals, each with a one-way side street. Leg 0 is the side's, and has phase 0."""
    along = np.arange(signals)
    tail = np.r_[-1, along, np.full(signals, -3), along]
    head = np.r_[along, -2, along, np.full(signals, -4)]
    sides = signals + 1 + along
    flows, pairs = np.repeat([main, side], signals), (np.r_[along, sides], np.r_[along + 1, sides + signals])
    starting = np.r_[main, np.zeros(signals), np.full(signals, side), np.zeros(signals)]
    turning, each = sparse.coo_array((flows, pairs), shape=(len(tail),) * 2), np.ones(len(tail))
    city = City(list(map(str, along)), None, tail, head, seconds * each, 1800 * each, starting, turning)
    spec = TrafficSpec(kind="traffic", **{"random": False, "variation": 0} | keys)
    return Traffic(spec.model_copy(update={"load": None}), city)


def drive(world, policy, steps):
    """Each field of the state after each step, [steps, nodes, width]."""
    rows = Rows.grid(0, range(1), np.arange(world.nodes))
    states = [world.start(rows)]
    for step in range(steps):
        action = torch.tensor(policy(step), dtype=torch.float64).expand(world.nodes, 4)
        states.append(world.advance(states[-1], action, rows, step))
    return {name: np.stack([state[name] for state in states[1:]]) for name in states[0]}


def approaches(world, node):
    """The legs of the side street and of the main one."""
    return [int(np.flatnonzero(world.layout["serves"][node] == phase)[0]) for phase in (0, 1)]


@pytest.mark.parametrize("controller", CONTROLLERS)
@pytest.mark.parametrize("load", [0.8, 3])
def test_vehicles_are_conserved_and_fit_their_roads(controller, load):
    job = job_of(scenario(controller, load=load, steps=60, grid={"rows": 3, "columns": 3, "block": [60, 150]}))
    states = {name: column.reshape(60, 2, 9, -1) for name, column in on_engine(job, "local")[0].items()}
    on_roads = states["queue"] + states["transit"].reshape(60, 2, 9, 4, -1).sum(4)
    present = (on_roads + states["waiting"]).sum((2, 3))
    flux = (states["began"] - states["ended"]).sum((2, 3))
    np.testing.assert_allclose(present, present[0] + flux.cumsum(0), rtol=0, atol=1e-9)
    assert states["ended"].sum() > 100
    assert min(states[name].min() for name in ("queue", "waiting", "transit")) >= 0
    assert (on_roads <= job.world.layout["storage"] + 1e-9).all()
    assert load < 1 or states["waiting"][-1].sum() > 100


@pytest.mark.parametrize("lost", [0, 4, 2.5])
def test_a_fixed_cycle_has_websters_uniform_delay(lost):
    world = corridor(dt=0.5, lost_time=lost)
    queues = drive(world, lambda step: SWITCH if step % 60 == 0 else STAY, 480)["queue"][-120:, 0]
    for leg, flow in zip(approaches(world, 0), (0.1, 0.2), strict=True):
        webster = (30 + lost) ** 2 / (2 * 60 * (1 - flow / 0.5))
        assert queues[:, leg].mean() / flow == pytest.approx(webster, rel=2e-3)


def test_each_switch_costs_the_lost_time_and_none_comes_before_the_least_green():
    states = drive(corridor(main=1800, side=1800, lost_time=7, min_green=8), lambda step: SWITCH, 60)
    assert states["age"][:6, 0, 0].tolist() == [1, 2, 3, 1, 2, 3]
    assert states["ended"][30:].sum() == pytest.approx(10 * (15 - 7) * 0.5)


def test_a_platoon_arrives_after_the_travel_time():
    world = corridor(2, side=1e-9, seconds=32)  # 6.4 steps
    first_opens_late = drive(world, lambda step: [SWITCH if step == 20 else STAY, STAY], 40)
    arrivals = np.diff(first_opens_late["queue"][:, 1, approaches(world, 1)[1]], prepend=0)
    assert arrivals[7:26].max() == 0
    np.testing.assert_allclose(arrivals[26:29], [0.6 * 0.5, 0.4 * 0.5 + 0.6 * 2.5, 2.5])  # 1 s of green, then 5 s


def test_a_full_road_spills_back_to_the_edge_of_the_city():
    world = corridor(2)
    states = drive(world, lambda step: [SWITCH if step == 0 else STAY, STAY], 150)
    storage = 20 * 50 / 3.6 / 7.5
    for node in range(2):
        assert states["queue"][-1, node, approaches(world, node)[1]] == pytest.approx(storage)
    assert states["held"][-1, 0, 0] == pytest.approx(2.5)
    assert states["waiting"][-1, 0, approaches(world, 0)[1]] == pytest.approx(150 + 2 * 4 - 2 * storage)


def test_a_signal_with_no_controller_goes_round_on_its_timer():
    states, _ = on_engine(job_of(scenario(links=[{"kind": "crash", "nodes": ["r1c1"]}], episodes=1)), "local")
    assert set(np.diff(np.flatnonzero(states["age"][states["node"] == 4] == 1))) == {5}


def test_the_cost_is_every_vehicle_hour_spent_standing():
    job = job_of(scenario(load=2, steps=60, episodes=1))
    states, metrics = on_engine(job, "local")[0], execute(job).metrics
    assert metrics["entry_delay"] == pytest.approx(states["waiting"].sum() * 5 / 3600)
    assert metrics["cost"] == pytest.approx(metrics["entry_delay"] + states["queue"].sum() * 5 / 3600)
    assert metrics["entry_delay"] > 0.1


def test_the_generated_city_carries_its_stated_flows():
    job = job_of(scenario("fixed_time", size=(3, 4), episodes=1, steps=400, load=0.5, random=False, variation=0))
    layout, transit = job.world.layout, on_engine(job, "local")[0]["transit"].reshape(400, 12, 4, -1)
    np.testing.assert_allclose(transit[80:, ..., 0].mean(0) * layout["through"], layout["flow"], rtol=0.02)
    needs = [
        sum((flow / saturation)[serves == phase].max() for phase in set(serves) - {-1})
        for flow, saturation, serves in zip(layout["flow"], layout["saturation"], layout["serves"], strict=True)
    ]
    assert max(needs) == pytest.approx(0.5)


def test_crossing_streets_never_share_a_phase():
    layout = build(sim.load(scenario(size=(8, 8)))).world.layout
    assert set(layout["serves"].max(1)) == {1, 2}
    for node in (8 * row + column for row in range(1, 7) for column in range(1, 7)):
        across = abs(layout["neighbour"][node] - node) == 1
        assert set(layout["serves"][node, across]) & set(layout["serves"][node, ~across]) <= {-1}


def test_arrivals_are_poisson_and_turns_keep_their_shares():
    rows, means = Rows.grid(3, range(1), np.arange(20_000)), np.array([0, 0.3, 4, 900])
    counts = chance.poisson(rows, 5, np.tile(means, (len(rows), 1)))
    np.testing.assert_array_equal(counts, stats.poisson.ppf(rows.uniform(-4, 4, 5), means).clip(min=0))
    shares = np.array([0.7, 0.2, 0.1])
    drawn = 9 * chance.scattered(rows, 0, np.tile(shares, (len(rows), 3, 1)), np.full((len(rows), 3), 9.0))[:, 0]
    np.testing.assert_allclose(drawn.mean(0), 9 * shares, rtol=0.03)
    np.testing.assert_allclose(drawn.var(0), 9 * shares * (1 - shares), rtol=0.05)


def test_max_pressure_learns_the_queue_ahead_only_by_message():
    world = corridor(2)
    rows, (side, main) = Rows.grid(0, range(1), np.arange(2)), approaches(world, 0)
    state = world.start(rows) | {"queue": torch.zeros(2, world.legs, dtype=torch.float64)}
    state["queue"][0, side], state["queue"][0, main], state["queue"][1, approaches(world, 1)[1]] = 5, 20, 16
    plain = {"kind": "max_pressure", "loyalty": 0, "hysteresis": 0, "lookahead": 0, "downstream": 1}
    for links, lead in (([], 20 - 16 - 5), ([{"kind": "loss", "p": 1}], 20 - 5)):
        job = build(sim.load(scenario(plain, links, episodes=1)), world)
        simulator = BlockSimulator(job)
        action = simulator.follow(simulator.reset(), state)[1].action
        assert action[0, 1].item() == pytest.approx(lead / 2.5)


def test_fixed_time_keeps_its_cycle_splits_and_offsets():
    world = corridor(2, main=720, side=360, steps=60, lost_time=5)
    job = job_of(scenario({"kind": "fixed_time", "cycle": 70, "progression": 1, "evenness": 0}, episodes=1))
    states, _ = on_engine(replace(job, world=world, states=replace(job.states, steps=range(60))), "local")
    phase = states["order"][:, 0].reshape(60, 2)
    assert phase[15:29, 0].tolist() == [0] * 5 + [1] * 9  # 60 s of green in the ratio 1 : 2, each after 5 s lost
    np.testing.assert_array_equal(phase[19:, 1], phase[15:-4, 0])


def test_the_planner_is_close_to_the_best_of_all_plans(random):
    steps, serves, saturation, ratios = planner.HORIZON, np.array([0, 1]), np.array([2.5, 2.5]), []
    switches = np.array([(0, *plan) for plan in itertools.product((0, 1), repeat=steps - 1)])
    switches = switches[~(switches[:, 1:] & switches[:, :-1]).any(1)]
    for _ in range(20):
        start, arrivals = random.uniform(0, 8, 2), random.poisson(0.9, (2, steps)).astype(float)
        queue, cost, green = np.tile(start, (len(switches), 1)), 0, switches.cumsum(1)[:, :, None] % 2 == serves
        for t in range(steps):
            queue = np.maximum(0, queue + arrivals[:, t] - green[:, t] * 2.5 * (1 - 0.8 * switches[:, t, None]))
            cost += planner.DISCOUNT**t * queue.sum(1)
        owed = queue * (np.where(green[:, -1], planner.ON_GREEN, planner.ON_RED) + queue / 5)
        outlook = np.stack([arrivals, np.full_like(arrivals, np.inf), 0 * arrivals])
        found = planner._best_plan(0, 5.0, start, outlook, (serves, saturation, 0.8, 2), np.empty((2, steps)))
        ratios.append(found / (cost + planner.DISCOUNT**steps * owed.sum(1)).min())
    assert min(ratios) > 1 - 1e-9
    assert np.mean(ratios) < 1.01


@pytest.mark.parametrize("links", [[], [{"kind": "loss", "p": 0.3}]])
def test_the_bundled_gnn_has_a_tenth_less_delay_than_max_pressure(links):
    changes = {"seed": 2020, "world.grid.seed": 0, "links": links, "episodes": 6, "output.record": False}
    cost = {
        k: execute(build(sim.load("traffic", changes | {"controller.kind": k}))).metrics["cost"] for k in CONTROLLERS
    }
    assert cost["expert"] < cost["gnn"] < 0.9 * cost["max_pressure"] < 0.9 * cost["fixed_time"]


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_the_engines_agree(controller):
    links = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1, "from": 8}, {"kind": "crash", "fraction": 0.2}]
    job = job_of(scenario(controller, links, steps=20))
    expected = on_engine(job, "central")
    assert_same_run(on_engine(job, "local"), expected)
    assert_same_run(on_threads(job, 3), expected)


def test_an_episode_is_the_same_in_any_batch():
    few, many = (execute(build(sim.load(scenario("expert", episodes=count)))).episodes for count in (2, 3))
    np.testing.assert_allclose(few, many[:2], rtol=1e-12)
    assert many["cost"].nunique() == 3


def test_training_imitates_the_expert():
    recipe = {"train.iterations": 30, "train.batch": 3, "train.steps": 20, "train.validation": {"episodes": 2}}
    small = {"world.grid": {"rows": 2, "columns": 2}, "world.steps": 40, "episodes": 1}
    history = sim.train(sim.load("traffic", recipe | small))
    first, *_, last = history.table("training")["validation"]
    assert last < first / 2


def test_a_city_too_large_for_the_expert_runs_with_its_report(tmp_path):
    result = sim.run(scenario(size=(2, 257), episodes=1, steps=3), tmp_path / "run")
    assert "at most 512" in result.summary["no_expert"]
    assert all(any(result.folder.rglob(f"{name}.png")) for name in ("queues", "signal", "vehicles"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"world.grid": {"rows": 1000, "columns": 1000}}, "limit is 250,000"),
        ({"world.grid.block": [300, 100]}, "shortest, longest"),
        ({"world.grid": {"rows": 20, "columns": 20, "block": [1e5, 1e5]}, "world.dt": 0.1}, "raise dt"),
        ({"world.load": None}, "a generated city needs one"),
        ({"train.method": "simulate"}, "train.method: imitate"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        sim.check(sim.load("traffic", changes))
