"""A scenario, built: all that an engine or an actor needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from agents.program import Program
from sim.engines.selection import NOTHING, Selection
from sim.engines.spec import EngineSpec
from sim.links.faults import Faults
from sim.worlds.world import World

BATCH_ROWS = 6_000  # small episodes run side by side, up to this many rows a block
CHUNK_ROW_STEPS, CHUNK_STEPS = 100_000, 100
CHECKPOINT_ROW_STEPS, CHECKPOINT_STEPS = 60_000_000, 2_000


@dataclass(frozen=True)
class Job:
    world: World
    program: Program
    faults: Faults
    seed: int
    episodes: range
    dtype: torch.dtype
    engine: EngineSpec
    scale: float | None = 1.0  # what the shift is divided by; None for its spectral radius at each step
    hold: int = 0
    wait: int = 0
    blocks: int = 1
    batch: int | None = None  # the episodes that run side by side, if not what suits the blocks
    states: Selection = NOTHING
    fates: Selection = NOTHING  # by receiver

    @property
    def global_information(self) -> list[str]:
        spectral = ["the largest eigenvalue of the shift, at each step"] if self.scale is None else []
        return [*self.program.global_information, *spectral]

    @property
    def batch_size(self) -> int:
        return self.batch or min(len(self.episodes), max(1, BATCH_ROWS * min(self.blocks, 4) // self.world.nodes))

    def batches(self) -> Iterator[range]:
        size = self.batch_size
        return (self.episodes[first : first + size] for first in range(0, len(self.episodes), size))

    def plan(self) -> Iterator[tuple[range, range]]:
        """The episodes and steps of each chunk, in order."""
        return ((episodes, steps) for episodes in self.batches() for steps in self.spans())

    def saves_after(self, steps: range) -> bool:
        """Whether a chunk ends with a checkpoint. That depends on no clock, so a repeated run is the same run."""
        rows = self.batch_size * self.world.nodes
        every = self.engine.checkpoint or min(CHECKPOINT_STEPS, max(1, CHECKPOINT_ROW_STEPS // rows))
        due = steps.stop // every > steps.start // every
        return due and steps.stop < self.world.steps and self.engine.kind != "central"

    def spans(self) -> Iterator[range]:
        """The steps of each of a batch's chunks."""
        # Each chunk costs a round trip to the driver, so a large world takes several steps even so.
        logs_all = self.fates.nodes is None and len(self.fates.steps) == self.world.steps
        room = CHUNK_ROW_STEPS * (1 if logs_all or self.world.nodes < CHUNK_ROW_STEPS // 20 else 16)
        size = min(
            self.engine.checkpoint or CHUNK_STEPS, CHUNK_STEPS, max(1, room // (self.batch_size * self.world.nodes))
        )
        return (range(first, min(first + size, self.world.steps)) for first in range(0, self.world.steps, size))
