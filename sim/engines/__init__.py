"""The engines. Each runs a `Job`, and yields its `Chunk`s in order."""

from __future__ import annotations

import pkgutil
from collections.abc import Generator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim.engines.bookmark import Bookmark
    from sim.engines.chunk import Chunk
    from sim.engines.job import Job

ENGINES = {
    "central": "sim.engines.in_process:central",
    "local": "sim.engines.in_process:local",
    "ray": "sim.engines.actors.driver:on_ray",
}


def start(job: Job, bookmark: Bookmark | None = None) -> AbstractContextManager[Generator[Chunk]]:
    """Entering starts the job's engine and makes it ready. Iterating runs it. Leaving stops it."""
    from sim.engines.bookmark import Bookmark

    return pkgutil.resolve_name(ENGINES[job.engine.kind])(job, bookmark or Bookmark())
