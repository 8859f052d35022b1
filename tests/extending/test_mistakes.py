"""A mistake in the user's own code gives the right result or a clear error, and never a wrong result in silence."""

import numpy as np
import pytest
import torch

import sim
from agents.program import Program
from gnn import Shift
from sim import testing
from sim.links.model import Distortion, Fate, Outage, Topology
from sim.simulator.inbox import BlockInbox
from tests.simulator.swarm import Shy, Swarm, scenario
from tests.support import EXAMPLES, flock_scenario, job_of, on_engine, random_graph, random_layers, signal_scenario

TRAIN = {"iterations": 4, "batch": 2, "steps": 5, "validation": {"episodes": 2, "every": 2}}


class Brake(Program):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(3.0))

    def start(self, readings):
        return {"clock": 0 * readings["state"][:, :1]}

    def message(self, readings, memory):
        return {"state": readings["state"]}

    def update(self, readings, memory, inbox):
        return {"clock": memory["clock"] + 1}, -self.gain * self.through(readings["state"][:, 2:])

    def through(self, velocity):
        return velocity


def brake_through(layer):
    program = Brake()
    program.layer = layer
    program.through = program.layer.forward
    return program


def variant(**methods):
    return type("Mine", (Brake,), methods)()


def test_dropout_is_off_outside_training_and_repeatable_within_it():
    plain = sim.run(flock_scenario(Brake())).metrics
    assert sim.run(flock_scenario(brake_through(torch.nn.Dropout(0.5)))).metrics == plain
    before = torch.get_rng_state()
    dropped, again, undropped = (
        sim.train(flock_scenario(brake_through(torch.nn.Dropout(p)), train=TRAIN)).table("training")
        for p in (0.5, 0.5, 0)
    )
    assert torch.equal(torch.get_rng_state(), before)
    assert dropped["loss"].equals(again["loss"])
    assert dropped["loss"].iloc[1] != undropped["loss"].iloc[1]
    assert dropped["validation"].iloc[0] == undropped["validation"].iloc[0]


def test_batch_norm_does_not_read_the_flocks_mean():
    normed = sim.run(flock_scenario(brake_through(torch.nn.BatchNorm1d(2, eps=1e-12))))
    assert normed.metrics == pytest.approx(sim.run(flock_scenario(Brake())).metrics)
    with pytest.raises(sim.InputError, match=r"Brake\.layer is a BatchNorm1d, which mixes the rows"):
        sim.run(flock_scenario(brake_through(torch.nn.BatchNorm1d(2, track_running_stats=False))))


def test_training_refuses_what_mixes_rows():
    with pytest.raises(sim.InputError, match="BatchNorm1d, which mixes the rows"):
        sim.train(flock_scenario(brake_through(torch.nn.BatchNorm1d(2)), train=TRAIN))
    with pytest.raises(sim.InputError, match="Mine mixes the rows of different nodes"):
        sim.train(flock_scenario(variant(through=lambda self, v: v - self.training * v.mean(0)), train=TRAIN))
    frozen = sim.train(flock_scenario(brake_through(torch.nn.BatchNorm1d(2).eval()), train=TRAIN))
    assert frozen.summary["training"]["best_iteration"] > 0


def test_changing_a_reading_or_the_memory_in_place_changes_nothing_else():
    def update(self, readings, memory, inbox):
        readings["state"][:, 2:] *= 0
        memory["clock"] += 1
        return memory, 0 * inbox.sum("state")[:, 2:] if inbox.sum("state")[:, 2:].any() else None

    coasting = sim.run(flock_scenario(variant(through=lambda self, v: 0 * v))).metrics
    vandal = flock_scenario(variant(update=update))
    assert sim.run(vandal).metrics == coasting
    assert coasting["cost"] > 100
    simulator = sim.Simulator(vandal)
    simulator.step(state := simulator.reset())
    assert not state.memory["clock"].any()


def test_a_world_that_changes_its_state_in_place_keeps_its_past():
    class InPlace(Swarm):
        def advance(self, state, action, rows, step):
            state["place"] += action
            return super().advance(state, action.zero_(), rows, step)

    testing.assert_same_run(*(on_engine(job_of(scenario(world)), "local") for world in (InPlace(), Swarm())))


