"""A block's inbox: each row reduces over its own links."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import LinkFunction
from gnn.shifts import reciprocal
from sim.engines.inbox import Reductions
from sim.links.model import DEGREE

BAG_MODES = {"adjacency": 0, "mean": 1}  # torch's embedding bag can sum or average without weights


class BlockInbox(Reductions):
    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        if isinstance(function, str):
            return self._bag(function)
        kernel = getattr(function, "kernel", None)
        if kernel is None or torch.is_grad_enabled():
            return super().sum(function, *own)
        return kernel(self._links.starts, self._links.sender, self._age, self._table, *own)

    def shift(self, field: str) -> Tensor:
        round = self._round
        mode = BAG_MODES.get(round.job.program.shift.kind)
        unweighted = self._links.weight is None and round.nominal.loops is None
        if mode is not None and unweighted and round.job.scale and not round.job.faults.reweighs(round.step):
            shifted = self._bag(field, mode)
            return shifted if round.scale == 1 else shifted / round.job.scale
        entries, diagonal = self._entries
        return torch.addcmul(self._bag(field, weights=entries), diagonal, round.own[field])

    def _bag(self, field: str, mode: int = 0, weights: Tensor | None = None) -> Tensor:
        sender, starts = torch.from_numpy(self._links.sender), torch.from_numpy(self._links.starts)
        return torch.embedding_bag(self._table[field], sender, starts, False, mode, False, weights, True)[0]

    @cached_property
    def _entries(self) -> tuple[Tensor, Tensor]:
        """Each row's own line of the shift: an entry for each link heard, [links], and the diagonal, [rows, 1]."""
        round, links = self._round, self._links
        weight, rows = links.weights(), len(links.receivers)
        loops = np.zeros(rows) if round.nominal.loops is None else round.nominal.loops
        match round.job.program.shift.kind:
            case "adjacency":
                entries, diagonal = weight, loops
            case "mean":
                share = reciprocal(np.bincount(links.receiver, weight, rows) + loops)
                entries, diagonal = weight * share.take(links.receiver), loops * share
            case "laplacian":
                entries, diagonal = -weight, np.bincount(links.receiver, weight, rows)
            case "normalized":
                own, theirs = (reciprocal(np.sqrt(t[DEGREE].double().numpy()[:, 0])) for t in (round.own, self._table))
                entries, diagonal = weight * own.take(links.receiver) * theirs.take(links.sender), loops * own**2
        entries, diagonal = self._finished(entries, diagonal)
        return torch.from_numpy(entries).to(round.job.dtype), torch.from_numpy(diagonal).to(round.job.dtype)[:, None]
