"""The replay and its page stay within their sizes, however large the record is."""

import base64

import pytest

import sim
from sim.reports.replay import data
from tests.support import flock_scenario


@pytest.mark.parametrize(("most_bytes", "leaves_out_messages"), [(60_000, False), (20_000, True)])
def test_rounds_are_skipped_before_messages_are_left_out(monkeypatch, most_bytes, leaves_out_messages):
    result = sim.run(flock_scenario("consensus", [{"kind": "loss", "p": 0.5}], nodes=200, steps=30))
    assert data.replay_data(result).frames == 30
    monkeypatch.setattr(data, "MOST_BYTES", most_bytes)
    replay = data.replay_data(result)
    assert 2 <= replay.frames < 30
    assert len(base64.b64decode(replay.packed)) <= most_bytes
    assert any("at most" in note for note in replay.notes) == leaves_out_messages


def test_the_page_of_ten_thousand_nodes_is_under_five_megabytes(tmp_path):
    links = [{"kind": "loss", "p": 0.3}, {"kind": "crash", "fraction": 0.1, "from": 3}]
    changes = {"world.nodes": 10_000, "world.steps": 6, "episodes": 1, "controller": "tikhonov", "links": links}
    result = sim.run(sim.load("sensor", changes | {"engine": "local", "output.report": False}), tmp_path)
    assert sim.report(result).stat().st_size < 5e6
