"""Turns a scenario into a job. Every input is read and checked here, before any engine starts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree

from agents.learned import Gnn
from agents.news import SpeaksOnNews
from agents.program import Program
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radius
from sim.draws import Rows
from sim.engines.job import Job
from sim.errors import InputError, RunError, blame_own_code, suggestion
from sim.graph import require_degrees
from sim.links.context import Context
from sim.links.faults import Faults
from sim.links.model import Distortion, LinkModel, Outage, Reweighing, Topology
from sim.machine import cores
from sim.readers.notes import collected_notes
from sim.scenario.hardware import is_to_be_compiled, require_device
from sim.scenario.memory import require_memory
from sim.scenario.record import recorded
from sim.scenario.schema import Scenario, blamed
from sim.simulator.controller import Controller
from sim.simulator.plant import Plant
from sim.simulator.transport import Partition
from sim.torch_state import own_torch_state
from sim.worlds.territory import Motion
from sim.worlds.world import World

FAR = 128  # nodes that start so many times their own extent from the origin have lost 7 bits of their positions
SAMPLE_NODES = 4_000
SAMPLE_ROWS = 100_000


@own_torch_state()
def build_world(scenario: Scenario) -> World:
    with blamed(scenario, "controller"):
        inputs = scenario.controller.inputs()
    with blamed(scenario, "world"), collected_notes() as notes:
        world = scenario.world.build(scenario.seed, scenario.episodes, inputs)
    if notes:
        world.files_read = notes
    return world


@own_torch_state()
def build(scenario: Scenario, world: World | None = None, program: Program | None = None) -> Job:
    """Gives the scenario's job. A `world` or a `program` that is already built stands in for the scenario's own."""
    world = world or build_world(scenario)
    controller = scenario.controller
    with blamed(scenario, "controller"):
        if program is None:
            program = controller.build(world)
            _check_trained_settings(scenario, program, world)
        _check_receiver(scenario, program, world)
        scale = _scale(program, world)
    job = Job(
        world=world,
        program=program,
        faults=Faults(scenario.links, program.centralized),
        seed=scenario.seed,
        episodes=range(scenario.episodes),
        dtype=getattr(torch, scenario.dtype),
        scale=scale,
        hold=0 if program.centralized else controller.hold,
        wait=controller.wait,
        engine=scenario.engine,
        runs_on=scenario.device,
    )
    with blamed(scenario, "device"):
        require_device(job)
    with blamed(scenario, "engine.compile"):
        job = replace(job, compiled=is_to_be_compiled(job, world.steps * job.program.hops))
    with blamed(scenario, "engine.actors"):
        job = replace(job, blocks=_blocks(job))
    with blamed(scenario, "too big"):
        require_memory(replace(job, batch=1))
        job = _fitted_to_positions(job)  # only now that the nodes are known to fit
        require_memory(job)
    program.to(job.dtype).eval()
    with blamed(scenario, "controller"):
        require_separate_rows(program)
        _check_news(job)
    with blamed(scenario, "output.record"):
        record = recorded(scenario.output.record, job)
    with collected_notes() as notes:
        faults = Faults(prepared(scenario, job, scenario.links), program.centralized)
    files_read = tuple(dict.fromkeys([*world.files_read, *notes]))
    return replace(job, faults=faults, states=record, fates=record, files_read=files_read)


def prepared(scenario: Scenario, job: Job, models: Sequence[LinkModel], key: str = "links") -> list[LinkModel]:
    """Gives copies of the `models` under the scenario's `key`, with their nodes found and their files read."""
    context = Context(
        world=job.world,
        seed=job.seed,
        dimensions=job.dimensions,
        shift=job.program.shift.kind,
        scale=job.scale,
        schedule=job.program.schedule,
        sends_packets=job.program.sends_packets,
        round_seconds=job.world.dt / (job.program.hops * (1 + job.wait)),
        messages=_message_layouts(job) if any(isinstance(model, Distortion) for model in models) else (),
    )
    copies = [model.model_copy() for model in models]
    for number, model in enumerate(copies):
        if job.program.centralized and not isinstance(model, Outage):
            continue  # it will not act, and may name what only another controller has
        with blamed(scenario, f"{key}.{number}"):
            if job.program.sends_packets and isinstance(model, Distortion | Reweighing):
                raise InputError(f"'{model.name}' changes numbers that an exported node keeps within its packets")
            model.prepare(context)
        if isinstance(model, Topology) and (opened := model.opens()) is not None:
            context = replace(context, opened=[*context.opened, opened])
    return copies


def require_separate_rows(program: Program) -> None:
    """Refuses a batch norm that, in its present mode, would take its statistics over the nodes."""
    for name, module in program.named_modules():
        is_batch_norm = isinstance(module, torch.nn.modules.batchnorm._BatchNorm)
        if is_batch_norm and (module.training or not module.track_running_stats) and not program.global_information:
            layer = f"{type(program).__name__}.{name} is a {type(module).__name__}"
            advice = "use LayerNorm, or put a trained one in evaluation mode with .eval()"
            raise InputError(f"{layer}, which mixes the rows of all nodes; {advice}")


