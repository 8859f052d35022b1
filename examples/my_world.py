"""A world of one's own: clocks on a ring, which start apart and must be brought to agree."""

from typing import Any

import networkx as nx
import torch
from torch import Tensor

from agents.sensing import OwnSignal
from gnn.inbox import Fields
from sim.draws import WORLD, Rows
from sim.graph import Graph
from sim.worlds.partials import Moments
from sim.worlds.world import Trajectory, World


class Clocks(World):
    sensors = ("signal",)
    actions = 1
    coupled = False
    sensings = {"signal": OwnSignal(1)}
    shown = ("signal", 0, "clock offset (s)")

    def __init__(self, nodes: int = 12, steps: int = 40) -> None:
        self.nodes = nodes
        self.steps = steps
        ring = nx.to_scipy_sparse_array(nx.cycle_graph(nodes), dtype=float)
        self.graph = Graph([f"clock {node}" for node in range(nodes)], ring)

    def start(self, rows: Rows) -> Fields:
        return {"signal": torch.from_numpy(rows.normal(WORLD))}

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-1, 1)

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        return {"signal": state["signal"] + self.limited(action)}

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        return {"offset": Moments.of(trajectory.states["signal"])}

    def series(self, partials: dict[str, Any]) -> Fields:
        return {"cost": partials["offset"].variance}
