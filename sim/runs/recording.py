"""Which part of a run its record keeps."""

import math

import numpy as np

from sim.engines.job import Job
from sim.engines.selection import NOTHING, Selection
from sim.errors import InputError
from sim.scenario.schema import RecordSpec

RECORD_ROWS, RECORD_NODES, RECORD_FRAMES = 20_000, 10_000, 5


def recorded(spec: RecordSpec, job: Job) -> Selection:
    """What record/ keeps. By default: at most RECORD_NODES nodes, and RECORD_ROWS states or RECORD_FRAMES steps."""
    world, episodes = job.world, None if spec.episodes == "all" else np.array(spec.episodes, np.int64)
    if episodes is not None and not len(episodes):
        return NOTHING
    if episodes is not None and episodes.max() >= len(job.episodes):
        raise InputError(f"there is no episode {episodes.max()}; the {len(job.episodes)} episodes count from 0")
    nodes = world.find(spec.nodes) if isinstance(spec.nodes, list) else None
    if spec.nodes is None and world.nodes > RECORD_NODES:
        nodes = np.arange(RECORD_NODES)
    steps = range(world.steps)[spec.start : spec.until]
    frames = max(RECORD_FRAMES, RECORD_ROWS // max(1, world.nodes if nodes is None else len(nodes)))
    return Selection(steps[:: spec.every or math.ceil(len(steps) / frames) or 1], episodes, nodes)
