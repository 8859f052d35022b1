"""Many passes of one network in a single run of an engine: a step for each condition, an episode for each signal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.learned import gnn_program
from agents.sensing import OwnSignal
from gnn import Network
from gnn.inbox import Fields
from sim.columns import stacked
from sim.draws import Rows
from sim.engines.chunks import Chunk
from sim.engines.job import Selection
from sim.graph import Graph
from sim.progress import Progress
from sim.runs.execute import execute
from sim.runs.sinks import Sink
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.worlds.partials import Moments
from sim.worlds.world import Trajectory, World


class Playback(World):
    """Lets the nodes read given `signals` [steps, episodes, nodes, features]. If those have one step, it repeats."""

    kind = "playback"
    sensors = ("signal",)
    coupled = False

    def __init__(self, graph: Graph, signals: np.ndarray, steps: int) -> None:
        self.graph = graph
        self.nodes = graph.nodes
        self.signals = signals
        self.steps = steps

    def start(self, rows: Rows) -> Fields:
        return self._state(rows, 0)

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        return self._state(rows, step + 1)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        return {"output": Moments.of(trajectory.actions)}

    def series(self, partials: dict[str, Any]) -> Fields:
        return {"output_rms": partials["output"].mean_square.sqrt()}

    def _state(self, rows: Rows, step: int) -> Fields:
        return {"signal": torch.from_numpy(self.signals[step % len(self.signals), rows.episode, rows.node])}


class _ChunkList(list[Chunk], Sink):
    def __call__(self, chunk: Chunk) -> None:
        self.append(chunk)


def run_passes(
    scenario: Scenario,
    world: Playback,
    network: Network,
    *,
    conditions: Sequence[dict[str, Any] | None],
    progress: Progress,
    nodes: np.ndarray | None = None,
) -> np.ndarray:
    """Gives the outputs [conditions, episodes, nodes, outputs]. A condition is a link model, or None for no fault."""
    links = [model | {"from": step, "until": step + 1} for step, model in enumerate(conditions) if model]
    episodes = world.signals.shape[1]
    scenario = load(scenario, {"links": links, "episodes": episodes, "output.record": False})
    job = build(scenario, world, gnn_program(OwnSignal(network.inputs), network))
    chunks = _ChunkList()
    job = replace(job, states=Selection(range(world.steps), None, nodes))
    execute(job, [chunks], progress, task=f"the claim, on the {job.engine.kind} engine")
    states = stacked([chunk.states for chunk in chunks])
    order = np.lexsort([states[key] for key in ("node", "episode", "step")])
    return states["action"][order].reshape(world.steps, episodes, -1, network.outputs)
