"""A PyG layer that runs its own code, as a layer of a `Network`."""

import torch
from torch import Tensor

from gnn.inbox import Fields, Heard, Inbox
from gnn.layers import Layer
from gnn.pyg.calls import Call, Inputs
from gnn.pyg.interception import Links, Site
from gnn.pyg.plan import Plan
from gnn.pyg.replay import Replay


class PygLayer(Layer):
    """Collects [X, R_0, ..., R_{hops−1}], where R_k are the reductions that the plan keeps in round k.

    The last `positions` columns of X are the node's position. They are added to the output if it `passes_on`.

    Under the `delayed` schedule all rounds run side by side, each on what the step before collected. The memory is
    that, without the last R_k, and then a column that is 1 once the node has taken a step.
    """

    kind = "pyg"

    def __init__(
        self, call: Call, plan: Plan, *, features: int, outputs: int, positions: int, passes_on: bool = False
    ) -> None:
        super().__init__(features + positions, outputs + (positions if passes_on else 0), len(plan.rounds))
        self.call = call
        self.plan = plan
        self.features = features
        self.passes_on = passes_on
        self.memory_width = self.inputs + sum(round.kept_width for round in plan.rounds[:-1]) + 1
        self.offer_width = max((round.sent_width for round in plan.rounds), default=0)
        self.register_buffer("zeros", torch.zeros(1, self.inputs), persistent=False)

    def message(self, collected: Tensor, hop: int) -> Tensor:
        """Gives what a node sends in a round: its rows of the tensors that the code then reads at the senders."""
        sends = self.plan.rounds[hop].sends
        if not sends:
            return collected.new_ones(len(collected), 1)
        replay = Replay(self.plan, Links.none(collected), self._earlier(collected, hop), {})
        return replay.values(self.call, *self._own(collected), sends)

    def reductions(self, collected: Tensor, hop: int, links: Links, messages: Tensor) -> Tensor:
        """Gives R_hop from the round's `messages` [links, width]."""
        round = self.plan.rounds[hop]
        replay = Replay(self.plan, links, self._earlier(collected, hop), _by_site(messages, round.sends))
        return replay.values(self.call, *self._own(collected), round.keeps)

    def combine(self, z: Tensor) -> Tensor:
        x, pos = self._own(z)
        links = Links.none(z)
        if self.call.takes_links:
            output = Replay(self.plan, links, self._earlier(z, self.hops), {}).output(self.call, x, pos)
        else:
            output = self.call(Inputs(x.clone(), pos.clone(), links.receiver, links.receiver, links.weight))
        output = output.to(z.dtype)
        return torch.cat([output, pos], 1) if self.passes_on else output

    def offer(self, work: Fields, hop: int) -> Tensor:
        return self.message(work["collected"], hop)

    def receive(self, work: Fields, inbox: Inbox, field: str, node: Tensor, hop: int) -> Tensor:
        loop = inbox.loop()[:, 0]

        def reduce(heard: Heard, row: Tensor) -> Fields:
            links = Links(row, heard.weight[:, 0], loop)
            return {field: self.reductions(work["collected"], hop, links, heard[field])}

        return inbox.reduce(reduce)[field]

    def send(self, memory: Tensor) -> Tensor:
        collected = self._collected(memory)
        return torch.cat([self.message(collected, hop) for hop in range(self.hops)], 1)

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        collected = self._collected(own)
        has_started = own[:, -1] > 0
        loop = inbox.loop()[:, 0]

        def reduce(heard: Heard, row: Tensor) -> Fields:
            used = has_started[row]  # before the first step, all nodes would seem to be in the same place
            links = Links(row[used], heard.weight[used, 0], loop)
            messages = heard[field][used].split([round.sent_width for round in self.plan.rounds], 1)
            return {
                field: torch.cat([self.reductions(collected, k, links, part) for k, part in enumerate(messages)], 1)
            }

        return inbox.reduce(reduce)[field]

    def step(self, x: Tensor, memory: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        z = torch.cat([x, heard], 1)
        return torch.cat([z[:, : self.memory_width - 1], z.new_ones(len(z), 1)], 1), self.combine(z)

    def _collected(self, memory: Tensor) -> Tensor:
        """Gives what the step before collected. Before the first, it is what a lone node makes of an input of zeros.

        Plain zeros would not do, since a degree that counts the node itself is never 0, and code divides by it.
        """
        collected, has_started = memory[:, :-1], memory[:, -1:] > 0
        if has_started.all():
            return collected
        alone = self.get_buffer("zeros")
        for hop, round in enumerate(self.plan.rounds[:-1]):
            nothing = alone.new_zeros(0, round.sent_width)
            alone = torch.cat([alone, self.reductions(alone, hop, Links.none(alone), nothing)], 1)
        return torch.where(has_started, collected, alone)

    def _own(self, collected: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the node's features and its position."""
        return collected[:, : self.features], collected[:, self.features : self.inputs]

    def _earlier(self, collected: Tensor, hop: int) -> dict[Site, Tensor]:
        """Gives the reductions of the rounds before this one."""
        widths = {site: width for round in self.plan.rounds[:hop] for site, width in round.keeps.items()}
        return _by_site(collected[:, self.inputs :], widths)


def _by_site(values: Tensor, widths: dict[Site, int]) -> dict[Site, Tensor]:
    """Cuts the first columns of `values` into those of each site."""
    sizes = list(widths.values())
    return dict(zip(widths, values[:, : sum(sizes)].split(sizes, 1), strict=True))