def test_two_draws_of_a_link_model_are_independent_and_the_first_is_as_ever():
    class Twice(Fate):
        def decide(self, post):
            post.lose(post.uniform() < 0.5)
            post.lose(post.uniform().numpy() < 0.5)

    twice, once = (
        on_engine(job_of(flock_scenario(Brake(), [model], nodes=50)), "local")[1]["fate"] == 1
        for model in (Twice(), {"kind": "loss", "p": 0.5})
    )
    assert twice.mean() == pytest.approx(0.75, abs=0.01)
    assert twice[once].all()


@pytest.mark.parametrize("first", [False, True])
def test_a_link_model_sees_only_what_was_sent(first):
    """Of the nine others, one is up, and a receiver can take in one message."""
    congestion = {"kind": f"{EXAMPLES / 'my_link.py'}:Congestion", "capacity": 1}
    links = [{"kind": "crash", "nodes": list(range(2, 10))}]
    links.insert(not first, congestion)
    flock = sim.load(flock_scenario("local", links, nodes=10), {"world.radius": 100, "output.messages": True})
    assert list(sim.run(flock).messages.query("receiver in ['0', '1']")["fate"]) == ["delivered"] * 60


def test_silent_nodes_do_not_congest():
    class Counting(Fate):
        def decide(self, post):
            assert post.links.positions[post.links.sender, 0].remainder(1).max() < 0.5
            post.lose(post.sender < 0)

    assert sim.run(scenario(Swarm(), Shy, [Counting()])).summary["messages"]["delivered"] > 0


def late_failure(self, readings, memory, inbox):
    if memory["clock"][0] == 17:
        raise ValueError("infeasible")
    return Brake.update(self, readings, memory, inbox)


MISTAKES = [
    ("update", late_failure, r"step 17: .*test_mistakes\.py, line \d+: ValueError: infeasible"),
    ("update", lambda _, r, m, i: (m, r["state"] @ torch.ones(3, 2)), r"step 0: .*line \d+: RuntimeError"),
    ("update", lambda _, r, m, i: (m, r["state"][:, :3]), r"the action .* \[12, 3\].* must be .* \[12, 2\]"),
    ("update", lambda _, r, m, i: (m, r["state"][:1, 2:]), r"the action .* \[1, 2\].* must be .* \[12, 2\]"),
    ("update", lambda _, r, m, i: (m, r["state"][:, 0]), r"the action .* \[12\].* must be .* \[12, 2\]"),
    ("update", lambda _, r, m, i: (m, r["state"][:, 2:].float()), r"float32, and must be .*float64"),
    ("update", lambda _, r, m, i: (m, r["state"][:, 2:].numpy()), "the action is of type ndarray"),
    ("update", lambda _, r, m, i: r["state"][:, 2:], "must be a pair: memory, action"),
    ("update", lambda _, r, m, i: (None, r["state"][:, 2:]), "the memory is of type NoneType"),
    ("update", lambda _, r, m, i: ({"clock": torch.zeros(1)}, None), r"the memory's 'clock' .* \[12, width\]"),
    ("update", lambda _, r, m, i: (m, i.sum("stat")), r"'stat'.* the messages: state; did you mean 'state'"),
    ("update", lambda _, r, m, i: (m, m["time"]), r"'time'.* the memory: clock"),
    (
        "update",
        lambda _, r, m, i: (m, i.sum(lambda heard: heard.sender)),
        r"a link function must give \[links, width\]",
    ),
    ("message", lambda _, r, m: {"x": r["state"][:, 0]}, r"step 0: the field 'x' .* \[12\].* \[12, width\]"),
    ("message", lambda _, r, m: {"x": r["state"][:3]}, r"step 0: the field 'x' .* \[3, 4\].* \[12, width\]"),
    ("message", lambda _, r, m: r["state"], "must be a dict of tensors"),
    ("sends", lambda _, r, m: r["state"][:, :1] > 0, r"shape \[12, 1\].* must be \[12\] booleans"),
    ("start", lambda _, r: {"clock": 0}, "the memory's 'clock' is of type int"),
]


