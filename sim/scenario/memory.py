"""Estimates the memory that a run or a training takes, and refuses one that cannot fit."""

from sim.engines.job import Job
from sim.errors import InputError
from sim.machine import free_memory

ACTOR_BYTES = 260e6
# About how much memory each of these takes in a run of a flock, all copies included.
ROW_BYTES = 600
LINK_BYTES = 70
STEP_BYTES = 250
EPISODE_BYTES = 250


def require_memory(job: Job) -> None:
    """Refuses a job that cannot fit, before it starts."""
    world = job.world
    if job.engine.kind == "ray" and job.engine.address:
        return  # this machine's memory is not the cluster's
    free = free_memory()
    queued = min(job.faults.longest_delay, world.steps) if job.program.schedule == "delayed" else 0
    rows = job.batch_size * world.nodes
    needs = {
        f"{world.nodes:,} nodes": rows * (ROW_BYTES + job.degree * LINK_BYTES),
        f"a delay of {queued:,} rounds": rows * queued * (ROW_BYTES + job.degree * LINK_BYTES) / 8,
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
    """Refuses a training that cannot fit, since a gradient keeps every step of every episode of a batch."""
    width = sum(
        parameter.shape[0] for parameter in job.program.parameters() if parameter.ndim == 2 and len(parameter) <= 4096
    )
    need = batch * steps * job.world.nodes * (ROW_BYTES + 16 * width)
    free = free_memory()
    if need > free:
        what = f"a batch of {batch:,} episodes of {steps:,} steps would take about {need / 1e9:,.1f} GB of memory"
        raise InputError(f"{what}, and {free / 1e9:.1f} GB is free")
