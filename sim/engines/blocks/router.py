"""Carries a block's messages: within it, and to and from its peers."""

import numpy as np
import torch

from sim.draws import Rows
from sim.engines.blocks.fixed import FixedNeighbourhood
from sim.engines.blocks.inbox import BlockInbox
from sim.engines.blocks.mailbox import Mailbox
from sim.engines.blocks.moving import MovingNeighbourhood
from sim.engines.blocks.placement import Placement
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Snapshot
from sim.engines.everyone import Everyone
from sim.engines.job import Job
from sim.engines.medium import Medium, Round
from sim.links.kernels import compress
from sim.links.linkset import LinkSet
from sim.links.post import Post

FRESH = np.zeros(1, np.int32)


class Router(Medium):
    """A message crosses to another block only if a link leads there. Its fate is applied where it would be heard."""

    def __init__(self, job: Job, rows: Rows, placement: Placement) -> None:
        super().__init__(job, rows, Everyone(rows, job.world.nodes, placement.wire))
        self.wire = placement.wire
        self.neighbourhood = (MovingNeighbourhood if job.world.motion else FixedNeighbourhood)(job, rows, placement)
        self.mailbox = Mailbox(job.hold) if self.delayed and (job.hold or job.faults.longest_delay) else None

    def in_range(self, step: int, kinematics: np.ndarray | None) -> LinkSet:
        links, self.routes = self.neighbourhood.at(step, kinematics)
        return links

    def save(self) -> Snapshot:
        return {} if self.mailbox is None else {"mail": self.mailbox.save()}

    def restore(self, bookmark: Bookmark) -> None:
        super().restore(bookmark)
        if self.mailbox is not None:
            self.mailbox.restore(bookmark.snapshot.get("mail", {}), self.rows)

    def deliver(self, round: Round, post: Post, arrives: np.ndarray | None) -> BlockInbox:
        table, step = round.own, round.step
        if self.wire is not None and table:
            tables = self.routes.carry(self.wire, "messages", round.number, [own.numpy() for own in table.values()])
            unsent = 0 if post.unsent is None else np.count_nonzero(post.unsent & (post.links.sender >= len(self.rows)))
            self.wire.traffic["crossings"] += self.routes.inbound - int(unsent)
            table = dict(zip(table, map(torch.from_numpy, tables), strict=True))
        links = post.links if arrives is None else post.links.select(arrives)
        if self.job.faults.distortions:
            table, links = self.job.faults.distort(table, links, step, round.number)
        if self.mailbox is None:
            return BlockInbox(round, table, links, FRESH)
        delay = post.delay if arrives is None or isinstance(post.delay, int) else compress(post.delay, arrives)
        heard = self.mailbox.collect(table, links, step, delay)
        return BlockInbox(round, heard.table, heard.links, step - heard.sent)