@pytest.mark.parametrize(("method", "function", "cause"), MISTAKES)
def test_a_mistake_in_a_controller_names_the_class_the_method_and_what_was_expected(method, function, cause):
    with pytest.raises(sim.RunError, match=rf"^Mine\.{method}, .*{cause}"):
        sim.run(flock_scenario(variant(**{method: function})))


def test_a_mistake_in_a_link_model_names_its_line():
    class Careless(Fate):
        def decide(self, post):
            post.lose(post.uniform())

    with pytest.raises(
        sim.RunError, match=r"step 0: .*test_mistakes\.py, line \d+: .*post\.lose takes \[\d+\] booleans"
    ):
        sim.run(flock_scenario(links=[Careless()]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["flocking", "signal"])
def test_compare_fails_where_the_local_shift_is_wrong(command, monkeypatch, name, dtype):
    arguments = ["compare", name, "--engine", "local", "--set", f"dtype={dtype}", "--set", "episodes=1"]
    arguments += ["--set", "output.report=false"]
    status, printed = command(*arguments)
    assert (status, "agrees with the centralized computation" in printed) == (0, True)
    shift = BlockInbox.shift
    monkeypatch.setattr(BlockInbox, "shift", lambda inbox, field: 5 * shift(inbox, field))
    status, printed = command(*arguments, "--out", "wrong")
    assert (status, "the actions differ from central's" in printed) == (1, True)
    comparison = sim.open_run("wrong").summary["comparison"]
    assert not comparison["agrees"]
    assert comparison["max_abs_error"] > comparison["tolerance"]


@pytest.mark.parametrize("schedule", ["rounds", "delayed"])
@pytest.mark.parametrize(
    "links", [[], [{"kind": "loss", "p": 0.3}], [{"kind": "delay", "jitter": 2}], [{"kind": "noise", "std": 1}]]
)
def test_compare_fails_where_all_engines_share_a_wrong_filter(random, monkeypatch, schedule, links):
    controller = {"kind": "gnn", "layers": random_layers(random, (6, 3, 2)), "shift": "laplacian", "schedule": schedule}
    flock = flock_scenario(controller, links, steps=6)
    assert sim.compare(flock).summary["comparison"]["closed_form_error"] < 1e-12
    monkeypatch.setattr("gnn.Filter.as_dense", lambda layer: (layer.weight.flip(1), layer.bias, layer.activation))
    comparison = sim.compare(flock).summary["comparison"]
    assert comparison["max_abs_error"] <= comparison["tolerance"] < comparison["closed_form_error"]
    assert not comparison["agrees"]


@pytest.mark.parametrize("episodes", [1, 3])
def test_compare_fails_for_a_controller_that_reads_the_flocks_mean(episodes):
    cheat = variant(through=lambda self, velocity: velocity - velocity.mean(0))
    comparison = sim.compare(flock_scenario(cheat, episodes=episodes)).summary["comparison"]
    assert comparison["max_abs_error"] <= comparison["tolerance"]
    assert (comparison["local"], comparison["agrees"]) == (False, False)


def test_compare_does_not_fail_for_rounding_that_a_quantizer_magnifies():
    changes = {"controller.weights": "flocking_gcnn", "links": [{"kind": "quantize", "bits": 12}], "world.steps": 100}
    comparison = sim.compare(sim.load("quantize", changes | {"episodes": 20})).summary["comparison"]
    assert comparison["agrees"]
    assert comparison["max_abs_error"] <= comparison["tolerance"] < 1e-6 < comparison["float32_error"]


def test_runs_differ_if_every_message_is_logged_twice(random):
    states, fates = on_engine(job_of(signal_scenario(random_graph(random), random_layers(random))), "local")
    doubled = {name: np.tile(column, 2) for name, column in fates.items()}
    with pytest.raises(AssertionError, match="number of messages"):
        testing.assert_same_run((states, doubled), (states, fates))


@pytest.mark.parametrize("nodes", [12, 400])
def test_whole_numbers_and_booleans_are_summed_as_numbers_and_never_distorted(nodes):
    class Vote(Program):
        shift = Shift("mean")

        def message(self, readings, memory):
            return {"node": readings["node"], "vote": readings["node"] >= 0}

        def update(self, readings, memory, inbox):
            wrong = inbox.sum(lambda heard: heard["node"] != heard.sender[:, None])
            return memory, torch.cat([inbox.sum("vote") - inbox.count() + wrong, inbox.shift("vote")], 1)

    links = [{"kind": "noise", "std": 1}, {"kind": "quantize", "bits": 2}]
    for engine in ("local", "central"):
        actions = on_engine(job_of(flock_scenario(Vote, links, nodes=nodes, steps=2)), engine)[0]["action"]
        np.testing.assert_allclose(actions, np.tile([0, 1], (2 * nodes, 1)), atol=1e-12)


def test_several_hops_need_the_schedule_for_them():
    with pytest.raises(sim.InputError, match="takes 2 hops a step, so it needs schedule = 'rounds'"):
        sim.run(flock_scenario(variant(hops=2)))


def test_a_step_takes_at_least_one_hop():
    with pytest.raises(sim.InputError, match="hops must be a whole number from 1 up, not 0"):
        sim.run(flock_scenario(variant(hops=0)))


def test_compare_checks_a_world_that_draws_from_a_generator():
    class Windy(Swarm):
        def advance(self, state, action, rows, step):
            return super().advance(state, action + torch.randn_like(action), rows, step)

    assert sim.compare(scenario(Swarm())).summary["comparison"]["agrees"]
    (reason,) = sim.compare(scenario(Windy())).summary["comparison"]["disagreements"]
    assert "the world's 'place' in step 1" in reason


def test_compare_sees_a_cheat_on_signs_and_no_cheat_in_rounding():
    cheat = variant(through=lambda self, velocity: velocity[:1].sign().expand_as(velocity))
    assert sim.compare(flock_scenario(cheat, [{"kind": "loss", "p": 1}])).summary["comparison"]["local"] is False

    class Learned(Shy):
        def __init__(self):
            super().__init__()
            self.network = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.SiLU(), torch.nn.Linear(16, 1))

        def update(self, readings, memory, inbox):
            return memory, readings["heading"] * inbox.sum(lambda heard: self.network(heard["place"])).tanh()

    for seed in range(6):
        assert sim.compare(scenario(Swarm(nodes=60), Learned, seed=seed, dtype="float32")).summary["comparison"][
            "local"
        ]


