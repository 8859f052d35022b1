"""Decides whether a job can run on its device, and whether its step is compiled."""

from sim import devices
from sim.engines.job import Job
from sim.engines.workers import copy_of
from sim.errors import InputError
from sim.simulator.compiled import obstacle_to_compiling

COMPILED_ROUNDS = 10_000  # compiling takes tens of seconds, and saves a GPU some milliseconds in each round


def require_device(job: Job) -> None:
    """Refuses a GPU for what only runs on a CPU, and on a machine that has none."""
    if job.runs_on == "cpu":
        return
    if job.world.needs_cpu:
        raise InputError(f"the world '{job.world.kind}' runs only on the CPU")
    if job.engine.kind != "local":
        raise InputError(f"the engine '{job.engine.kind}' runs only on the CPU; a GPU needs engine: local")
    if copy_of(job.program) is None:
        raise InputError(f"{type(job.program).__name__} holds something that cannot be copied to a GPU, such as a file")
    devices.require_gpu()


def is_to_be_compiled(job: Job, rounds: int) -> bool:
    """Follows `engine.compile`. Without that, a job on a GPU is compiled if it can be, and takes many `rounds`."""
    obstacle = obstacle_to_compiling(job) if job.engine.kind == "local" else "it needs engine: local"
    if job.engine.compile and obstacle:
        raise InputError(obstacle)
    if job.engine.compile is None:
        return job.runs_on != "cpu" and not obstacle and rounds >= COMPILED_ROUNDS
    return job.engine.compile
