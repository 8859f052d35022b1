"""Link faults that differ from one episode of a batch to the next."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.job import Job
from sim.errors import is_user_code
from sim.links.faults import Faults, Outages
from sim.links.model import LinkModel
from sim.links.post import Post
from sim.linkset import LinkSet
from sim.scenario.build import prepared
from sim.scenario.schema import Scenario
from sim.scenario.train import Ranged


class Conditions:
    """Gives each episode its link faults. Episodes take turns at the stacks of `train.links`, and draw their ranges."""

    def __init__(self, scenario: Scenario, job: Job, stacks: list[list[Ranged]] | None) -> None:
        self.scenario = scenario
        self.job = job
        self.stacks = stacks or []
        self.ready = [self._prepared([ranged.model for ranged in stack], k) for k, stack in enumerate(self.stacks)]

    @property
    def has_own_code(self) -> bool:
        return any(is_user_code(model) for stack in self.ready for model in stack)

    def of(self, episodes: range) -> Job:
        """Gives the job of these episodes, whose program the trainer has moved to the device."""
        job = replace(self.job, episodes=episodes, device=self.job.runs_on)
        if not self.stacks:
            return job
        stacks = [self._drawn(episode) for episode in episodes]
        return replace(job, faults=FaultsByEpisode(episodes, stacks), compiled=False)

    def _drawn(self, episode: int) -> list[LinkModel]:
        turn = episode % len(self.stacks)
        random = np.random.default_rng([self.job.seed, episode])
        return [
            self._prepared([ranged.draw(random)], turn)[0] if ranged.ranges else ready
            for ranged, ready in zip(self.stacks[turn], self.ready[turn], strict=True)
        ]

    def _prepared(self, models: list[LinkModel], turn: int) -> list[LinkModel]:
        return prepared(self.scenario, self.job, models, f"train.links.{turn}")


class FaultsByEpisode(Faults):
    """Applies another stack of link models to each episode, in a block that holds every node."""

    def __init__(self, episodes: range, stacks: list[list[LinkModel]]) -> None:
        super().__init__([model for stack in stacks for model in stack])
        self.episodes = episodes
        self.each = [Faults(stack) for stack in stacks]

    def decide(
        self, links: LinkSet, message: Fields, silent: Tensor | None, *, step: int, round: int, rounds_are_steps: bool
    ) -> Post:
        post = Post(links, step, round)
        lost = np.zeros(len(links), bool)
        delay = np.zeros(len(links), np.int32)
        if self.gives_strength:
            post.strength = links.sender.new_zeros(len(links), dtype=torch.float64)
        for faults, span, part in self._parts(links):
            if not faults.models:
                continue
            own = faults.decide(part, message, silent, step=step, round=round, rounds_are_steps=rounds_are_steps)
            if own.lost is not None:
                lost[span] = own.lost.numpy()
            delay[span] = own.delay if isinstance(own.delay, int) else own.delay.numpy()
            if post.strength is not None and own.strength is not None:
                post.strength[span] = own.strength
        post.lose(lost)
        if delay.any():
            post.postpone(delay)
        return post

    def down(self, rows: Rows, step: int) -> Outages:
        each = [faults.down(rows, step) for faults in self.each]
        own = torch.from_numpy(rows.episode - self.episodes.start)[None]
        down = torch.stack([outages.down for outages in each]).gather(0, own)[0]
        crashed = torch.stack([outages.crashed for outages in each]).gather(0, own)[0]
        return Outages(step, down, crashed, [])

    def distort(self, table: Fields, links: LinkSet, step: int, round: int) -> tuple[Fields, LinkSet]:
        parts = [faults.distort(table, part, step, round) for faults, _, part in self._parts(links)]
        arriving = {name: torch.cat([own[name][part.sender] for own, part in parts]) for name in table}
        return arriving, links.with_own_rows()

    def reweigh(self, entries: Tensor, links: LinkSet, step: int, round: int) -> Tensor:
        return torch.cat(
            [faults.reweigh(entries[span], part, step, round) for faults, span, part in self._parts(links)]
        )

    def reshape(self, matrix: sparse.csr_array, seed: int, episode: int, step: int) -> sparse.csr_array:
        return self.each[episode - self.episodes.start].reshape(matrix, seed, episode, step)

    def _parts(self, links: LinkSet) -> Iterator[tuple[Faults, slice, LinkSet]]:
        """Gives each episode's stack, its span of the links, and those links, whose `starts` are still the batch's."""
        starts, receiver, sender = links.on_host()
        ends = starts[:: len(links.receivers) // len(self.each)].tolist()
        points = None if links.points is None else links.points.cpu()
        for faults, span in zip(self.each, map(slice, ends, ends[1:]), strict=True):
            part = LinkSet(links.receivers, links.senders, (starts, receiver[span], sender[span]))
            part.points = points
            part.dimensions = links.dimensions
            part.diagonal = links.diagonal
            yield faults, span, part
