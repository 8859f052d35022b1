"""Chooses the episodes, steps, nodes and messages that a run keeps in record/."""

import math

import numpy as np

from sim.engines.job import NOTHING, Job, Selection
from sim.errors import InputError
from sim.scenario.schema import RecordSpec

RECORD_ROWS = 20_000
RECORD_NODES = 10_000
RECORD_FRAMES = 5
RECORD_FAULTS = 4
RECORD_MESSAGES = 1_000_000


def recorded(spec: RecordSpec, job: Job) -> Selection:
    """Chooses what record/ keeps.

    By default an episode has at most RECORD_NODES nodes, RECORD_ROWS states or RECORD_FRAMES steps, and RECORD_MESSAGES
    messages. Those are shared equally among the rounds, since nobody knows beforehand how dense each will be.
    It also has the first step of each of RECORD_FAULTS link models, so that a short fault does not fall between steps.
    """
    world = job.world
    episodes = None if spec.episodes == "all" else np.array(spec.episodes, np.int64)
    if episodes is not None and not len(episodes):
        return NOTHING
    if episodes is not None and episodes.max() >= len(job.episodes):
        raise InputError(f"there is no episode {episodes.max()}; the {len(job.episodes)} episodes count from 0")
    nodes = world.find(spec.nodes) if isinstance(spec.nodes, list) else None
    if spec.nodes is None and world.nodes > RECORD_NODES:
        nodes = np.arange(RECORD_NODES)
    period = range(world.steps)[spec.start : spec.until]
    frames = max(RECORD_FRAMES, RECORD_ROWS // max(1, world.nodes if nodes is None else len(nodes)))
    steps = period[:: spec.every or math.ceil(len(period) / frames) or 1]
    missed = [model.start for _, model in job.faults.acting if model.start in period and model.start not in steps]
    added = frozenset(() if spec.every else missed[:RECORD_FAULTS])
    rounds = max(1, (min(len(steps), frames) + len(added)) * job.program.hops)
    messages = max(1, RECORD_MESSAGES // rounds)
    needs_limit = spec.nodes is None and world.nodes * (world.nodes - 1) >= messages
    return Selection(added.union(steps) if added else steps, episodes, nodes, messages if needs_limit else None)
