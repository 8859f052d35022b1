"""The physics of some rows, and what is measured of them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.bookmark import Bookmark, restored_rows, saved_rows
from sim.engines.chunk import Snapshot, Table
from sim.engines.job import Job
from sim.engines.nodes import require_finite
from sim.worlds.world import Trajectory


class Plant:
    """Holds the world's state for `rows`, and keeps its steps until they are flushed."""

    def __init__(self, job: Job, rows: Rows) -> None:
        self.job, self.world, self.rows = job, job.world, rows
        self.episodes = rows.episodes
        self.state = {name: values.to(job.dtype) for name, values in job.world.start(rows).items()}
        self.past: list[tuple[Fields, Tensor, np.ndarray | None]] = []

    def sense(self, step: int) -> tuple[Fields, Tensor | None]:
        return self.world.sense(self.state, self.rows, step)

    def act(self, step: int, action: Tensor, gaps: np.ndarray | None) -> None:
        self.past.append((self.state, action, gaps))
        self.state = self.world.advance(self.state, action, self.rows, step)
        if self.world.coupled:  # elsewhere a node's own action shows it first
            for name, values in self.state.items():
                require_finite(values, f"world's '{name}'", step + 1, self.rows, self.job)

    def save(self) -> Snapshot:
        return {"state": saved_rows(self.rows, self.state)}

    def restore(self, bookmark: Bookmark) -> None:
        self.state = restored_rows(bookmark.snapshot["state"])

    def trajectory(self) -> Trajectory:
        """The steps since the last call."""
        (states, actions, gaps), self.past = zip(*self.past, strict=True), []
        by_episode = (len(actions), self.episodes, len(self.rows) // self.episodes, -1)
        return Trajectory(
            {name: torch.stack([state[name] for state in states]).view(by_episode) for name in states[0]},
            torch.stack(actions).view(by_episode),
            None if gaps[0] is None else torch.from_numpy(np.array(gaps)),
        )

    def flush(self, steps: range) -> tuple[dict[str, Any], Table]:
        """The partial metrics and the recorded states of `steps`, which are those since the last flush."""
        trajectory = self.trajectory()
        return self.world.measure(trajectory), self._recorded(trajectory, steps)

    def _recorded(self, trajectory: Trajectory, steps: range) -> Table:
        kept, rows = [step for step in steps if step in self.job.states.steps], self.job.states.among(self.rows)
        if not kept or not len(rows):
            return {}
        table = {
            "step": np.repeat(np.array(kept, np.int32), len(rows)),
            "episode": np.tile(self.rows.episode[rows], len(kept)),
            "node": np.tile(self.rows.node[rows], len(kept)),
        }
        index = ((np.array(kept)[:, None] - steps.start) * len(self.rows) + rows).ravel()
        columns = trajectory.states | {"action": trajectory.actions}
        table |= {name: values.flatten(0, 2).numpy().take(index, axis=0) for name, values in columns.items()}
        if self.world.motion:
            state = {name: torch.from_numpy(table[name]) for name in trajectory.states}
            table["position"] = self.world.kinematics(state)[:, :2].numpy()
        if self.job.faults.outages:
            outages = [np.array(self.job.faults.down(self.rows, step))[:, rows].sum(0, np.int8) for step in kept]
            table["outage"] = np.concatenate(outages)
        return table
