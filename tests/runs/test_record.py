"""The default record is bounded, however dense the links are."""

import numpy as np
import pytest

import sim
from sim.scenario import record
from sim.scenario.build import build
from tests.support import flock_scenario, on_threads


def all_in_range(nodes, steps, **overrides):
    return sim.load(flock_scenario("consensus", nodes=nodes, steps=steps), {"world.radius": 1000} | overrides)


def test_a_thousand_robots_in_range_of_each_other():
    result = sim.run(all_in_range(1000, 20))
    assert result.summary["messages"]["sent"] == 20 * 1000 * 999
    assert sum(path.stat().st_size for path in (result.folder / "record").iterdir()) < 35e6
    assert result.summary["recorded_messages_a_round"] == 50_000


@pytest.mark.parametrize("changes", [{}, {"engine": "central"}, {"output.messages": True}, {"engine": "threads"}])
def test_each_round_keeps_its_first_messages_on_every_engine(monkeypatch, changes):
    monkeypatch.setattr(record, "RECORD_MESSAGES", 4 * 50)
    both = {"episodes": 2, "output.record.episodes": "all"}
    whole = sim.run(all_in_range(12, 4, **both, **{"output.record.nodes": "all"}))
    assert "recorded_messages_a_round" not in whole.summary
    expected = {name: column.reshape(4 * 2, 12 * 11)[:, :50].ravel() for name, column in whole.record("fates").items()}
    if changes == {"engine": "threads"}:
        job = build(all_in_range(12, 4, **both))
        found = job.fates.limited(on_threads(job, 3)[1])
    else:
        found = sim.run(all_in_range(12, 4, **both, **changes)).record("fates")
    for name in ("round", "episode", "receiver", "sender"):
        np.testing.assert_array_equal(found[name], expected[name])
