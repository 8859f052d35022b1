"""A place in a run from which it can go on."""

from dataclasses import dataclass, field

import numpy as np
import torch

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.chunk import Snapshot, Table, taken


@dataclass(frozen=True)
class Bookmark:
    """The number of chunks done, the rounds taken in the episodes under way, and their snapshot.

    Between batches of episodes there is nothing to carry over, and the snapshot is empty.
    """

    chunks: int = 0
    rounds: int = 0
    snapshot: Snapshot = field(default_factory=dict)

    def part(self, owner: np.ndarray, block: int, plant: int | None) -> "Bookmark":
        """What one block needs of it. A coupled world's state goes whole to its `plant`."""
        parts = {}
        for name, table in self.snapshot.items():
            if name == "state" and plant is not None:
                parts[name] = table if block == plant else {}
            else:
                parts[name] = taken(table, owner[table["node"]] == block) if "node" in table else table
        return Bookmark(self.chunks, self.rounds, parts)

    def of_episodes(self, episodes: range, first: int) -> "Bookmark":
        """What some of the episodes need of it, in a batch that begins with the episode `first`."""
        parts = {}
        for name, table in self.snapshot.items():
            rows = np.isin(table["episode"], episodes) if "episode" in table else np.subtract(episodes, first)
            parts[name] = taken(table, rows)
        return Bookmark(self.chunks, self.rounds, parts)


def saved_rows(rows: Rows, fields: Fields) -> Table:
    return {"episode": rows.episode, "node": rows.node} | {
        f".{name}": values.numpy() for name, values in fields.items()
    }


def restored_rows(table: Table) -> Fields:
    return {name[1:]: torch.tensor(column) for name, column in table.items() if name.startswith(".")}
