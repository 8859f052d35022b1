"""Tells a worker that has stalled from one whose run only takes long."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from sim.engines.actors.pool import START_SECONDS

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class ProgressFile:
    """Carries a run's progress from its worker to the driver, which are on one machine."""

    path: Path

    def __call__(self, task: str, done: float) -> None:
        with suppress(OSError):  # Windows refuses while the driver reads, and the next report then serves
            self.path.write_text(f"{time.time_ns()} {done}")

    def read(self) -> tuple[int, float] | None:
        """Gives the time of the latest report and the share of its task that was done, if there is a whole report."""
        try:
            moment, done = self.path.read_text().split()
            return int(moment), float(done)
        except (OSError, ValueError):
            return None


class Deadline:
    """Watches one run. Its worker has stalled if for `timeout` seconds it uses no processor time, or makes no progress.

    Building a run, loading kernels and writing results report no progress. So before and after a task, a worker that
    does use the processor gets as long as an actor gets to start.
    """

    def __init__(self, progress: ProgressFile, timeout: float) -> None:
        self.progress = progress
        self.timeout = timeout
        self.report = (0, 0.0)
        self.processor_seconds = 0.0
        self.seconds_without_progress = 0.0
        self.seconds_without_processor = 0.0
        self.checked = time.monotonic()

    def has_passed(self, process: psutil.Process | None) -> bool:
        """Looks at the worker again, which must happen every POLL_SECONDS. Its process is None until it has started."""
        now = time.monotonic()
        elapsed = min(now - self.checked, 2 * POLL_SECONDS)  # after a longer gap, the driver too was suspended
        self.checked = now

        report = self.progress.read() or self.report
        self.seconds_without_progress = self.seconds_without_progress + elapsed if report == self.report else 0.0
        self.report = report
        if process is not None:
            with suppress(psutil.Error):  # Ray reports a worker that has died
                used = sum(process.cpu_times()[:2])
                is_idle = used == self.processor_seconds and self.seconds_without_progress > 0
                self.seconds_without_processor = self.seconds_without_processor + elapsed if is_idle else 0.0
                self.processor_seconds = used

        is_within_task = 0 < report[1] < 1
        allowed = self.timeout if is_within_task else max(self.timeout, START_SECONDS)
        return self.seconds_without_processor > self.timeout or self.seconds_without_progress > allowed
