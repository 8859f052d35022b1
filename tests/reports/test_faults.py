"""Figures and animations show where and when faults strike, from the run folder alone."""

import matplotlib.colors
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from PIL import Image

import sim
from sim.errors import RunError
from sim.reports import canvas
from sim.reports.messages import STATES
from sim.reports.panels import moments
from sim.reports.time_units import time_in_words
from sim.reports.worlds import recorded_episode
from sim.scenario import record
from sim.worlds.incidents import Incident
from sim.worlds.shapes import Marks
from tests.simulator.swarm import Swarm, scenario
from tests.support import flock_scenario


def overlay(frame, label):
    return next((overlay for overlay in frame.overlays if overlay.label == label), None)


def legend_of(figure):
    return [text.get_text() for text in (figure.legends or [figure.axes[0].get_legend()])[0].texts]


def marked_times(axes, label):
    (lines,) = (lines for lines in axes.collections if isinstance(lines, LineCollection) and lines.get_label() == label)
    return [segment[0, 0] for segment in lines.get_segments()]


def bundled(name, **changes):
    return sim.run(sim.load(name, {"engine": "local", "episodes": 1, "output.report": False} | changes))


def test_a_frame_tells_cut_from_lost_and_shows_a_delayed_message_as_heard_only_when_it_arrives():
    links = [{"kind": "cut", "links": [[0, 1]]}, {"kind": "loss", "p": 0.3}, {"kind": "delay", "jitter": 2}]
    result = sim.run(flock_scenario("consensus", links, steps=6, output={"messages": True}))
    log = result.messages
    assert set(log["fate"]) == {"delivered", "lost", "in_flight"}
    for frame in recorded_episode(result).frames(6):
        sent = log[log["step"] == frame.step]
        expected = {
            "delivered": log[(log["fate"] == "delivered") & (log["step"] + log["delay"] == frame.step)],
            "on its way": sent[(sent["fate"] != "lost") & (sent["delay"] > 0)],
            "lost": sent[sent["cause"] == "loss"],
            "cut": sent[sent["cause"] == "cut"],
            "late": sent[:0],
        }
        for code, state in enumerate(STATES):
            shown = [frame.messages[end][frame.messages["state"] == code].tolist() for end in ("sender", "receiver")]
            ends = [expected[state.name][end].astype(int) for end in ("sender", "receiver")]
            assert sorted(zip(*shown, strict=True)) == sorted(zip(*ends, strict=True))


def test_a_short_crash_falls_between_no_recorded_steps_panels_or_frames(monkeypatch):
    monkeypatch.setattr(record, "RECORD_ROWS", 12 * 10)
    result = sim.run(flock_scenario("consensus", [{"kind": "crash", "nodes": [4], "from": 33, "until": 35}], steps=100))
    episode = recorded_episode(result)
    assert episode.steps.tolist() == sorted([*range(0, 100, 10), 33])
    assert 33 in episode.steps[moments(episode)]
    (struck,) = (frame for frame in episode.frames(3) if overlay(frame, "crashed"))
    np.testing.assert_array_equal(overlay(struck, "crashed").points, struck.positions[[4]])
    figures = result.figures()
    assert "t = 0.33 s, crash" in [axes.get_title() for axes in figures["trajectories"].axes]
    assert (
        marked_times(figures["cost"].axes[0], "crash") == marked_times(figures["messages"].axes[0], "crash") == [0.33]
    )


def test_the_jammed_disc_holds_the_nodes_that_hear_nothing_and_the_rings_are_one_side_of_the_partition():
    jam = {"kind": "jam", "centre": [-1, 0], "velocity": [40, 0], "radius": 1.2, "from": 1, "until": 5}
    links = [jam, {"kind": "partition", "fraction": 0.25, "from": 6}]
    episode = recorded_episode(sim.run(flock_scenario("consensus", links, steps=8)))
    for frame in episode.frames(8):
        sender, receiver, cause = (frame.messages[name] for name in ("sender", "receiver", "cause"))
        disc = overlay(frame, "jammed")
        rings = overlay(frame, "partition")
        assert (disc is not None, rings is not None) == (1 <= frame.step < 5, frame.step >= 6)
        if disc:
            is_inside = np.linalg.norm(frame.positions - disc.points, axis=1) <= disc.radii
            assert is_inside.any()
            np.testing.assert_array_equal(cause == 0, is_inside[receiver])
        if rings:
            is_ringed = (frame.positions[:, None] == rings.points).all(2).any(1)
            assert is_ringed.sum() == 3
            np.testing.assert_array_equal(cause == 1, is_ringed[sender] != is_ringed[receiver])


