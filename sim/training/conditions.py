"""Link faults that differ from one episode of a batch to the next."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.job import Job
from sim.engines.selection import NOTHING
from sim.links.faults import Faults
from sim.links.linkset import LinkSet
from sim.links.model import LinkModel
from sim.links.post import Post
from sim.scenario.build import prepared
from sim.scenario.schema import Scenario
from sim.scenario.train import Ranged


class Conditions:
    """The episodes take turns at the stacks of `train.links`, and each draws its own values from their ranges."""

    def __init__(self, scenario: Scenario, job: Job, stacks: list[list[Ranged]] | None) -> None:
        self.scenario, self.job, self.stacks = scenario, job, stacks or []
        self.ready = [self._prepared([ranged.model for ranged in stack], k) for k, stack in enumerate(self.stacks)]

    def of(self, episodes: range) -> Job:
        """The job of these episodes."""
        faults = Mixed(episodes, [self._drawn(episode) for episode in episodes]) if self.stacks else self.job.faults
        return replace(self.job, episodes=episodes, faults=faults, states=NOTHING, fates=NOTHING)

    def _drawn(self, episode: int) -> list[LinkModel]:
        turn, random = episode % len(self.stacks), np.random.default_rng([self.job.seed, episode])
        return [
            self._prepared([ranged.draw(random)], turn)[0] if ranged.ranges else ready
            for ranged, ready in zip(self.stacks[turn], self.ready[turn], strict=True)
        ]

    def _prepared(self, models: list[LinkModel], turn: int) -> list[LinkModel]:
        return prepared(self.scenario, self.job, models, f"train.links.{turn}")


class Mixed(Faults):
    """A stack of models for each episode, in a block that holds every node."""

    def __init__(self, episodes: range, stacks: list[list[LinkModel]]) -> None:
        super().__init__([model for stack in stacks for model in stack])
        self.episodes, self.each = episodes, [Faults(stack) for stack in stacks]
        self.longest_delay = max(faults.longest_delay for faults in self.each)

    def decide(self, links: LinkSet, step: int, round: int, rounds_are_steps: bool) -> Post:
        post = Post(links, step, round)
        post.lost, post.unsent = np.zeros((2, len(links)), bool)
        post.delay = delay = np.zeros(len(links), np.int64)
        for faults, span, part in self._parts(links):
            own = faults.decide(part, step, round, rounds_are_steps)
            for whole, values in ((post.lost, own.lost), (post.unsent, own.unsent), (delay, own.delay)):
                if values is not None:
                    whole[span] = values
        post.losses.append((0, post.lost))
        return post

    def down(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray]:
        masks = np.array([faults.down(rows, step) for faults in self.each])
        down, idle = masks[rows.episode - self.episodes.start, :, np.arange(len(rows))].T
        return down, idle

    def distort(self, table: Fields, links: LinkSet, step: int, round: int) -> tuple[Fields, LinkSet]:
        parts = [faults.distort(table, part, step, round) for faults, _, part in self._parts(links)]
        return {name: torch.cat([own[name][part.sender] for own, part in parts]) for name in table}, links.unshared()

    def reweigh(self, entries: np.ndarray, links: LinkSet, step: int, round: int) -> np.ndarray:
        parts = self._parts(links)
        return np.concatenate([faults.reweigh(entries[span], part, step, round) for faults, span, part in parts])

    def reshape(self, matrix: sparse.csr_array, seed: int, episode: int, step: int) -> sparse.csr_array:
        return self.each[episode - self.episodes.start].reshape(matrix, seed, episode, step)

    def _parts(self, links: LinkSet) -> Iterator[tuple[Faults, slice, LinkSet]]:
        """Each episode's links. They keep the batch's rows, so their `starts` do not apply."""
        ends = links.starts[:: len(links.receivers) // len(self.each)].tolist()
        for faults, span in zip(self.each, map(slice, ends, ends[1:]), strict=True):
            part = LinkSet(links.receivers, links.senders, links.starts, links.receiver[span], links.sender[span])
            part.positions, part.diagonal = links.positions, links.diagonal
            yield faults, span, part
