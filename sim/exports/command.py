"""The command `export`."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Any

import onnx
import torch

from gnn.inbox import Fields
from sim.engines.job import Job
from sim.errors import InputError, in_own_code
from sim.exports import checks, files, vectors
from sim.exports.c_source import c_function
from sim.exports.graphs import graph_of
from sim.exports.narrowing import narrowed
from sim.exports.needs import needs
from sim.exports.neighbourhood import most_neighbours, neighbourhood
from sim.exports.packets import HEADER, HEADER_BYTES, Layout
from sim.exports.program import NodeProgram
from sim.exports.recording import Recording, links_to_record
from sim.exports.runtime import FORMAT, READING, Model
from sim.exports.table import DROPS, NeighbourSlots
from sim.progress import Progress
from sim.runs.folder import Destination, staged
from sim.runs.summary import version
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed

MOVING_SLOTS = 24
MOST_SLOTS = 4096
MOST_NODES = 256 ** HEADER["sender"]
OLDEST = 64  # steps, unless the scenario delays a message by more


@torch.no_grad()
def export_scenario(
    scenario: Scenario, destination: Destination, progress: Progress, *, most_bytes: int | None, slots: int | None
) -> dict[str, Any]:
    """Writes the export, and gives its description."""
    if slots is not None and not 1 <= slots <= MOST_SLOTS:
        raise InputError(f"neighbours: must be from 1 to {MOST_SLOTS:,}, not {slots}")
    if most_bytes is not None and most_bytes < HEADER_BYTES:
        raise InputError(f"bytes: a packet's header alone takes {HEADER_BYTES}, and does not fit in {most_bytes}")
    with staged(destination, files.NAMES, scenario.files()) as folder:
        progress("recording", 0)
        recorded = Recording(_job_to_record(scenario))
        world = recorded.job.world
        exact = recorded.layouts()
        layouts = exact if most_bytes is None else [narrowed(layout, most_bytes, recorded) for layout in exact]
        enough = _enough_slots(recorded)
        oldest = max(OLDEST, sum(model.longest_delay for model in scenario.links))
        with blamed(scenario, "controller"):
            lossless = _program(recorded, exact, enough, oldest)  # it rounds no number and drops no neighbour
            model = checks.in_torch(lossless, _description(lossless, recorded.job))
            checks.require_same_alone(lossless, model, recorded)

            program = _program(recorded, layouts, slots or enough, oldest)
            graphs = _graphs(program, progress)
            inputs = {one.name for graph in graphs.values() for one in graph.graph.input}
            description = _description(program, recorded.job, inputs)
            model = _in_onnx_runtime(description, graphs)
            progress("checking", 0.8)
            lines = _checked_vectors(program, model, recorded)
            sources = {name: c_function(graph, f"gnn_graph_{name}") for name, graph in graphs.items()}

        types = sorted({c_type for source in sources.values() for c_type in source.scratch})
        scratch = {c_type: max(source.scratch.get(c_type, 0) for source in sources.values()) for c_type in types}
        state = {name: values.numpy() for name, values in program.blank_state().items()}
        description |= {
            "controller": scenario.controller.name,
            "scratch": scratch,
            "needs": needs(graphs, state, scratch, program.table.slots),
            "action_range": recorded.action_range,
            "distance_from_simulator": checks.distance_from_simulator(program, model, recorded),
        }
        files.write_files(
            folder, description, program=program, world=world, graphs=graphs, sources=sources, vectors=lines
        )
    return description


def _job_to_record(scenario: Scenario) -> Job:
    """Builds one episode on the links of a recording, and refuses a controller that no single node could run."""
    changes = {"episodes": 1, "dtype": "float32", "engine": "local", "output.record": False}
    job = build(load(scenario, changes | {"links": []}))
    links = links_to_record(scenario.links, job.program.schedule)
    job = build(load(scenario, changes | {"links": links}), job.world, job.program)
    with blamed(scenario, "controller"):
        if job.program.sends_packets:
            raise InputError("it has been exported already")
        if job.global_information:
            raise InputError(f"it needs global information, which no node has: {'; '.join(job.global_information)}")
    if job.dtype != torch.float32:
        reason = "its nodes start too far from the origin for float32, in which an exported node computes"
        raise InputError(f"{scenario.source}: world: {reason}; measure their positions from a point near them")
    return job


def _enough_slots(recorded: Recording) -> int:
    """Gives the number of senders that a node has room for by default."""
    world = recorded.job.world
    if world.motion is None:
        return max(1, most_neighbours(world))
    slots = MOVING_SLOTS
    if world.motion.neighbours is not None:
        steps_in_use = 1 + recorded.job.hold  # the nearest may be other nodes in each of these
        slots = min(slots, world.motion.neighbours * steps_in_use)
    return max(slots, int(recorded.heard().max()))


def _program(recorded: Recording, layouts: list[Layout], slots: int, oldest: int) -> NodeProgram:
    job = recorded.job
    assert job.scale is not None
    table = NeighbourSlots(
        slots=slots,
        width=max(1, *(layout.width for layout in layouts)),
        hold=job.hold,
        hops=len(layouts),
        oldest=oldest if job.program.schedule == "delayed" else 0,
    )
    try:
        return NodeProgram(
            job.program,
            readings=recorded.readings(0, 0),
            layouts=layouts,
            table=table,
            neighbours=neighbourhood(job.world, job.program.shift.kind, job.scale),
            position=recorded.position,
            limited=job.world.limited,
        )
    except (ValueError, RuntimeError, LookupError) as error:
        raise InputError(f"it cannot run on one node alone: {in_own_code(error) or error}") from error


def _graphs(program: NodeProgram, progress: Progress) -> dict[str, onnx.ModelProto]:
    """Exports each function. `start` comes last, since it holds the model's hash, which is that of the others."""
    names = [name for name in program.functions() if name != "start"]
    graphs = {}
    for done, name in enumerate(names):
        progress("exporting", 0.8 * done / len(names))
        graphs[name] = graph_of(program, name)
    digest = hashlib.sha256(b"".join(graph.graph.SerializeToString() for graph in graphs.values())).digest()
    program.model = int.from_bytes(digest[: HEADER["model"]], "little")
    return {"start": graph_of(program, "start")} | graphs