class Fading(Distortion):
    def distort(self, fields, post):
        row = post.links.receiver
        share = post.uniform() / (row.bincount()[row] + post.distance)
        return {name: values.clamp_(-3, 3) * share[:, None] for name, values in fields.items()}


class Thinning(Topology):
    def reshape(self, matrix, random):
        matrix.data *= 0.5 * (random.random(matrix.nnz) < 0.5)
        return matrix


def test_own_link_models_that_work_in_place_are_the_same_on_every_engine(random):
    testing.check_all(flock_scenario("local", [{"kind": "loss", "p": 0.3}, Fading()], steps=6))
    assert sim.run(flock_scenario("gnn", [Fading()], steps=3, dtype="float32")).metrics["cost"] > 0
    testing.check_all(signal_scenario(random_graph(random), random_layers(random), [Thinning()]))


@pytest.mark.parametrize(
    ("base", "method", "function", "cause"),
    [
        (Distortion, "distort", lambda _, fields, post: {"state": fields["state"][:3]}, "must be a tensor of shape"),
        (Distortion, "distort", lambda _, fields, post: None, "must give a dict"),
        (Outage, "down", lambda _, rows, step, key: rows.uniform(key) < 0.5, r"\[12, 1\] of bool.* \[12\] booleans"),
    ],
)
def test_a_link_model_that_gives_the_wrong_shape_is_named(base, method, function, cause):
    model = type("Odd", (base,), {method: function, "__module__": __name__})
    with pytest.raises(sim.RunError, match=rf"Odd\.{method}, step 0: .*{cause}"):
        sim.run(flock_scenario("local", [model()]))


def test_a_draw_with_a_text_for_its_key_is_refused_at_the_users_line():
    class Gusts(Outage):
        def down(self, rows, step, key):
            return rows.uniform("wind")[:, 0] < 0.5

    with pytest.raises(sim.RunError, match=r"test_mistakes.py, line \d+: .*a whole number.*not 'wind'"):
        sim.run(flock_scenario("local", [Gusts()]))
