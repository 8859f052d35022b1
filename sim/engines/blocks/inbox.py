"""A block's inbox: each row reduces over its own links."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from agents.kernel import kernel
from gnn.inbox import LinkFunction
from gnn.shifts import reciprocal
from sim.engines.inbox import Reductions
from sim.links.kernels import gather
from sim.links.model import DEGREE

KERNEL_ROWS = 300  # up to here a plain loop is done before torch has begun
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
        round, links = self._round, self._links
        kind, scale = round.job.program.shift.kind, round.job.scale
        unweighted = links.weight is None and round.nominal.loops is None and not round.job.faults.reweighs(round.step)
        if unweighted and scale and kind in ("adjacency", "mean"):
            if len(links.starts) <= KERNEL_ROWS and not torch.is_grad_enabled():
                table = self._table[field].numpy()
                return torch.from_numpy(_shifted(links.starts, links.sender, table, scale, kind == "mean"))
            sums = self._bag(field)
            return sums.mul_(torch.from_numpy(_shares(links.starts, scale, kind == "mean", ZEROS[sums.dtype])))
        entries, diagonal = self._entries
        return torch.addcmul(self._bag(field, entries), diagonal, round.own[field])

    def _bag(self, field: str, weights: Tensor | None = None) -> Tensor:
        """Each row's sum of the table's rows that it heard. An embedding bag is torch's fastest sparse product."""
        sender, starts = torch.from_numpy(self._links.sender), torch.from_numpy(self._links.starts)
        return torch.embedding_bag(self._table[field], sender, starts, False, 0, False, weights, True)[0]

    @cached_property
    def _entries(self) -> tuple[Tensor, Tensor]:
        """Each row's own line of the shift: an entry for each link heard, [links], and the diagonal, [rows, 1]."""
        round, links = self._round, self._links
        weight, rows, counts = links.weights(), len(links.receivers), links.starts[1:] - links.starts[:-1]
        heard = counts.astype(float) if links.weight is None else np.bincount(links.receiver, weight, rows)
        loops = np.zeros(rows) if round.nominal.loops is None else round.nominal.loops
        match round.job.program.shift.kind:
            case "adjacency":
                entries, diagonal = weight, loops
            case "mean":
                share = reciprocal(heard + loops)
                entries, diagonal = weight * gather(share, links.receiver), loops * share
            case "laplacian":
                entries, diagonal = -weight, heard
            case "normalized":
                own, theirs = (reciprocal(np.sqrt(t[DEGREE].double().numpy()[:, 0])) for t in (round.own, self._table))
                entries, diagonal = weight * gather(own, links.receiver) * gather(theirs, links.sender), loops * own**2
        entries, diagonal = self._finished(entries, diagonal)
        return torch.from_numpy(entries).to(round.job.dtype), torch.from_numpy(diagonal).to(round.job.dtype)[:, None]


@kernel
def _shares(starts: np.ndarray, scale: float, mean: bool, like: np.ndarray) -> np.ndarray:
    """[rows, 1], one over `scale`, and for a `mean` over the number heard."""
    shares = np.empty((len(starts) - 1, 1), like.dtype)
    for row in range(len(shares)):
        shares[row, 0] = 1 / (scale * max(1, (starts[row + 1] - starts[row]) * mean))
    return shares


@kernel
def _shifted(starts: np.ndarray, sender: np.ndarray, table: np.ndarray, scale: float, mean: bool) -> np.ndarray:
    shares, sums = _shares(starts, scale, mean, table), np.zeros((len(starts) - 1, table.shape[1]), table.dtype)
    for row in range(len(sums)):
        for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            for column in range(table.shape[1]):
                sums[row, column] += table[np.uint32(sender[link]), column]
        for column in range(table.shape[1]):
            sums[row, column] *= shares[row, 0]
    return sums
