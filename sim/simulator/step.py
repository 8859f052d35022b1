"""The step, the state that it changes, and the log that it leaves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from gnn.inbox import Fields
from sim.devices import on_device
from sim.draws import Rows
from sim.errors import InputError, blame_own_code
from sim.simulator.channel import COUNTS, Channel, Transmission
from sim.simulator.controller import controller_for
from sim.simulator.inbox import Reductions, messages_heard
from sim.simulator.message_log import fate_table, in_words
from sim.simulator.plant import CoupledPlant, Plant
from sim.simulator.system import System
from sim.simulator.topology import FixedTopology, InRange, LinkFinder, MovingTopology
from sim.simulator.transport import Partition
from sim.worlds.world import Trajectory


@dataclass(frozen=True, slots=True)
class State:
    """All that a step changes, and so all that a checkpoint holds. Its tensors have a row for each episode and node.

    step    the steps that have been taken
    round   the rounds of messages that those took
    world   the world's own state
    memory  the memory of the node programs
    action  the last action, which a sleeping node repeats, or None before the first step
    buffer  the messages that are on their way
    """

    step: int
    round: int
    world: Fields
    memory: Fields
    action: Tensor | None
    buffer: Any

    def after(self, log: "StepLog", world: Fields) -> "State":
        """Gives the next state, in which the nodes have done what the log says and the world has become `world`."""
        return State(self.step + 1, log.round, world, log.memory, log.action, log.buffer)


@dataclass(slots=True, repr=False)
class StepLog:
    """Says what the nodes did in the step that began with `state`.

    `round`, `memory` and `buffer` are those of the next state. `transmissions` has one entry for each round in which
    something was said. `inboxes` has one for each hop, if the simulator keeps them.
    """

    simulator: "BlockSimulator"
    state: State
    readings: Fields
    in_range: InRange
    transmissions: list[Transmission]
    inboxes: list[Reductions]
    round: int
    memory: Fields
    buffer: Any
    action: Tensor

    def __repr__(self) -> str:
        return f"StepLog(step={self.state.step}, counts={self.counts})"

    @property
    def counts(self) -> dict[str, int]:
        """The number of messages that were sent and that met each fate, and their bytes, summed over the episodes."""
        return {name: sum(int(one.counts[k]) for one in self.transmissions) for k, name in enumerate(COUNTS)}

    @property
    def metrics(self) -> Fields:
        """The world's metrics for this step, each [episodes]."""
        plant = self.simulator.plant
        with on_device(plant.system.device):
            trajectory = plant.trajectory([self.state.world], [self.action], [self.in_range.gaps], self.state.step)
            assert trajectory is not None
            return {name: values[0] for name, values in plant.world.series(plant.measure(trajectory)).items()}

    @property
    def messages(self) -> pd.DataFrame:
        """A row for each message that was sent, with the columns of messages.csv."""
        system = self.simulator.system
        fates = fate_table(self.transmissions, slice(0, len(self.simulator.rows)))
        return pd.DataFrame(in_words(fates, np.array(system.world.labels, object), system.faults.names))

    def inbox(self, node: str | int, episode: int = 0, hop: int = -1) -> dict[str, Any]:
        """Gives the messages that a node heard in a hop: each `sender`'s label, the `age`, and each field."""
        facts, fields = messages_heard(self.inboxes[hop], self.simulator.row(node, episode))
        labels = self.simulator.system.world.labels
        return facts | fields | {"sender": [labels[sender] for sender in facts["sender"].tolist()]}


@dataclass(frozen=True)
class Rollout:
    """A run of steps: the `state` after the last, and the `trajectory`, if this block holds a part of the world."""

    state: State
    trajectory: Trajectory | None


