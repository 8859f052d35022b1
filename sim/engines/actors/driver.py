"""The `ray` engine."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

from sim.engines.actors.ray_crew import RayCrew
from sim.engines.actors.runtime import cluster_ray, local_ray
from sim.engines.blocks.supervisor import supervised
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job


@contextmanager
def on_ray(job: Job, bookmark: Bookmark) -> Iterator[Generator[Chunk]]:
    address = job.engine.address
    with local_ray() if address is None else cluster_ray(address), supervised(job, bookmark, RayCrew) as chunks:
        yield chunks
