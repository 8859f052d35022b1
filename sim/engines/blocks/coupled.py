"""A world that cannot be split: one plant integrates it, hands each block its readings and takes its actions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.blocks.wire import Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk, Snapshot, Table
from sim.engines.job import Job
from sim.engines.plant import Plant


class SharedPlant:
    """The plant's side. On the wire it comes after the last block."""

    def __init__(self, job: Job, episodes: range, owner: np.ndarray, wire: Wire) -> None:
        rows = Rows.grid(job.seed, episodes, np.arange(job.world.nodes))
        self.plant, self.wire = Plant(job, rows), wire
        self.shares = [np.flatnonzero(owner[rows.node] == block) for block in range(wire.blocks)]
        self.order = np.argsort(np.concatenate(self.shares))

    def run(self, episodes: range, steps: range) -> Chunk:
        for step in steps:
            self._step(step)
        partials, states = self.plant.flush(steps)
        return Chunk(episodes, steps, [partials], states=states)

    def _step(self, step: int) -> None:
        readings, _ = self.plant.sense(step)
        columns = [readings[name].numpy() for name in self.plant.world.sensors]
        outgoing = {block: [column[rows] for column in columns] for block, rows in enumerate(self.shares)}
        actions = np.concatenate([frame[0] for frame in self.wire.swap("world", step, outgoing, outgoing)])
        self.plant.act(step, torch.from_numpy(actions[self.order]), None)

    def save(self) -> Snapshot:
        return self.plant.save()

    def restore(self, bookmark: Bookmark) -> None:
        self.plant.restore(bookmark)


class RemotePlant:
    """A block's side."""

    def __init__(self, job: Job, wire: Wire) -> None:
        self.sensors, self.wire = job.world.sensors, wire

    def sense(self, step: int) -> tuple[Fields, None]:
        frame = self.wire.receive(self.wire.blocks, "world", step)
        return dict(zip(self.sensors, map(torch.tensor, frame), strict=True)), None

    def act(self, step: int, action: Tensor, gaps: np.ndarray | None) -> None:
        self.wire.send(self.wire.blocks, "world", step, [action.numpy()])

    def flush(self, steps: range) -> tuple[dict[str, Any], Table]:
        return {}, {}

    def save(self) -> Snapshot:
        return {}

    def restore(self, bookmark: Bookmark) -> None:
        """The state is the plant's."""
