"""A block's inbox: each row reduces over its own links."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import LinkFunction
from sim.engines.blocks import products
from sim.engines.inbox import Reductions
from sim.links.model import DEGREE

KERNEL_ROWS = 300  # up to here a plain loop is done before torch has begun
NONE = np.zeros(0)
ZEROS = {dtype: torch.zeros(1, dtype=dtype).numpy() for dtype in (torch.float32, torch.float64)}


class BlockInbox(Reductions):
    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        if isinstance(function, str):
            return self._bag(function)
        compiled = getattr(function, "kernel", None)
        if compiled is None or torch.is_grad_enabled():
            return super().sum(function, *own)
        return compiled(self._links.starts, self._links.sender, self._age, self._table, *own)

    def shift(self, field: str) -> Tensor:
        round, links, table = self._round, self._links, self._table[field]
        job, starts, sender = round.job, links.starts, links.sender
        kind, few = job.program.shift.kind, len(starts) <= KERNEL_ROWS and not torch.is_grad_enabled()
        unweighted = links.weight is None and round.nominal.loops is None and not job.faults.reweighs(round.step)
        if unweighted and job.scale and kind in ("adjacency", "mean"):
            if few:
                return torch.from_numpy(products.plain_sums(starts, sender, table.numpy(), job.scale, kind == "mean"))
            shares = products.shares(starts, job.scale, kind == "mean", ZEROS[table.dtype])
            return self._bag(field).mul_(torch.from_numpy(shares))
        own = round.own[field]
        if few:
            return torch.from_numpy(products.weighted_sums(starts, sender, table.numpy(), *self._lines, own.numpy()))
        entries, diagonal = (torch.from_numpy(values).to(job.dtype) for values in self._lines)
        return torch.addcmul(self._bag(field, entries), diagonal[:, None], own)

    def _bag(self, field: str, weights: Tensor | None = None) -> Tensor:
        """Each row's sum of the table's rows that it heard. An embedding bag is torch's fastest sparse product."""
        sender, starts = torch.from_numpy(self._links.sender), torch.from_numpy(self._links.starts)
        return torch.embedding_bag(self._table[field], sender, starts, False, 0, False, weights, True)[0]

    @cached_property
    def _lines(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's own line of the shift: an entry for each link heard, [links], and the diagonal, [rows]."""
        round, links, degrees = self._round, self._links, [NONE, NONE]
        kind, loops = products.KINDS[round.job.program.shift.kind], round.nominal.loops
        if kind == products.NORMALIZED:
            degrees = [fields[DEGREE].double().numpy()[:, 0] for fields in (round.own, self._table)]
        weights = NONE if links.weight is None else links.weight, NONE if loops is None else loops
        return self._finished(*products.lines(kind, links.starts, links.sender, *weights, *degrees))
