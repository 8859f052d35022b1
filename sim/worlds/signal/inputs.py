"""The files of a signal on a graph."""

from pathlib import Path

from sim.errors import InputError
from sim.readers.graphs import read_graph
from sim.readers.signals import read_signal
from sim.worlds.signal.spec import SignalSpec
from sim.worlds.territory import Territory


class Inputs(Territory):
    """The signal's `values` and the outputs `wanted` are each [nodes, features], where a file gives them."""

    def __init__(self, spec: SignalSpec, seed: int, features: int | None) -> None:
        self.graph, self.features = read_graph(spec.graph, seed), features or 1
        self.values = self.wanted = None
        if spec.signal is not None:
            self.graph, self.values, names = read_signal(spec.signal, self.graph)
            self.features = len(names)
            if features not in (None, self.features):
                raise InputError(f"{spec.signal}: has {len(names)} features ({', '.join(names)}), not {features}")
        self.nodes = self.graph.nodes
        if isinstance(spec.target, Path):
            extended, self.wanted, _ = read_signal(spec.target, self.graph)
            for label in extended.labels[self.nodes :][:1]:
                raise InputError(f"{spec.target}: node '{label}' is not in the graph or the signal")
