"""The world's side of a step: the readings before it, and the move after it."""

import json
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from gnn.kernels.tensors import can_take
from sim import neighbours
from sim.draws import Rows
from sim.errors import RunError, blame_own_code, is_user_code
from sim.kernels.links import all_finite
from sim.simulator.system import System
from sim.simulator.topology import Gaps, NeighbourSearch
from sim.simulator.transport import Partition, Transport
from sim.worlds.territory import NearPairs
from sim.worlds.world import Trajectory

RESERVED = ("step", "episode", "node", "action", "outage")  # the record has columns of these names beside the state's
KINEMATICS = "_kinematics"

Sensed = tuple[Fields, Tensor | None, Fields]
"""The readings, which are for the nodes. Then the kinematics and the shared fields, which are for the topology."""


class Plant:
    """Calls the world's functions for the nodes of one block, and checks what they give.

    A world of the user's own is handed copies, so that what it changes in place leaves the earlier state as it was.
    """

    def __init__(self, system: System, rows: Rows, partition: Partition) -> None:
        self.system = system
        self.world = world = system.world
        self.rows = rows
        self.partition = partition
        self.is_user_code = is_user_code(world)
        self.near = NeighbourSearch(rows, partition, world.contact_range) if world.contact_range else None

    def start(self) -> Fields:
        state = self.world.start(self.rows)
        self._check("start", state, 0)
        for name in RESERVED:
            if name in state:
                raise self._error("start", 0, f"a field of the state cannot be called '{name}'")
        for name in self.world.shared:
            if name not in state:
                raise self._error("start", 0, f"it gives no field '{name}', which `shared` names")
        state = self._with_contacts(self._as_state(state), 0)
        coloured_by = self.world.shown[0]
        if self.is_user_code and coloured_by not in (*state, "action"):
            raise self._error("start", 0, f"it gives no field '{coloured_by}', which `shown` names")
        return state

    def sense(self, state: Fields, step: int) -> Sensed:
        world = self.world
        readings = world.readings(copied(state) if self.is_user_code else state, self.rows, step)
        if self.is_user_code:
            self._check("readings", readings, step)
            whole = {name: values.to(self.system.device) for name, values in readings.items()}
            readings = whole | self._as_state({name: one for name, one in whole.items() if one.is_floating_point()})
        shared = {name: state[name] for name in world.shared} if world.shared else {}
        return readings, self.kinematics(state, step) if world.motion else None, shared

    def kinematics(self, state: Fields, step: int) -> Tensor:
        found = self.world.kinematics(state)
        if self.is_user_code and not (
            isinstance(found, Tensor) and found.shape in [(len(self.rows), w) for w in (2, 4, 6)]
        ):
            wanted = f"position and velocity, [{len(self.rows)}, 2d] for d from 1 to 3"
            raise self._error("kinematics", step, f"it gave {described(found)}, and must give {wanted}")
        return found

    def advance(self, state: Fields, action: Tensor, step: int) -> Fields:
        if self.is_user_code:
            moved = self.world.advance(copied(state), action.clone(), self.rows, step)
            self._check("advance", moved, step)
            moved = self._as_state(moved)
        else:
            moved = self.world.advance(state, action, self.rows, step)
        if self.world.coupled or self.is_user_code:  # in other worlds a NaN is caught in the next action
            for name, values in moved.items():
                if name not in self.world.shared and not is_finite(values) and is_finite(state.get(name, values)):
                    raise not_finite(f"world's '{name}'", values, step + 1, self.rows, self.system)
        if self.near is not None:
            moved = self._with_contacts(moved, step + 1)
        if self.is_user_code and moved.keys() != state.keys():
            raise self._error("advance", step, f"it gave the fields {list(moved)}, and the state has {list(state)}")
        return moved

    def trajectory(
        self, states: Sequence[Fields], actions: Sequence[Tensor], gaps: Sequence[Gaps], step: int
    ) -> Trajectory | None:
        """Stacks what happened from `step` on. A block that holds no part of the world gives None."""
        episodes = self.rows.episodes
        by_node = (len(states), episodes, len(self.rows) // episodes, -1)
        stacked = {}
        for name in states[0]:
            values = torch.cat([state[name] for state in states])
            stacked[name] = values.unflatten(0, by_node[:2]) if name in self.world.shared else values.view(by_node)
        find_gaps = cache(lambda: self._least_distances(states, gaps, step))
        return Trajectory(stacked, torch.cat(list(actions)).view(by_node), find_gaps)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        try:
            partials = self.world.measure(trajectory)
        except Exception as error:
            blame_own_code(error, f"{type(self.world).__name__}.measure")
        for name, partial in partials.items():
            if not self.world.coupled and not hasattr(partial, "merge"):
                reason = "a world that is not `coupled` must give statistics that merge, such as Moments"
                raise RunError(f"{type(self.world).__name__}.measure: '{name}' is {described(partial)}, and {reason}")
        return partials

    def _least_distances(self, states: Sequence[Fields], gaps: Sequence[Gaps], step: int) -> Tensor:
        """Takes them from the search for links. Only where that found nobody in range are all positions compared."""
        unknown = np.full(self.rows.episodes, np.inf)
        own = np.concatenate([unknown if found is None else np.asarray(found) for found in gaps]).reshape(len(gaps), -1)
        least = reduce(np.minimum, self.partition.all_gather("world", step, own)).copy()
        missing = np.isinf(least)
        if missing.any():
            kinematics = np.stack([self.world.kinematics(state).numpy(force=True) for state in states])
            positions = kinematics.reshape(*least.shape, -1, kinematics.shape[2])[
                missing, :, : kinematics.shape[2] // 2
            ]
            all_rows = np.concatenate(self.partition.all_gather("world", step, positions), 1)
            least[missing] = neighbours.least_distances(all_rows)
        return torch.from_numpy(least)

    def _with_contacts(self, state: Fields, step: int) -> Fields:
        if self.near is None:
            return state
        kinematics = self.kinematics(state, step)
        links, _ = self.near.find(step, kinematics)
        others = kinematics if self.near.halo is None else links.points  # `links.points` has no gradient
        assert others is not None
        offset, velocity = (others[links.sender] - kinematics[links.receiver]).chunk(2, 1)
        other = links.at_sender(links.senders.node).long()
        found = self.world.contacts(
            copied(state), NearPairs(len(self.rows), links.receiver.long(), other, offset, velocity)
        )
        self._check("contacts", found, step)
        return state | self._as_state(found)

    def _as_state(self, fields: Fields) -> Fields:
        return {name: values.to(self.system.device, self.system.dtype) for name, values in fields.items()}

    def _check(self, method: str, fields: Fields, step: int) -> None:
        if not isinstance(fields, dict):
            raise self._error(method, step, f"it gave {described(fields)}, and must give a dict of tensors")
        for name, values in fields.items():
            if name in self.world.shared and method != "readings":
                fits = isinstance(values, Tensor) and values.shape[:1] == (self.rows.episodes,)
                wanted = f"[{self.rows.episodes}, ...], with a row for each episode"
            else:
                fits = isinstance(values, Tensor) and values.ndim == 2 and values.shape[0] == len(self.rows)
                wanted = f"[{len(self.rows)}, width], with a row for each episode and node"
                if method == "start" and isinstance(values, Tensor) and values.shape[:1] == (self.rows.episodes,):
                    wanted += "; if it belongs to an episode, name it in `shared`"
            if not fits:
                raise self._error(
                    method, step, f"the field '{name}' is {described(values)}, and must be a tensor {wanted}"
                )

    def _error(self, method: str, step: int, reason: str) -> RunError:
        return RunError(f"{type(self.world).__name__}.{method}, step {step}: {reason}")


class CoupledPlant(Plant):
    """Lets several blocks share a world that cannot be split.

    The first block holds all of the world's state. It hands the others their readings, and takes their actions.
    The others hold an empty state.
    """

    def __init__(self, system: System, owner: np.ndarray, transport: Transport) -> None:
        self.transport = transport
        self.holds_world = transport.block == 0
        rows = Rows.grid(system.seed, system.episodes, np.arange(system.world.nodes if self.holds_world else 1))
        super().__init__(system, rows, Partition.whole(system.world.nodes))
        self.block_rows = [np.flatnonzero(owner[rows.node] == block) for block in range(transport.blocks)]
        self.order = np.argsort(np.concatenate(self.block_rows))

    def start(self) -> Fields:
        return super().start() if self.holds_world else {}

    def sense(self, state: Fields, step: int) -> Sensed:
        names, *arrays = self._hand_out(state, step) if self.holds_world else self.transport.receive(0, "world", step)
        by_row, by_episode = json.loads(names.tobytes())
        tensors = [torch.tensor(array) for array in arrays]
        readings = dict(zip(by_row, tensors, strict=False))
        kinematics = readings.pop(KINEMATICS, None)
        return readings, kinematics, dict(zip(by_episode, tensors[len(by_row) :], strict=True))

    def advance(self, state: Fields, action: Tensor, step: int) -> Fields:
        all_rows = self._collect(action, step)
        return {} if all_rows is None else super().advance(state, all_rows, step)

    def trajectory(
        self, states: Sequence[Fields], actions: Sequence[Tensor], gaps: Sequence[Gaps], step: int
    ) -> Trajectory | None:
        all_rows = self._collect(torch.stack(list(actions), 1), step)
        return None if all_rows is None else super().trajectory(states, all_rows.unbind(1), [None] * len(gaps), step)

    def _hand_out(self, state: Fields, step: int) -> list[np.ndarray]:
        """Sends each other block the names of the fields and then its part of them. Gives the first block's own."""
        readings, kinematics, shared = super().sense(state, step)
        if kinematics is not None:
            readings = readings | {KINEMATICS: kinematics}
        if not (self.world.motion and self.world.motion.line_of_sight):
            shared = {}
        names = np.frombuffer(json.dumps([list(readings), list(shared)]).encode(), np.uint8)
        by_row = [values.numpy() for values in readings.values()]
        by_episode = [values.numpy() for values in shared.values()]
        own, *others = [[names, *(array[rows] for array in by_row), *by_episode] for rows in self.block_rows]
        for block, arrays in enumerate(others, start=1):
            self.transport.send(block, "world", step, arrays)
        return own

    def _collect(self, values: Tensor, step: int) -> Tensor | None:
        """Gives the first block the rows of all blocks, in order, and the others None."""
        if not self.holds_world:
            self.transport.send(0, "world", step, [values.numpy()])
            return None
        others = [self.transport.receive(block, "world", step)[0] for block in range(1, self.transport.blocks)]
        return torch.from_numpy(np.concatenate([values.numpy(), *others])[self.order])


def copied(fields: Fields) -> Fields:
    return {name: values.clone() for name, values in fields.items()}


def described(value: object) -> str:
    """Says what a value is, for an error about its type or shape."""
    return f"a tensor of shape {list(value.shape)}" if isinstance(value, Tensor) else f"of type {type(value).__name__}"


def is_finite(values: Tensor) -> bool:
    if can_take(values):
        return all_finite(values.numpy(force=True))
    return bool(values.isfinite().all())


def not_finite(what: str, values: Tensor, step: int, rows: Rows, system: System) -> RunError:
    """Gives the error that names the first row of values [rows, width] with a NaN or an infinity."""
    row = int((~values.isfinite()).any(1).nonzero()[0])
    node = system.world.labels[rows.node[row]]
    return RunError(f"step {step}, node '{node}', episode {rows.episode[row]}: the {what} is not finite")
