"""Turns a scenario into a job. Every input is read and checked here, before any engine starts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import psutil
import torch

from agents.program import Program, Readings
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radius
from sim.draws import Rows
from sim.engines.actors.runtime import cores
from sim.engines.job import Job
from sim.engines.selection import NOTHING, Selection
from sim.errors import InputError
from sim.links.faults import Faults
from sim.links.model import Distortion, LinkModel, Outage
from sim.links.site import Site
from sim.scenario.schema import RecordSpec, Scenario, blamed
from sim.worlds.world import World

RECORD_ROWS, RECORD_NODES, RECORD_FRAMES = 20_000, 10_000, 5
ACTOR_BYTES = 260e6
ROW_BYTES, LINK_BYTES, STEP_BYTES, EPISODE_BYTES = 600, 70, 250, 250
ROBOT_AREA = 1.05  # the plane that a robot has to itself at the start


def build_world(scenario: Scenario) -> World:
    with blamed(scenario, "controller"):
        inputs = scenario.controller.inputs()
    with blamed(scenario, "world"):
        return scenario.world.build(scenario.seed, scenario.episodes, inputs)


def build(scenario: Scenario, world: World | None = None, program: Program | None = None) -> Job:
    """The scenario's job. A `world` or a `program` that is already built stands in for the scenario's own."""
    world, controller, dtype = world or build_world(scenario), scenario.controller, getattr(torch, scenario.dtype)
    with blamed(scenario, "controller"):
        program = (program or controller.build(world)).to(dtype)
        _check_receiver(scenario, program, world)
        scale = _scale(program, world)
    episodes = range(scenario.episodes)
    job = Job(world, program, Faults(), scenario.seed, episodes, dtype, scenario.engine, scale, 0, controller.wait)
    with blamed(scenario, "engine.actors"):
        job = replace(job, blocks=_blocks(job), hold=0 if program.centralized else controller.hold)
    with blamed(scenario, "too big"):
        require_memory(replace(job, faults=Faults(scenario.links, program.centralized)))
    with blamed(scenario, "output.record"):
        record = recorded(scenario.output.record, job)
    faults = Faults(prepared(scenario, job, scenario.links), program.centralized)
    return replace(job, faults=faults, states=record, fates=record)


def prepared(scenario: Scenario, job: Job, models: Sequence[LinkModel], key: str = "links") -> list[LinkModel]:
    """Copies of the `models` under the scenario's `key`, with their nodes found and their files read."""
    messages = _layouts(job) if any(isinstance(model, Distortion) for model in models) else []
    site = Site(job.world, job.seed, job.program.shift.kind, job.scale, messages)
    copies = [model.model_copy() for model in models]
    for number, model in enumerate(copies):
        if job.program.centralized and not isinstance(model, Outage):
            continue  # it will not act, and may name what only another controller has
        with blamed(scenario, f"{key}.{number}"):
            model.prepare(replace(site, earlier=copies[:number]))
    return copies


def _layouts(job: Job) -> list[dict[str, int]]:
    rows = Rows.grid(job.seed, job.episodes[:1], np.arange(job.world.nodes if job.world.coupled else 1))
    state = {name: values.to(job.dtype) for name, values in job.world.start(rows).items()}
    return job.program.layouts(Readings(job.world.readings(state, rows, 0), node=torch.from_numpy(rows.node)[:, None]))


def _check_receiver(scenario: Scenario, program: Program, world: World) -> None:
    hold, wait = scenario.controller.hold, scenario.controller.wait
    if hold and program.schedule != "delayed":
        raise InputError("hold needs the schedule 'delayed': under 'rounds' a message serves only its own hop")
    if wait and program.schedule != "rounds":
        raise InputError("wait needs the schedule 'rounds': under 'delayed' a late message is used when it arrives")
    if world.steps * program.hops * (1 + wait) >= 2**31:
        raise InputError(f"an episode may take at most {2**31:,} rounds")


def _scale(program: Program, world: World) -> float | None:
    shift = program.shift
    if world.graph is not None:
        Site(world, 0, shift.kind).require_degrees(world.graph.matrix)
    if shift.scale != "spectral":
        return shift.scale
    try:
        return None if world.graph is None else spectral_radius(shift_matrix(world.graph.matrix, shift.kind)) or 1.0
    except ArithmeticError as error:
        raise InputError(f"scale: {error}; give a number") from None


def _blocks(job: Job) -> int:
    actors, nodes = job.engine.actors, job.world.nodes
    if job.engine.kind != "ray":
        return 1
    if actors is None and job.engine.address:
        raise InputError("missing; say how many actors to start on the cluster")
    if actors is None:
        return max(1, min(nodes, cores() - job.world.coupled))
    if actors != "per-node" and actors > nodes:
        raise InputError(f"{actors} actors for {nodes} nodes; an actor hosts at least one")
    return nodes if actors == "per-node" else actors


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


def require_memory(job: Job) -> None:
    """Refuses a job that cannot fit, before it starts."""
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
