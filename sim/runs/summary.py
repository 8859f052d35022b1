"""summary.json and scenario.yaml: what a run found, and how to repeat it."""

import json
import platform
from collections import Counter
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from sim.engines.job import Job
from sim.graph import linked_pairs
from sim.links.faults import Faults
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph, write_graph
from sim.readers.units import KILOMETRES
from sim.runs.execute import Outcome
from sim.runs.reader import FORMAT
from sim.scenario import yaml_text
from sim.scenario.labels import with_settings
from sim.scenario.python_values import written
from sim.scenario.schema import Scenario
from sim.simulator.channel import COUNTS
from sim.simulator.step import BlockSimulator
from sim.simulator.transport import PURPOSES
from sim.worlds.world import World

LIBRARIES = ("gnn-sim", "numpy", "scipy", "torch", "numba", "ray")


def summarize(command: str, scenario: Scenario, job: Job, outcome: Outcome) -> dict[str, Any]:
    """Gives the keys of summary.json that every single run has. A command then adds its own."""
    on_ray = job.engine.kind == "ray"
    traffic = outcome.traffic if on_ray else Counter()
    return {
        "format": FORMAT,
        "command": command,
        "name": scenario.title,
        "world": scenario.world.name,
        "controller": scenario.controller.name,
        "other_controllers": [kind for kind in scenario.world.controllers if kind != scenario.controller.name],
        "link_models": [model.name for model in scenario.links],
        "link_faults": [with_settings(model) for model in scenario.links],
        "files_read": list(job.files_read),
        "engine": job.engine.kind,
        "dtype": str(job.dtype).removeprefix("torch."),
        "seed": job.seed,
        "episodes": len(job.episodes),
        "steps": job.world.steps,
        "dt": job.world.dt,
        "units": {name: metric.unit for name, metric in job.world.metrics.items() if metric.unit},
        "descriptions": {name: metric._asdict() for name, metric in job.world.metrics.items()},
        "centralized": job.program.centralized,
        "shown": job.world.shown,
        "device": job.runs_on,
        "nouns": job.world.nouns,
        "length_unit": _length_unit(job.world),
        "schedule": job.program.schedule,
        "metrics": outcome.metrics,
        "graph": {"nodes": job.world.nodes, "links": _links_at_start(job)},
        "messages": {name: int(outcome.steps[name].sum()) for name in COUNTS},
        "rounds": outcome.rounds,
        "actors": job.blocks if on_ray else 0,
        "crossing_share": traffic["crossings"] / max(1, int(outcome.steps["sent"].sum())),
        "bytes_between_actors": {purpose: traffic[purpose] for purpose in PURPOSES if traffic[purpose]},
        "restarts": outcome.restarts,
        "timing": {"startup_s": outcome.startup_s, "simulate_s": outcome.simulate_s},
        "global_information": job.global_information,
        "versions": versions(),
    }


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")


def write_scenario(folder: Path, scenario: Scenario, name: str = "scenario.yaml", **options: Any) -> None:
    """Writes scenario.yaml, with inputs named by absolute paths. A graph from Python is saved beside it.

    A class or an instance from Python is only named. `options` are those of pydantic's `model_dump`.
    """
    absent = {key for key, value in scenario if value is None}
    values = scenario.model_dump(mode="json", by_alias=True, exclude=absent, **options)
    if scenario.sweep is not None:  # pydantic forgets which texts stood without quotes
        values["sweep"] = written(scenario.sweep)
    sections = [values["world"], *values.get("links", [])]
    for file, (number, key, graph) in _graphs_to_save(scenario).items():
        (folder / "inputs").mkdir(exist_ok=True)
        write_graph(read_graph(graph), folder / file)
        sections[number][key] = {"file": file}
    (folder / name).write_text(yaml_text.dump(values), encoding="utf-8")


def scenario_files(scenario: Scenario) -> list[str]:
    """Names the files that `write_scenario` writes."""
    return ["scenario.yaml", *_graphs_to_save(scenario)]


def _graphs_to_save(scenario: Scenario) -> dict[str, tuple[int, str, GraphSpec]]:
    """Gives each graph from Python by its file's name, with its section's number (the world is 0) and its key."""
    return {
        f"inputs/{key}-{number}.npz": (number, key, graph)
        for number, section in enumerate([scenario.world, *scenario.links])
        for key, graph in section
        if isinstance(graph, GraphSpec) and graph.in_memory
    }


def _length_unit(world: World) -> str:
    """Names the unit of the nodes' positions, or gives no text if neither the world nor its graph states one."""
    stated = None if world.graph is None else world.graph.unit_km
    return next((unit for unit, size in KILOMETRES.items() if size == stated), world.length_unit)


def _links_at_start(job: Job) -> int:
    """Counts the pairs of nodes that have a link, either way, as episode 0 starts and before any fault."""
    world = job.world
    if world.graph is not None:
        return world.graph.links
    simulator = BlockSimulator(replace(job, episodes=job.episodes[:1], faults=Faults()))
    _, kinematics, shared = simulator.plant.sense(simulator.plant.start(), 0)
    starts, _, sender = simulator.topology.in_range(0, kinematics, shared).links.on_host()
    if world.motion and not (world.motion.neighbours or world.motion.line_of_sight):
        return len(sender) // 2
    heard = sparse.csr_array((np.ones(len(sender)), sender, starts), shape=(world.nodes,) * 2)
    return linked_pairs(heard).shape[1]


def versions() -> dict[str, str | None]:
    """The releases that a run was made with."""
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@cache
def version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:  # run from a checkout that is not installed
        return None
