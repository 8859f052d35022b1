"""Runs a job a chunk at a time. A chunk is what a worker reports about some steps of a batch of episodes."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch

from sim.columns import Table, interleaved, stacked, taken
from sim.devices import on_device, on_host
from sim.draws import Rows
from sim.engines.checkpoint import Checkpoint
from sim.engines.job import Job, Selection, part_of
from sim.simulator.channel import COUNTS, Transmission
from sim.simulator.message_log import fate_table
from sim.simulator.step import BlockSimulator, State, StepLog
from sim.worlds.world import Trajectory

UNLISTED_LINKS = 1_000_000  # messages are listed many rounds at once, which is quicker and spares joining the lists


@dataclass
class Chunk:
    """The results of some `steps` of some `episodes`.

    partials    what the world measured, for each shard of the episodes in order
    counts      [steps, COUNTS], the messages by the step of sending, summed over the episodes
    states      the columns step, episode, node, each field of the state, and action. Where nodes move there is also
                position, and where they can be down, outage: 1 if asleep and 2 if crashed.
    shared      the columns step, episode and each shared field of the state
    fates       a `fate_table`
    rounds      the rounds that each episode has taken so far
    seconds     the time that the busiest worker spent on the chunk
    traffic     the bytes that crossed between blocks, by purpose, and the number of `crossings` by messages
    checkpoint  the state after the last step, where the job asks for it
    restarts    the times that the workers had to be replaced
    """

    episodes: range
    steps: range
    partials: list[dict[str, Any]] = field(default_factory=list)
    counts: np.ndarray | int = 0
    states: Table = field(default_factory=dict)
    shared: Table = field(default_factory=dict)
    fates: Table = field(default_factory=dict)
    rounds: int = 0
    seconds: float = 0.0
    traffic: Counter[str] = field(default_factory=Counter)
    checkpoint: Checkpoint | None = None
    restarts: int = 0

    @classmethod
    def merged(cls, parts: Sequence["Chunk"]) -> "Chunk":
        """Gives the chunk of all workers together, with its rows in the order that a single worker would give."""
        parts = [part for part in parts if part.episodes]
        if len(parts) == 1:
            return parts[0]
        shards = [list(blocks) for _, blocks in groupby(parts, lambda part: part.episodes)]
        checkpoints = [part.checkpoint for part in parts if part.checkpoint]
        return cls(
            episodes=range(parts[0].episodes.start, parts[-1].episodes.stop),
            steps=parts[0].steps,
            partials=[_merged([own for part in blocks for own in part.partials]) for blocks in shards],
            counts=sum(part.counts for part in parts),
            states=interleaved([part.states for part in parts], "step", "episode", "node"),
            shared=interleaved([blocks[0].shared for blocks in shards], "step", "episode"),
            fates=interleaved([part.fates for part in parts], "round", "episode", "receiver"),
            rounds=max(part.rounds for part in parts),
            seconds=max(part.seconds for part in parts),
            traffic=sum((part.traffic for part in parts), Counter()),
            checkpoint=Checkpoint.merged(checkpoints) if checkpoints else None,
        )


def _merged(partials: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {name: reduce(lambda a, b: a.merge(b), [own[name] for own in partials]) for name in partials[0]}


def run_chunks(
    job: Job, simulator_for: Callable[[Job], BlockSimulator], checkpoint: Checkpoint, shard: int = 0
) -> Generator[Chunk]:
    """Runs one shard of the job from the checkpoint on. `simulator_for` is given the job of each batch's episodes."""
    simulator = None
    for done, (batch, steps) in enumerate(islice(job.plan(), checkpoint.chunks, None), start=checkpoint.chunks + 1):
        episodes = part_of(batch, shard, job.shards)
        if not episodes:
            yield Chunk(episodes, steps)
            continue
        started = time.perf_counter()
        with torch.inference_mode(), on_device(job.device):
            if simulator is None or steps.start == 0:
                simulator = simulator_for(replace(job, episodes=episodes))
                state = checkpoint.state(simulator.rows) if steps.start else simulator.reset()
            state, chunk = _run_chunk(job, simulator, state, steps)
            if job.saves_after(steps):
                chunk.checkpoint = Checkpoint.of(state, simulator, done)
        chunk.seconds = time.perf_counter() - started
        yield chunk


