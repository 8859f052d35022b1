"""A PyG layer that runs its own code, as a layer of a `Network`."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from gnn.edges import EDGE, WithEdges, link_features
from gnn.inbox import Fields, Heard, Inbox
from gnn.layers import Layer
from gnn.pyg.calls import Call, Inputs, Widths
from gnn.pyg.interception import Links, Site
from gnn.pyg.plan import Plan
from gnn.pyg.rerun import Rerun


class PygLayer(Layer):
    """Collects [X, R_0, ..., R_{hops−1}], where R_k are the reductions that the plan keeps in round k.

    X ends with the node's position, if the model takes one. That is added to the output if it `passes_on`.

    Under the `delayed` schedule all rounds run side by side, each on what the step before collected. The memory is
    that, without the last R_k, and then a column that is 1 once the node has taken a step.
    """

    kind = "pyg"

    def __init__(self, call: Call, plan: Plan, widths: Widths, outputs: int, passes_on: bool = False) -> None:
        passed_on = widths.positions if passes_on else 0
        super().__init__(widths.features + widths.positions, outputs + passed_on, len(plan.rounds))
        self.call = call
        self.plan = plan
        self.features = widths.features
        self.edge_features = widths.edges if call.takes_edges else 0
        self.passes_on = passed_on > 0
        self.memory_width = self.inputs + sum(round.kept_width for round in plan.rounds[:-1]) + 1
        self.offer_width = max((round.sent_width for round in plan.rounds), default=0)
        self.register_buffer("zeros", torch.zeros(1, self.inputs), persistent=False)

    def message(self, collected: Tensor, hop: int) -> Tensor:
        """Gives what a node sends in a round: its rows of the tensors that the code then reads at the senders."""
        sends = self.plan.rounds[hop].sends
        if not sends:
            return collected.new_ones(len(collected), 1)
        rerun = Rerun(self.plan, Links.none(collected, self.edge_features), self._earlier(collected, hop), {})
        return rerun.values(self.call, *self._own(collected), sends)

    def reductions(self, collected: Tensor, hop: int, links: Links, messages: Tensor) -> Tensor:
        """Gives R_hop from the round's `messages` [links, width]."""
        round = self.plan.rounds[hop]
        rerun = Rerun(self.plan, links, self._earlier(collected, hop), _by_site(messages, round.sends))
        return rerun.values(self.call, *self._own(collected), round.keeps)

    def combine(self, z: Tensor) -> Tensor:
        x, pos = self._own(z)
        links = Links.none(z, self.edge_features)
        if self.call.takes_links:
            output = Rerun(self.plan, links, self._earlier(z, self.hops), {}).output(self.call, x, pos)
        else:
            nobody = links.receiver
            alone = Inputs(
                x.clone(), pos.clone(), sender=nobody, receiver=nobody, weight=links.weight, edges=links.edges
            )
            output = self.call(alone)
        output = output.to(z.dtype)
        return torch.cat([output, pos], 1) if self.passes_on else output

    def offer(self, work: Fields, hop: int) -> Tensor:
        return self.message(work["collected"], hop)

    def receive(self, work: Fields, inbox: Inbox, field: str, node: Tensor, hop: int) -> Tensor:
        return self._reduce(inbox, field, partial(self.reductions, work["collected"], hop))

    def send(self, memory: Tensor) -> Tensor:
        collected = self._collected(memory)
        return torch.cat([self.message(collected, hop) for hop in range(self.hops)], 1)

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        collected = self._collected(own)
        has_started = own[:, -1] > 0

        def all_rounds(links: Links, messages: Tensor) -> Tensor:
            used = has_started[links.receiver]  # before the first step, all nodes would seem to be in the same place
            links = Links(links.receiver[used], links.weight[used], links.edges[used], links.loop)
            parts = messages[used].split([round.sent_width for round in self.plan.rounds], 1)
            return torch.cat([self.reductions(collected, hop, links, part) for hop, part in enumerate(parts)], 1)

        return self._reduce(inbox, field, all_rounds)

    def step(self, x: Tensor, memory: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        z = torch.cat([x, heard], 1)
        return torch.cat([z[:, : self.memory_width - 1], z.new_ones(len(z), 1)], 1), self.combine(z)

    def _reduce(self, inbox: Inbox, field: str, function: Callable[[Links, Tensor], Tensor]) -> Tensor:
        """Runs `function(links, messages)` as a reduction of the inbox."""
        loop = inbox.loop()[:, 0]

        def reduction(heard: Heard, row: Tensor) -> Fields:
            edges = heard[EDGE] if self.edge_features else loop.new_zeros(len(row), 0)
            return {field: function(Links(row, heard.weight[:, 0], edges, loop), heard[field])}

        with_edges = inbox if isinstance(inbox, WithEdges) else WithEdges(inbox, link_features)
        return with_edges.reduce(reduction)[field]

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
            alone = torch.cat([alone, self.reductions(alone, hop, Links.none(alone, self.edge_features), nothing)], 1)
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
