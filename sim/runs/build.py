"""Turns a scenario into a job. Every input is read and checked here, before any engine starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from agents.program import Program, Readings
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radius
from sim.draws import Rows
from sim.engines.actors.runtime import cores
from sim.engines.job import Job
from sim.errors import InputError
from sim.links.faults import Faults
from sim.links.model import Distortion, LinkModel
from sim.links.site import Site
from sim.runs.memory import require_memory
from sim.runs.recording import recorded
from sim.scenario.schema import Scenario, blamed
from sim.worlds.world import World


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
    """Copies of `models`, with their nodes found and their files read."""
    messages = _layouts(job) if any(isinstance(model, Distortion) for model in models) else []
    site = Site(job.world, job.seed, job.program.shift.kind, job.scale, messages)
    return site.prepared(scenario, models, key, job.program.centralized)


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