def _in_onnx_runtime(description: dict[str, Any], graphs: dict[str, onnx.ModelProto]) -> Model:
    try:
        return Model.of_graphs(description, {name: graph.SerializeToString() for name, graph in graphs.items()})
    except Exception as error:  # the errors of onnxruntime have no class in common
        raise InputError(f"ONNX Runtime cannot run it: {str(error).rpartition(' : ')[2]}") from error


def _description(program: NodeProgram, job: Job, inputs: Collection[str] = ()) -> dict[str, Any]:
    """Gives the start of node.json. Where some readings are among the graphs' `inputs`, a node needs only those."""
    used = [name for name in program.readings if READING + name in inputs] or program.readings
    digest = program.neighbours.digest
    return {
        "format": FORMAT,
        "gnn-sim": version("gnn-sim"),
        "model": program.model,
        "world": {"kind": job.world.kind, "dt": job.world.dt, "graph": digest},
        "nodes": MOST_NODES if digest is None else min(MOST_NODES, job.world.nodes),
        "schedule": job.program.schedule,
        "hops": len(program.layouts),
        "packet_bytes": program.packet_bytes,
        "slots": program.table.slots,
        "functions": list(program.functions()),
        "readings": _arrays(program.readings, used),
        "state": _arrays(program.blank_state(), program.blank_state()),
        "drops": DROPS,
    }


def _arrays(fields: Fields, names: Iterable[str]) -> dict[str, Any]:
    return {name: {"shape": list(fields[name].shape), "dtype": fields[name].numpy().dtype.name} for name in names}


def _checked_vectors(program: NodeProgram, model: Model, recorded: Recording) -> list[str]:
    """Gives the lines of the test vectors, on which the graphs are first checked against the program's own code."""
    nodes = recorded.nodes(model.description["nodes"])
    cases = [(node, vectors.recorded_rounds(program, recorded, node)) for node in (nodes[0], nodes[-1])]
    cases.append((nodes[0], vectors.unusual_rounds(program, recorded, nodes[0])))
    lines: list[str] = []
    for node, rounds in cases:
        checks.require_same_answers(program, model, node, rounds, recorded.action_range)
        lines += vectors.as_lines(model, node, rounds)
    return lines
