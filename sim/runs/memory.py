"""Refuses a job that cannot fit, before it starts."""

import math

import psutil

from sim.engines.job import Job
from sim.errors import InputError

ACTOR_BYTES = 260e6
ROW_BYTES, LINK_BYTES, STEP_BYTES, EPISODE_BYTES = 600, 70, 250, 250
ROBOT_AREA = 1.05  # the plane that a robot has to itself at the start


def require_memory(job: Job) -> None:
    world, free = job.world, psutil.virtual_memory().available
    if job.engine.kind == "ray" and job.engine.address:
        return  # this machine's memory is not the cluster's
    if world.graph is not None:
        degree = world.graph.matrix.nnz / world.nodes
    else:
        degree = min(world.nodes, math.pi * world.motion.radius**2 / ROBOT_AREA) if world.motion else 0
    queued = min(job.faults.longest_delay, world.steps) if job.program.schedule == "delayed" else 0
    rows = job.batch_size * world.nodes
    needs = {
        f"{world.nodes:,} nodes": rows * (ROW_BYTES + degree * LINK_BYTES),
        f"a delay of {queued:,} rounds": rows * queued * (ROW_BYTES + degree * LINK_BYTES) / 8,
        f"{world.steps:,} steps": world.steps * (STEP_BYTES + job.batch_size * 32),
        f"{len(job.episodes):,} episodes": len(job.episodes) * EPISODE_BYTES,
    }
    total = sum(needs.values())
    if total > free:
        largest = max(needs, key=needs.__getitem__)
        raise InputError(f"{largest} would take about {total / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free")
    fit = int((free - total) / ACTOR_BYTES)
    if job.engine.kind == "ray" and job.blocks > fit:
        need = f"{job.blocks:,} actors would take about {job.blocks * ACTOR_BYTES / 1e9:,.1f} GB of memory"
        raise InputError(f"{need}, and {free / 1e9:.1f} GB is free; {fit} would fit")


def require_training_memory(job: Job, batch: int, steps: int) -> None:
    """A gradient keeps every step of every episode of a batch."""
    width = sum(
        parameter.shape[0] for parameter in job.program.parameters() if parameter.ndim == 2 and len(parameter) <= 4096
    )
    need, free = batch * steps * job.world.nodes * (ROW_BYTES + 16 * width), psutil.virtual_memory().available
    if need > free:
        what = f"a batch of {batch:,} episodes of {steps:,} steps would take about {need / 1e9:,.1f} GB of memory"
        raise InputError(f"{what}, and {free / 1e9:.1f} GB is free")