def _sample_plant(job: Job, episodes: range) -> Plant:
    """Gives a plant for a look at the start. Of a world that can be split, it has only some of the nodes."""
    world = job.world
    nodes = np.arange(world.nodes)
    if not world.coupled:
        nodes = nodes[:: math.ceil(world.nodes / SAMPLE_NODES)]
    return Plant(job, Rows.grid(job.seed, episodes, nodes), Partition.whole(world.nodes))


def _fitted_to_positions(job: Job) -> Job:
    """Notes the dimensions and the degree, and takes float64 if the nodes start too far from the origin."""
    world = job.world
    if world.motion is None:
        positions = None if world.graph is None else world.graph.positions
        degree = 0 if world.graph is None else world.graph.matrix.nnz / world.nodes
        return replace(job, dimensions=0 if positions is None else positions.shape[1], degree=degree)
    episodes = job.episodes[: max(1, SAMPLE_ROWS // world.nodes)]
    plant = _sample_plant(replace(job, dtype=torch.float64), episodes)
    try:
        kinematics = plant.kinematics(plant.start(), 0)
    except Exception as error:
        blame_own_code(error, "at the start")
    starts = kinematics.chunk(2, 1)[0].unflatten(0, (len(episodes), -1))
    sizes = (starts.amax(1) - starts.amin(1)).amax(1)
    if math.isfinite(world.motion.radius):
        sizes = sizes.clamp(min=world.motion.radius)
    is_far = ((starts.abs().amax((1, 2)) > FAR * sizes) & (sizes > 0)).any()
    degree = _mean_degree(starts[0].numpy(), world.motion, world.nodes)
    return replace(job, dimensions=starts.shape[2], degree=degree, dtype=torch.float64 if is_far else job.dtype)


def _mean_degree(positions: np.ndarray, motion: Motion, nodes: int) -> float:
    """Estimates how many neighbours a node hears, from the positions of some or all of the nodes."""
    sample = positions[:: math.ceil(len(positions) / SAMPLE_NODES)]
    if not np.isfinite(sample).all():
        raise RunError("the world starts with a position that is not finite")
    tree = KDTree(sample)
    pairs = tree.count_neighbors(tree, motion.radius) - len(sample)
    return min(motion.neighbours or nodes, nodes * pairs / len(sample) ** 2)


def _message_layouts(job: Job) -> list[dict[str, int]]:
    plant = _sample_plant(job, job.episodes[:1])
    readings, _, _ = plant.sense(plant.start(), 0)
    return job.program.layouts(Controller(job, plant.rows).readings(readings))


def _check_news(job: Job) -> None:
    if isinstance(job.program, SpeaksOnNews) and isinstance(job.program.change, dict):
        (fields,) = _message_layouts(job)
        for name in job.program.change:
            if name not in fields:
                raise InputError(f"news.change: the messages have no field '{name}'; {suggestion(name, fields)}")


def _check_trained_settings(scenario: Scenario, program: Program, world: World) -> None:
    """Refuses weights in a world that is far beyond the one in which they were trained."""
    limited_keys = set(world.weights_hold) - set(program.sensing.adapts_to if isinstance(program, Gnn) else ())
    for key, trained in scenario.controller.training_world().items():
        value = getattr(scenario.world, key, None) if key in limited_keys else None
        if isinstance(value, int | float) and isinstance(trained, int | float):
            most = world.weights_hold[key] * trained
            if value > most:
                found = f"the weights were trained with world.{key}: {trained:g}, and serve up to {most:g}"
                advice = "train at this setting, or set controller.extrapolate: true to run them all the same"
                raise InputError(f"{found}, not {value:g}; {advice}")


def _check_receiver(scenario: Scenario, program: Program, world: World) -> None:
    hold, wait = scenario.controller.hold, scenario.controller.wait
    if not isinstance(program.hops, int) or program.hops < 1:
        raise InputError(f"{type(program).__name__}.hops must be a whole number from 1 up, not {program.hops!r}")
    if program.hops > 1 and program.schedule != "rounds":
        raise InputError(f"{type(program).__name__} takes {program.hops} hops a step, so it needs schedule = 'rounds'")
    if hold and program.schedule != "delayed":
        raise InputError("hold needs the schedule 'delayed': under 'rounds' a message serves only its own hop")
    if wait and program.schedule != "rounds":
        raise InputError("wait needs the schedule 'rounds': under 'delayed' a late message is used when it arrives")
    if world.steps * program.hops * (1 + wait) >= 2**31:
        raise InputError(f"an episode may take at most {2**31:,} rounds")


def _scale(program: Program, world: World) -> float | None:
    shift = program.shift
    if world.graph is not None:
        require_degrees(world.graph.matrix, world.labels, shift.kind)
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
        return min(nodes, cores())
    if actors != "per-node" and actors > nodes:
        raise InputError(f"{actors} actors for {nodes} nodes; each actor needs at least one")
    return nodes if actors == "per-node" else actors