class BlockSimulator:
    """Steps the nodes of one block through all of the system's episodes at once. By default the block has every node.

    It keeps nothing that a result depends on, so any of its states can be stepped any number of times.
    """

    keeps_inboxes = False

    def __init__(self, system: System, partition: Partition | None = None) -> None:
        partition = partition or Partition.whole(system.world.nodes)
        self.system = system
        self.rows = Rows.grid(system.seed, system.episodes, partition.nodes).on(system.device)
        if system.world.coupled and partition.transport is not None:
            self.plant: Plant = CoupledPlant(system, partition.owner, partition.transport)
        else:
            self.plant = Plant(system, self.rows, partition)
        moves = system.world.motion is not None
        self.topology: LinkFinder = (MovingTopology if moves else FixedTopology)(system, self.rows, partition)
        self.controller = controller_for(system, self.rows)
        self.channel = Channel(system, partition)

    def reset(self) -> State:
        """Gives the state before the first step."""
        try:
            world = self.plant.start()
            readings, _, _ = self.plant.sense(world, 0)
        except Exception as error:
            blame_own_code(error, "at the start")
        memory = self.controller.start(self.controller.readings(readings))
        return State(step=0, round=0, world=world, memory=memory, action=None, buffer=self.channel.empty_buffer)

    def step(self, state: State) -> tuple[State, StepLog]:
        """Gives the state after one more step, and the log of that step. The given state stays as it was."""
        try:
            return self.whole_step(state)
        except Exception as error:
            blame_own_code(error, f"step {state.step}")

    def whole_step(self, state: State) -> tuple[State, StepLog]:
        """Runs both halves of a step, and leaves any error as it was raised. A compiled simulator compiles this."""
        log = self.control(state)
        return self.advance(log, log.action), log

    def control(self, state: State) -> StepLog:
        """Runs the first half of a step, in which the nodes read their sensors, talk and choose actions."""
        controller = self.controller
        step = state.step
        sensed, kinematics, shared = self.plant.sense(state.world, step)
        in_range = self.topology.in_range(step, kinematics, shared)
        readings = controller.readings(sensed)
        memory = state.memory
        buffer = state.buffer
        round = state.round
        transmissions, inboxes = [], []
        for hop in range(controller.program.hops):
            readings.hop = hop
            message, sends = controller.message(readings, memory, step)
            inbox, buffer, sent = self.channel.transmit(message, sends, in_range, buffer, step=step, round=round)
            memory, action = controller.update(readings, memory, inbox, step)
            if sent is not None:
                transmissions.append(sent)
                round = round + 1 + self.system.wait  # not in place, since a compiled step counts in a tensor
            if self.keeps_inboxes:
                inboxes.append(inbox)
        assert action is not None
        memory = controller.remembered(step, memory, state.memory)
        action = controller.applied(step, action, state.action)
        return StepLog(self, state, sensed, in_range, transmissions, inboxes, round, memory, buffer, action)

    def advance(self, log: StepLog, action: Tensor) -> State:
        """Runs the second half of a step, in which the world moves under the `action`."""
        state = log.state
        return state.after(log, self.plant.advance(state.world, action, state.step))

    def rollout(self, state: State, steps: int, watch: Callable[[StepLog], None] | None = None) -> Rollout:
        """Takes so many steps. `watch` is shown the log of each."""
        first = state.step
        worlds = []
        actions = []
        gaps = []
        for _ in range(steps):
            worlds.append(state.world)
            state, log = self.step(state)
            actions.append(log.action)
            gaps.append(log.in_range.gaps)
            if watch is not None:
                watch(log)
            del log  # so that a large block does not hold the links of two steps
        return Rollout(state, self.plant.trajectory(worlds, actions, gaps, first))

    def follow(self, state: State, world: Fields) -> tuple[State, StepLog]:
        """Steps the nodes in a given state of the world, on which their actions have no effect."""
        log = self.control(replace(state, world=world))
        return state.after(log, world), log

    def replay(self, worlds: Iterable[Fields]) -> Iterator[StepLog]:
        """Makes the nodes `follow` the given states of the world from the first step on, and gives each step's log."""
        state = self.reset()
        for world in worlds:
            state, log = self.follow(state, world)
            yield log

    def row(self, node: str | int, episode: int = 0) -> int:
        """Gives the row of the node with this label, in the tensors of a block that has every node."""
        world = self.system.world
        if episode not in self.system.episodes:
            raise InputError(f"there is no episode {episode}; the {len(self.system.episodes)} episodes count from 0")
        return self.system.episodes.index(episode) * world.nodes + int(world.find([str(node)])[0])