def test_a_tripped_line_is_drawn_from_its_time_and_a_mean_marks_only_what_struck_every_episode():
    world = {"world.steps": 20, "world.events": [{"time": 0.5, "trip": [16, 17]}], "world.load_steps.within": 0.4}
    result = bundled("grid", **world, **{"world.line_trips.count": 0}, episodes=2, controller="droop")
    episode = recorded_episode(result)
    ends = episode.positions[0][[episode.labels.index("16"), episode.labels.index("17")]]
    assert overlay(episode.frame(9), "line trip") is None
    np.testing.assert_array_equal(overlay(episode.frame(10), "line trip").points, [ends])
    assert len(overlay(episode.frame(0), "link").points) == 46  # though droop sends nothing
    figures = result.figures()
    assert "load step" not in legend_of(figures["cost"])
    assert marked_times(figures["cost"].axes[0], "line trip") == [0.5]
    load_changes = np.flatnonzero(np.diff(episode.states["load"][..., 0], axis=0).any(1))
    assert marked_times(figures["frequency"].axes[0], "load step") == pytest.approx(0.05 * load_changes)


def test_a_sensor_is_shown_in_the_unit_of_its_outputs_and_sleepers_are_marked():
    wake = {"kind": "wake", "every": 2, "nodes": [3], "from": 2}
    result = bundled("sensor", **{"world.steps": 6}, controller="own", links=[wake])
    episode = recorded_episode(result)
    assert episode.readouts[0].label == "estimate (K)"
    np.testing.assert_allclose(episode.readouts[0].values.ravel(), result.outputs["estimate"], atol=1e-4)
    assert sum(overlay(frame, "asleep") is not None for frame in episode.frames(6)) == 2
    assert episode.title(episode.frame(5)) == "t = 5 h, wake"
    assert "asleep" in legend_of(result.figures()["faults"])


def test_each_approach_has_a_bar_in_its_signals_colour_that_grows_with_its_queue():
    episode = recorded_episode(bundled("traffic", **{"world.steps": 12}, controller="max_pressure"))
    inside = episode.states["neighbour"][0] >= 0
    queue = episode.states["queue"][11]
    is_green = episode.states["green"][11] > 0
    for label, legs in (("queue on green", inside & is_green), ("queue on red", inside & ~is_green & episode.is_used)):
        bars = overlay(episode.frame(11), label).points
        here = episode.positions[0][np.nonzero(legs)[0]]
        roads = episode.positions[0][episode.states["neighbour"][0][legs].astype(int)] - here
        shares = np.linalg.norm(bars[:, 1] - bars[:, 0], axis=1) / np.linalg.norm(roads, axis=1)
        assert np.corrcoef(shares, queue[legs])[0, 1] == pytest.approx(1)


class Stormy(Swarm):
    nouns = ("drone", "drones")
    length_unit = "km"
    struck = (2, 5)

    def incidents(self, rows):
        return [Incident("gust", 1 + rows.episode[0], 4, nodes=self.struck), Incident("too late", 99)]

    def draw(self, state):
        return [Marks("none", []), *super().draw(state)]


def test_a_users_world_draws_its_own_things_in_every_recorded_episode(tmp_path):
    result = sim.run(scenario(Stormy(steps=5), output={"record": {"episodes": "all", "nodes": [1, 2, 3, 4]}}))
    assert result.incidents(1) == [Incident("gust", 2, 4, [2], [])]
    figure = result.figures()["world"]
    assert {"rocks", "gust"} <= set(legend_of(figure))
    assert figure.axes[0].get_xlabel() == "x (km)"
    frame = recorded_episode(result, 1).frame(3)
    np.testing.assert_allclose(overlay(frame, "rocks").points, result.record("shared", 1)["obstacles"][3, :, :2])
    np.testing.assert_array_equal(overlay(frame, "gust").points, frame.positions[[1]])

    animation = Image.open(sim.animate(result, tmp_path / "second.gif", episode=1)[0])
    rock = 255 * (0.6 + 0.4 * np.array(matplotlib.colors.to_rgb(canvas.PURPLE)))
    assert animation.n_frames == 5
    assert (abs(np.array(animation.convert("RGB")) - rock).max(2) < 8).sum() > 2000


def test_an_incident_at_a_node_that_there_is_not_is_refused():
    world = Stormy(steps=3)
    world.struck = (24,)
    with pytest.raises(RunError, match="'gust' must name its nodes by number, from 0 to 23"):
        sim.run(scenario(world))


@pytest.mark.parametrize(
    ("seconds", "span", "words"),
    [
        (356_400, 360_000, "99 h"),
        (445, 900, "7 min 25 s"),
        (3 * 0.1, 2, "0.3 s"),
        (0, 900, "0 min"),
        (9e4, 1e6, "1 day 1 h"),
    ],
)
def test_a_time_is_said_in_the_unit_of_its_run(seconds, span, words):
    assert time_in_words(seconds, span) == words
