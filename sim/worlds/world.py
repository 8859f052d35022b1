"""What an engine needs of a world."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from agents.sensing import Sensing
from gnn.inbox import Fields
from gnn.network import Schedule
from sim.draws import Rows
from sim.errors import InputError, suggestion
from sim.graph import Graph
from sim.worlds.territory import Motion


@dataclass(frozen=True)
class Trajectory:
    """Some steps of a block. States, taken before each move, and actions are [steps, episodes, nodes, width].

    `gaps` is [steps, episodes] where nodes move: the shortest link into the block, at most the radius.
    """

    states: Fields
    actions: Tensor
    gaps: Tensor | None


class StepLinks(Protocol):
    """What a penalty may ask of one step's links: the rows at the ends of each, and its length."""

    @property
    def receiver(self) -> np.ndarray: ...

    @property
    def sender(self) -> np.ndarray: ...

    def lengths(self) -> np.ndarray: ...


Penalty = Callable[[Trajectory, Sequence[StepLinks]], Tensor]
"""A sum over the episodes of a trajectory, which comes with the links of each step."""


class World:
    """Physics as pure functions of a state, whose tensors have a row for each of `rows`.

    Unless it is `coupled`, each row advances on its own, and so each block holds only its own rows. A coupled world is
    advanced whole, in one place.
    """

    kind: str
    nodes: int
    steps: int
    dt: float = 1.0  # the seconds in a step
    graph: Graph | None = None  # a world has either a fixed graph or motion
    motion: Motion | None = None
    schedule: Schedule = "delayed"  # a GNN's, unless it says otherwise
    actions: int | None = None  # the width of an action; None if any will do
    action_scale = 1.0  # the size of a large action, from which training starts
    coupled = False
    differentiable = True  # whether the cost has a gradient in the actions; if not, it trains only by imitation
    sensors: tuple[str, ...]  # the names of the readings
    sensings: dict[str, Sensing]  # the inputs that a GNN may take; written-out layers take the first
    reports_outputs = False  # whether the first episode's actions are the result, for outputs.csv
    units: dict[str, str] = {}  # of the metrics that have one
    shown = ("action", 0, "action")  # what colours a node in a replay: a field of the state, its column, and a label
    keeps_actions = False  # whether a crashed node's last action stands, or it takes none

    @cached_property
    def labels(self) -> Sequence[str]:
        return [str(node) for node in range(self.nodes)] if self.graph is None else self.graph.labels

    def find(self, labels: Iterable[str]) -> np.ndarray:
        """The node numbers of the user's labels."""
        numbers = {label: node for node, label in enumerate(self.labels)}
        try:
            return np.array([numbers[label] for label in labels], dtype=np.int64)
        except KeyError as missing:
            raise InputError(f"there is no node {missing}; {suggestion(missing.args[0], numbers)}") from None

    def start(self, rows: Rows) -> Fields:
        raise NotImplementedError

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        """What each node's own sensors say. A field `target` of the state is what supervised training aims at."""
        return {name: state[name] for name in self.sensors}

    def sense(self, state: Fields, rows: Rows, step: int) -> tuple[Fields, Tensor | None]:
        """The readings, for the nodes, and the kinematics, for the medium."""
        return self.readings(state, rows, step), self.kinematics(state) if self.motion else None

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        return state

    def kinematics(self, state: Fields) -> Tensor:
        """[rows, 4], position and velocity, in a world with `motion`."""
        raise NotImplementedError

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        """The `Partial` statistics of a block's nodes."""
        raise NotImplementedError

    def series(self, partials: dict[str, Any]) -> Fields:
        """The metrics at each step, [steps, episodes], from the partials of all nodes."""
        raise NotImplementedError

    def score(self, series: Fields) -> Fields:
        """The metrics of each episode, [episodes], from the series of all its steps."""
        return {name: values.sum(0) for name, values in series.items()}

    def limited(self, action: Tensor) -> Tensor:
        """The action as the actuators apply it."""
        return action

    def penalties(self) -> dict[str, Penalty]:
        """What training may be asked to avoid, beside the cost."""
        return {}

    def outputs(self, states: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The columns of outputs.csv, from the `step`, `node`, state and `action` of some steps of episode 0."""
        actions = {f"y{k}": column for k, column in enumerate(states["action"].astype(np.float64).T)}
        return ({"step": states["step"]} if self.steps > 1 else {}) | {"node": states["node"]} | actions

    def sensing(self, name: str | None) -> Sensing:
        if name is not None and name not in self.sensings:
            raise InputError(f"sensing: this world has no '{name}'; {suggestion(name, self.sensings)}")
        return self.sensings[name or next(iter(self.sensings))]
