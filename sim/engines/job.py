"""A scenario once it is built, and the order in which its steps are run."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from sim.columns import Table, taken
from sim.draws import Rows
from sim.engines.spec import EngineSpec
from sim.simulator.padded import ALL_PAIRS
from sim.simulator.system import System

BATCH_ROWS = 6_000  # small episodes run side by side, up to this many rows a block
LOCAL_BATCH_ROWS = 24_000  # on `local`, whose workers share out a batch's episodes, unless they have very many links
LOCAL_BATCH_LINKS = 1_000_000
GPU_BATCH_ROWS = 1_000_000
GPU_BATCH_LINKS = 25_000_000
GPU_CHUNK_ROW_STEPS = 20_000_000  # the host waits for the device at the end of each chunk
CHUNK_ROW_STEPS = 100_000
CHUNK_STEPS = 200
LARGE_CHUNK_STEPS = 16  # a large world takes so many steps a chunk, as long as that is not too much memory
CHECKPOINT_ROW_STEPS = 60_000_000
CHECKPOINT_STEPS = 2_000


@dataclass(frozen=True, eq=False)
class Selection:
    """Says which rows of which steps are kept. `episodes` and `nodes` hold numbers, and None stands for all.

    Of each round of each episode at most `messages` messages are kept: those to the lowest-numbered receivers.
    """

    steps: Collection[int]
    episodes: np.ndarray | None = None
    nodes: np.ndarray | None = None
    messages: int | None = None

    def covers(self, episode: np.ndarray, node: np.ndarray | None = None) -> np.ndarray:
        mask = np.ones(len(episode), bool)
        if self.episodes is not None:
            mask &= np.isin(episode, self.episodes)
        if self.nodes is not None and node is not None:
            mask &= np.isin(node, self.nodes)
        return mask

    def among(self, rows: Rows) -> np.ndarray:
        """Gives the numbers of the rows that are kept."""
        if self not in rows.memo:
            rows.memo[self] = np.flatnonzero(self.covers(rows.episode, rows.node))
        return rows.memo[self]

    def limited(self, fates: Table) -> Table:
        """Drops the messages beyond the limit, from a table that is sorted by round, episode and receiver."""
        if self.messages is None or not fates or len(fates["round"]) <= self.messages:
            return fates
        # A message is beyond the limit if the one so many rows before it is of the same round and episode.
        is_kept = np.ones(len(fates["round"]), bool)
        is_kept[self.messages :] = False
        for column in (fates["round"], fates["episode"]):
            is_kept[self.messages :] |= column[self.messages :] != column[: -self.messages]
        return fates if is_kept.all() else taken(fates, is_kept)


NOTHING = Selection(range(0))


def part_of(episodes: range, number: int, count: int) -> range:
    """Cuts the episodes into `count` parts that are as equal as they can be, and gives the one with this `number`."""
    return episodes[len(episodes) * number // count : len(episodes) * (number + 1) // count]


@dataclass(frozen=True, kw_only=True)
class Job(System):
    """A system, with how to run it and what to keep of it.

    Its episodes run in batches, and a batch's steps in chunks. Each batch is divided among workers, either by its nodes
    into `blocks` or by its episodes into `shards`.

    runs_on     the scenario's device. Only stepping happens there, in a job that has been `placed`.
    compiled    whether that stepping goes through `torch.compile`
    batch       the episodes that run side by side, or None for as many as suit the blocks
    dimensions  of the nodes' positions, or 0 if they have none
    degree      about how many others a node hears at the start
    states      the states and actions that the chunks bring back
    fates       the messages that they list, by receiver
    files_read  a line on how each input file was read
    """

    engine: EngineSpec
    runs_on: str = "cpu"
    compiled: bool = False
    blocks: int = 1
    shards: int = 1
    batch: int | None = None
    dimensions: int = 0
    degree: float = 0.0
    states: Selection = NOTHING
    fates: Selection = NOTHING
    files_read: tuple[str, ...] = ()

    @property
    def workers(self) -> int:
        return self.blocks * self.shards

    @property
    def batch_size(self) -> int:
        rows = BATCH_ROWS * min(self.blocks, 4)
        if self.runs_on != "cpu":
            has_all_pairs = self.compiled and self.world.nodes <= ALL_PAIRS
            links_a_row = self.world.nodes if has_all_pairs else max(1, self.degree)
            rows = min(GPU_BATCH_ROWS, int(GPU_BATCH_LINKS / links_a_row))
        elif self.engine.kind == "local":
            rows = max(rows, min(LOCAL_BATCH_ROWS, int(LOCAL_BATCH_LINKS / max(1, self.degree))))
        return self.batch or max(1, min(len(self.episodes), rows // self.world.nodes))

    def placed(self) -> "Job":
        """Gives the job with a copy of its program on the device that it `runs_on`."""
        if self.runs_on == self.device:
            return self
        return replace(self, device=self.runs_on, program=deepcopy(self.program).to(self.runs_on))

    def batches(self) -> Iterator[range]:
        size = self.batch_size
        return (self.episodes[first : first + size] for first in range(0, len(self.episodes), size))

    def plan(self) -> Iterator[tuple[range, range]]:
        """Gives the episodes and the steps of each chunk, in order."""
        size = self.chunk_steps()
        steps = range(self.world.steps)
        return ((episodes, steps[first : first + size]) for episodes in self.batches() for first in steps[::size])

    def saves_after(self, steps: range) -> bool:
        """Says whether a chunk ends with a checkpoint. That depends on no clock, so a repeated run is the same run."""
        rows = self.batch_size * self.world.nodes
        every = self.engine.checkpoint or min(CHECKPOINT_STEPS, max(1, CHECKPOINT_ROW_STEPS // rows))
        is_due = steps.stop // every > steps.start // every
        return is_due and steps.stop < self.world.steps and self.engine.kind != "central"

    def chunk_steps(self) -> int:
        """Chooses a chunk's length. Each costs a round trip to the driver, and a long one leaves the cache."""
        rows = self.batch_size * self.world.nodes
        lists_all_messages = self.fates.nodes is None and len(self.fates.steps) == self.world.steps
        if lists_all_messages and (self.fates.episodes is None or self.batch_size == 1):
            steps = CHUNK_ROW_STEPS // rows
        elif self.runs_on != "cpu":
            steps = GPU_CHUNK_ROW_STEPS // rows
        else:
            steps = max(CHUNK_ROW_STEPS // rows, min(LARGE_CHUNK_STEPS, LARGE_CHUNK_STEPS * CHUNK_ROW_STEPS // rows))
        return max(1, min(steps, CHUNK_STEPS, self.engine.checkpoint or CHUNK_STEPS))
