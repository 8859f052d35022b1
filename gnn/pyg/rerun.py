"""Runs a layer's code from its start, with the reductions of earlier rounds put in from the node's memory.

Each round has other links, since messages are lost, and a node program must be pure. So the code is not paused between
rounds. It is run again, and stopped as soon as it has made what is wanted.
"""

from collections.abc import Collection
from contextlib import suppress

import torch
from torch import Tensor

from gnn.pyg.calls import Call
from gnn.pyg.errors import PygError
from gnn.pyg.indexing import Indexing
from gnn.pyg.interception import Interception, Links, Site, flattened, unflattened, with_spare_rows
from gnn.pyg.plan import Plan


class _Finished(BaseException):
    """Leaves a layer's code early. It is no Exception, so that the code cannot catch it by accident."""


class Rerun(Interception):
    """Runs a layer's code once more, on what a node knows by some round.

    `earlier` has the known reductions [rows, width], and `heard` the gathers [links, width].
    Whatever depends on a gather that is not `heard` is computed from the receiver's own row, and never used.
    """

    def __init__(self, plan: Plan, links: Links, earlier: dict[Site, Tensor], heard: dict[Site, Tensor]) -> None:
        super().__init__(links)
        self.plan = plan
        self.earlier = earlier
        self.heard = heard
        self.wanted: Collection[Site] = ()
        self.found: dict[Site, Tensor] = {}

    def output(self, call: Call, x: Tensor, pos: Tensor) -> Tensor:
        return flattened(self.run(call, self.inputs(x, pos, self.plan.flipped)), 0)

    def values(self, call: Call, x: Tensor, pos: Tensor, wanted: dict[Site, int]) -> Tensor:
        """Gives, side by side, what these gathers read or these reductions give, which have these widths."""
        self.wanted = wanted
        with suppress(_Finished):
            self.output(call, x, pos)
        shapes = {site: values.shape for site, values in self.found.items()}
        if shapes != {site: (len(x), width) for site, width in wanted.items()}:
            raise PygError(
                f"{call.label} gathers and scatters otherwise than on the test graph, from which it was planned"
            )
        return torch.cat([self.found[site].to(x.dtype) for site in wanted], 1)

    def gather(self, site: Site, indexing: Indexing) -> Tensor:
        if site not in self.plan.by_sender:
            return indexing.unchanged()
        self._record(site, indexing.table, indexing.dim)
        heard = self.heard.get(self.plan.repeats[site])
        return self.at_receivers(indexing) if heard is None else self.with_heard(indexing, heard)

    def scatter(self, site: Site, indexing: Indexing) -> Tensor:
        if site in self.earlier:
            known = self._known(site, indexing.table, indexing.dim)
            return indexing.table.copy_(known) if indexing.in_place else known
        result = self.at_receivers(indexing) if site in self.plan.by_sender else indexing.unchanged()
        self._record(site, result, indexing.dim)
        return result

    def aggregated(self, site: Site, result: Tensor, dim: int) -> Tensor:
        if site in self.earlier:
            return self._known(site, result, dim)
        self._record(site, result, dim)
        return result

    def _known(self, site: Site, like: Tensor, dim: int) -> Tensor:
        return unflattened(with_spare_rows(self.earlier[site]), like, dim).contiguous()

    def _record(self, site: Site, values: Tensor, dim: int) -> None:
        if site in self.wanted:
            self.found[site] = flattened(values, dim).clone()  # the code may go on to change it in place
            if len(self.found) == len(self.wanted):
                raise _Finished
