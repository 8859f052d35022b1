"""What a block reports about some steps of a batch of episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

Table = dict[str, np.ndarray]
"""Columns of equal length."""

Snapshot = dict[str, Table]
"""All that a batch of episodes needs to go on: `state`, `memory` and `mail`, whose rows say the `episode` and `node`
that they belong to, and what a centralized controller keeps at the `centre`."""

COUNTS = ("sent", "delivered", "lost", "late", "in_flight", "bytes")
LOG = ("step", "round", "episode", "receiver", "sender", "fate", "delay", "cause")
EXTRAS = ("position", "outage")  # where nodes move, and where they can be down: 1 if asleep and 2 if crashed
FATES = ("delivered", "lost", "late", "in_flight")


@dataclass
class Chunk:
    """
    partials  the world's statistics, for each share of the episodes that ran apart, in order
    counts    [steps, COUNTS], by the step of sending, summed over the episodes
    states    step, episode, node, each field of the state, action, and EXTRAS where they apply
    fates     the columns of LOG; `fate` is an index into FATES, and `cause` the link model that lost it, or −1
    rounds    the rounds that each episode has taken so far
    seconds   the time that the busiest block spent on this chunk
    traffic   the bytes that crossed between actors, by purpose, and the number of `crossings` by messages
    snapshot  after the last of the steps, where the job asks for one
    restarts  the times that the actors had to be replaced
    """

    episodes: range
    steps: range
    partials: list[dict[str, Any]] = field(default_factory=list)
    counts: np.ndarray | int = 0
    states: Table = field(default_factory=dict)
    fates: Table = field(default_factory=dict)
    rounds: int = 0
    seconds: float = 0.0
    traffic: Counter[str] = field(default_factory=Counter)
    snapshot: Snapshot = field(default_factory=dict)
    restarts: int = 0

    @classmethod
    def merged(cls, parts: Sequence["Chunk"]) -> "Chunk":
        """The chunk of all blocks together."""
        if len(parts) == 1:
            return parts[0]
        measured = [partials for part in parts for partials in part.partials if partials]
        whole = {name: reduce(lambda a, b: a.merge(b), [part[name] for part in measured]) for name in measured[0]}
        return cls.joined(parts, parts[0].episodes, [whole])

    @classmethod
    def joined(cls, parts: Sequence["Chunk"], episodes: range, partials: list[dict[str, Any]]) -> "Chunk":
        """From parts that hold other nodes or other episodes. Its rows are in the order that a single block gives."""
        return cls(
            episodes,
            parts[0].steps,
            partials,
            sum(part.counts for part in parts),
            _interleaved([part.states for part in parts], "step", "episode", "node"),
            _interleaved([part.fates for part in parts], "round", "episode", "receiver"),
            max(part.rounds for part in parts),
            max(part.seconds for part in parts),
            sum((part.traffic for part in parts), Counter()),
            _joined([part.snapshot for part in parts]),
        )


def stacked(tables: Sequence[Table]) -> Table:
    tables = [table for table in tables if table]
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]} if tables else {}


def taken(table: Table, rows: np.ndarray) -> Table:
    return {name: column[rows] for name, column in table.items()}


def _interleaved(tables: Sequence[Table], *keys: str) -> Table:
    """Each table's rows are in order already, which a stable sort on one number makes use of."""
    tables = [table for table in tables if table and len(table[keys[0]])]
    if len(tables) < 2:
        return tables[0] if tables else {}
    table = stacked(tables)
    offsets = [table[key] - table[key].min() for key in keys]
    return taken(table, np.argsort(np.ravel_multi_index(offsets, [o.max() + 1 for o in offsets]), kind="stable"))


def _joined(parts: Sequence[Snapshot]) -> Snapshot:
    joined = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        tables = [part[name] for part in parts if name in part]
        joined[name] = tables[0] if name == "centre" else _interleaved(tables, "episode", "node")
    return joined
