"""The world: physics, sensors and metrics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from torch import Tensor

from agents.program import Program
from agents.sensing import Sensing
from gnn.inbox import Fields
from gnn.network import Schedule
from sim.draws import Rows
from sim.errors import InputError, RunError, suggestion
from sim.graph import Graph
from sim.worlds.descriptions import Metric, Quantity
from sim.worlds.incidents import Incident
from sim.worlds.shapes import Shape
from sim.worlds.territory import Motion, NearPairs, clear_of_spheres


@dataclass(frozen=True)
class Trajectory:
    """Holds some steps of some episodes: the `states` before each move, and the `actions`.

    Each tensor is [steps, episodes, nodes, width], and a shared field of the state is [steps, episodes, ...].
    """

    states: Fields
    actions: Tensor
    find_gaps: Callable[[], Tensor]

    @property
    def gaps(self) -> Tensor:
        """The least distance between any two nodes, [steps, episodes], where nodes move. It has no gradient."""
        return self.find_gaps()


Penalty = Callable[[Trajectory], Tensor]
"""Measures something that training should avoid, as a sum over the episodes of a trajectory."""


class World:
    """Physics, sensors and metrics, as pure functions of a state. A world has either a fixed `graph` or `motion`.

    The state is a dict of tensors [rows, width]. Its rows are all nodes of one episode, and then all of the next.
    The fields that are named in `shared` have a row for each episode instead, and any shape.

    A `coupled` world is always given whole episodes. One that sets `coupled = False` promises that its functions treat
    each row on its own. It can then be split, so that each block holds and advances only the rows of its own nodes.
    """

    kind: str
    nodes: int
    steps: int
    dt: float = 1.0  # the seconds in a step
    graph: Graph | None = None
    motion: Motion | None = None
    coupled = True
    shared: tuple[str, ...] = ()
    contact_range: float | None = None  # the pairs of nodes within this distance are given to `contacts`

    sensors: tuple[str, ...]  # the names of the readings
    actions: int | None = None  # the width of an action, or None if any will do
    keeps_actions = False  # whether a crashed node's last action stands, or it takes none

    sensings: dict[str, Sensing] = {}  # the inputs that a GNN may take; written-out layers take the first
    schedule: Schedule = "delayed"  # a GNN's, unless it says otherwise
    action_scale = 1.0  # the size of a large action, from which training starts
    weights_hold: dict[str, float] = {
        "dt": 2
    }  # weights serve while each key is at most so many times its trained value
    differentiable = True  # whether the cost has a gradient in the actions; if not, it trains only by imitation
    shares_reward = False  # whether agents all get minus the cost, unless they ask for their own `rewards`
    varies = False  # whether each training episode draws a world of its own, with its own `adjacency`

    needs_cpu = False  # whether its physics are loops that only a CPU runs
    compiles = False  # whether it moves, and its step is plain torch on fixed shapes that never reads the step's number

    reports_outputs = False  # whether the first episode's actions are the result, for outputs.csv
    files_read: Sequence[str] = ()  # a line on how each of its files was read, which is noted as it is built
    metrics: dict[str, Metric] = {}  # describes what `score` gives
    quantities: dict[str, Quantity] = {}  # describes its readings and its "action", for an exported node's sheet
    shown = ("action", 0, "action")  # what colours a node in a replay: a field of the state, its column, and a label
    nouns = ("node", "nodes")  # what figures and the replay call one node, and several
    length_unit = ""  # of the positions, for axes and scale bars; a fixed graph may state its own

    def start(self, rows: Rows) -> Fields:
        """Gives the state before the first step."""
        raise self._missing("start")

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        """Gives what each node's own sensors say."""
        return {name: state[name] for name in self.sensors}

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        """Gives the state after the nodes have taken these actions."""
        return state

    def limited(self, action: Tensor) -> Tensor:
        """Gives the action as the actuators apply it."""
        return action

    def adjacency(self, episode: int) -> sparse.csr_array:
        """Gives the weights of an episode's fixed links. They are the `graph`'s, unless training episodes vary them."""
        return sparse.csr_array((self.nodes,) * 2 if self.graph is None else self.graph.matrix, dtype=np.float64)

    def kinematics(self, state: Fields) -> Tensor:
        """Gives each row's position and then its velocity, [rows, 2 · dimensions], in a world with `motion`."""
        raise self._missing("kinematics")

    def contacts(self, state: Fields, pairs: NearPairs) -> Fields:
        """Gives fields [rows, width] that follow from the near pairs. They are added to each new state."""
        raise self._missing("contacts")

    def in_sight(self, shared: Fields, episode: Tensor, start: Tensor, end: Tensor) -> Tensor:
        """Says whether nothing blocks each link from `start` to `end`, [links, dimensions], in its `episode` [links].

        By default the shared field `obstacles` holds spheres: each one's centre, and then its radius.
        """
        spheres = shared.get("obstacles")
        if spheres is None or spheres.ndim != 3 or spheres.shape[2] != start.shape[1] + 1:
            wanted = f"a field 'obstacles' of spheres, [episodes, count, {start.shape[1] + 1}], that `shared` names"
            raise RunError(f"{type(self).__name__}: line of sight needs {wanted}, or a method `in_sight`")
        return clear_of_spheres(spheres, episode, start, end)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        """Gives the metrics of each step, [steps, episodes].

        A world that can be split sees only a block's nodes here. It gives statistics that merge across the blocks,
        from `sim.worlds.partials`, and turns those into metrics in `series`.
        """
        raise self._missing("measure")

    def series(self, partials: dict[str, Any]) -> Fields:
        """Turns what `measure` gave, merged over all nodes, into the metrics of each step, [steps, episodes]."""
        return partials

    def score(self, series: Fields) -> Fields:
        """Turns the metrics of all steps into those of each episode, [episodes]."""
        return {name: values.sum(0) for name, values in series.items()}

    def rewards(self, state: Fields, action: Tensor) -> Tensor | None:
        """Gives each node's own reward [rows] for the state after a step that was taken with this action.

        It serves reinforcement learning, and is always given whole episodes. By default there is none.
        """
        return None

    def penalties(self) -> dict[str, Penalty]:
        """Names what training may be asked to avoid, beside the cost."""
        return {}

    def expert(self) -> Program:
        """Gives the centralized controller that others are measured against. A bundled world lists it in its keys."""
        raise NotImplementedError

    def draw(self, state: dict[str, np.ndarray]) -> Sequence[Shape]:
        """Gives what figures should show beside the nodes. `state` is one step of one episode, as arrays."""
        return ()

    def incidents(self, rows: Rows) -> Sequence[Incident]:
        """Gives the world's own faults and disturbances, for figures to mark. `rows` are the nodes of one episode."""
        return ()

    def outputs(self, states: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Gives the columns of outputs.csv, from the `step`, `node`, state and `action` of some steps of episode 0."""
        actions = {f"y{k}": column for k, column in enumerate(states["action"].astype(np.float64).T)}
        return ({"step": states["step"]} if self.steps > 1 else {}) | {"node": states["node"]} | actions

    def describe(self, metric: str) -> Metric:
        """Gives a metric's description. One that the world does not describe is better if lower."""
        return self.metrics.get(metric, Metric(metric))

    def sensing(self, name: str | None) -> Sensing:
        if not self.sensings:
            raise InputError(f"a gnn takes its input from one of the world's `sensings`, and {self.kind} has none")
        if name is not None and name not in self.sensings:
            raise InputError(f"sensing: this world has no '{name}'; {suggestion(name, self.sensings)}")
        return self.sensings[name or next(iter(self.sensings))]

    @cached_property
    def labels(self) -> Sequence[str]:
        return [str(node) for node in range(self.nodes)] if self.graph is None else self.graph.labels

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {label: node for node, label in enumerate(self.labels)}

    def find(self, labels: Iterable[str]) -> np.ndarray:
        """Gives the node numbers of the user's labels."""
        numbers = self._numbers
        try:
            return np.array([numbers[label] for label in labels], dtype=np.int64)
        except KeyError as missing:
            raise InputError(f"there is no node {missing}; {suggestion(missing.args[0], numbers)}") from None

    def _missing(self, method: str) -> InputError:
        return InputError(f"{type(self).__name__} needs a method `{method}`")
