"""A sweep's worker is given up only when it has stalled. The clock and the process are made up."""

from types import SimpleNamespace

import pytest

from sim.trials import deadline

TIMEOUT = 5


@pytest.mark.parametrize(
    ("done", "reports", "computes", "seconds"),
    [
        (0.5, True, True, None),  # a long, healthy run
        (0.5, True, False, None),
        (0.5, False, True, TIMEOUT),  # an endless loop in a step
        (0, False, False, TIMEOUT),  # stopped before its first step
        (0, False, True, 600),  # still building its run
        (1, False, True, 600),
    ],
)
def test_when_a_worker_is_given_up(tmp_path, monkeypatch, done, reports, computes, seconds):
    now = 0
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: now, time_ns=lambda: now))
    process = SimpleNamespace(cpu_times=lambda: (now if computes else 0, 0))
    progress = deadline.ProgressFile(tmp_path / "progress")
    watched = deadline.Deadline(progress, TIMEOUT)
    progress("simulating", done)
    given_up = None
    while given_up is None and now < 1000:
        now += 1
        if reports:
            progress("simulating", done)
        if watched.has_passed(process):
            given_up = now
    assert given_up == (seconds and pytest.approx(seconds + 1.5, abs=0.5))