def _run_chunk(job: Job, simulator: BlockSimulator, state: State, steps: range) -> tuple[State, Chunk]:
    messages = MessageRecorder(job.fates, simulator.rows, steps)
    rollout = simulator.rollout(state, len(steps), messages.add)
    chunk = Chunk(
        episodes=simulator.system.episodes,
        steps=steps,
        counts=messages.counts(),
        fates=messages.fates(),
        rounds=rollout.state.round,
    )
    if rollout.trajectory is not None:
        chunk.states, chunk.shared = _recorded_states(job, rollout.trajectory, simulator.plant.rows, steps)
        partials = simulator.plant.measure(rollout.trajectory)  # last, in case it changes them in place
        chunk.partials = [partials if job.device == "cpu" else on_host(partials)]
    return rollout.state, chunk


class MessageRecorder:
    """Adds up the counts of some steps, and lists the messages into the `selection`."""

    def __init__(self, selection: Selection, rows: Rows, steps: range) -> None:
        self.steps = steps
        self.selection = selection
        self.listed_rows = selection.among(rows)
        self.listed_steps = selection.steps if len(self.listed_rows) else ()
        self.rounds: list[tuple[int | torch.Tensor, ...]] = []
        self.tables: list[Table] = []
        self.unlisted: list[Transmission] = []
        self.unlisted_links = 0

    def add(self, log: StepLog) -> None:
        step = log.state.step
        for transmission in log.transmissions:
            self.rounds.append((step, *transmission.counts))
            if step in self.listed_steps:
                self.unlisted.append(transmission)
                self.unlisted_links += len(transmission.post) + 1
                if self.unlisted_links > UNLISTED_LINKS:
                    self._catch_up()

    def counts(self) -> np.ndarray:
        rounds = np.array(self.rounds, np.int64).reshape(-1, 1 + len(COUNTS))
        counts = np.zeros((len(self.steps), len(COUNTS)), np.int64)
        np.add.at(counts, rounds[:, 0] - self.steps.start, rounds[:, 1:])
        return counts

    def fates(self) -> Table:
        self._catch_up()
        return stacked(self.tables)

    def _catch_up(self) -> None:
        if self.unlisted:
            first, last = self.listed_rows[[0, -1]].tolist()
            table = fate_table(self.unlisted, slice(first, last + 1))
            if table and len(self.listed_rows) <= last - first:
                table = taken(table, self.selection.covers(table["episode"], table["receiver"]))
            self.tables.append(self.selection.limited(table))
        self.unlisted = []
        self.unlisted_links = 0


def _recorded_states(job: Job, trajectory: Trajectory, rows: Rows, steps: range) -> tuple[Table, Table]:
    """Gives the `states` and the `shared` of a chunk."""
    world = job.world
    kept_steps = np.array([step for step in steps if step in job.states.steps], np.int32)
    kept_rows = job.states.among(rows)
    if not len(kept_steps) or not (len(kept_rows) or world.shared):
        return {}, {}
    # With steps and episodes as one axis, the trajectory is a state of many episodes.
    state = {name: values.flatten(0, 1 if name in world.shared else 2) for name, values in trajectory.states.items()}
    by_node = {name: values for name, values in state.items() if name not in world.shared}
    by_node["action"] = trajectory.actions.flatten(0, 2)
    if world.motion and "position" not in by_node:
        by_node["position"] = world.kinematics(state).chunk(2, 1)[0]

    def table(who: Rows, chosen: np.ndarray, fields: dict[str, torch.Tensor]) -> Table:
        index = torch.from_numpy(((kept_steps[:, None] - steps.start) * len(who) + chosen).ravel())
        columns = {
            "step": np.repeat(kept_steps, len(chosen)),
            "episode": np.tile(who.episode[chosen], len(kept_steps)),
            "node": np.tile(who.node[chosen], len(kept_steps)),
        }
        return columns | {name: values.index_select(0, index).numpy() for name, values in fields.items()}

    states = table(rows, kept_rows, by_node)
    if job.faults.outages:
        outages = (job.faults.down(rows, step) for step in kept_steps.tolist())
        states["outage"] = torch.cat([(now.down.char() + now.crashed)[kept_rows] for now in outages]).numpy()
    if not world.shared:
        return states, {}
    episodes = rows.shared()
    kept_episodes = np.flatnonzero(job.states.covers(episodes.episode))
    shared = table(episodes, kept_episodes, {name: state[name] for name in world.shared})
    del shared["node"]
    return states, shared


def world_states(chunk: Chunk, names: Sequence[str]) -> list[dict[str, torch.Tensor]]:
    """Gives the world's state in each step of a chunk that recorded all rows. `names` are the state's fields."""
    columns = chunk.states | chunk.shared
    by_step = {name: torch.tensor(columns[name]).chunk(len(chunk.steps)) for name in names}
    return [{name: values[k] for name, values in by_step.items()} for k in range(len(chunk.steps))]
