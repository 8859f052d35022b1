"""A coupled world, and programs that use the rest of the inbox."""

import networkx as nx
import torch
from scipy import sparse

from agents.program import Program
from agents.sensing import OwnSignal
from sim.draws import WORLD
from sim.graph import Graph
from sim.worlds.partials import Moments
from sim.worlds.world import World


class Heat(World):
    """Rooms on a ring, which all share their air, so that none can be advanced alone."""

    kind, nodes, steps, actions, coupled, sensors = "heat", 6, 12, 1, True, ("signal",)
    graph = Graph(list("abcdef"), sparse.csr_array(nx.to_numpy_array(nx.cycle_graph(6))))
    sensings = {"signal": OwnSignal(1)}

    def start(self, rows):
        return {"signal": torch.from_numpy(rows.normal(WORLD))}

    def advance(self, state, action, rows, step):
        rooms = state["signal"].view(-1, self.nodes)
        return {"signal": (0.8 * rooms + 0.2 * rooms.mean(1, keepdim=True)).view(-1, 1) + 0.1 * action}

    def measure(self, trajectory):
        return {"heat": Moments.of(trajectory.states["signal"])}

    def series(self, partials):
        return {"cost": partials["heat"].mean_square}


class Survey(Program):
    """Acts with the largest reading heard, the sum of all readings, and the reading of node 2."""

    global_information = ("all readings",)

    def message(self, readings, memory):
        return {"signal": readings["signal"]}

    def update(self, readings, memory, inbox):
        signal = readings["signal"]
        return memory, torch.cat([inbox.max("signal"), inbox.all_sum(signal), inbox.gather(signal)[:, 2]], 1)
