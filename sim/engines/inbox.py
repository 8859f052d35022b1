"""The torch form of an inbox's reductions, which all engines share."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields, LinkFunction
from sim.engines.medium import Round
from sim.errors import RunError
from sim.links.linkset import LinkSet


class PerLink:
    """The `Heard` that a link function is given."""

    def __init__(self, table: Fields, links: LinkSet, age: np.ndarray, dtype: torch.dtype) -> None:
        self._table, self._links, self._age, self._dtype = table, links, age, dtype

    def __getitem__(self, field: str) -> Tensor:
        return self._table[field].index_select(0, torch.from_numpy(self._links.sender))

    @property
    def age(self) -> Tensor:
        return torch.from_numpy(self._age).to(self._dtype)[:, None].expand(len(self._links), 1)

    @property
    def weight(self) -> Tensor:
        return torch.from_numpy(self._links.weights()).to(self._dtype)[:, None]

    @property
    def sender(self) -> Tensor:
        return torch.from_numpy(self._links.senders.node[self._links.sender]).long()


class Reductions:
    """An inbox, less `shift`. Its rows heard the rows of `table` that `links` name.

    age  int32, [links], or [1] if all messages have the same
    """

    def __init__(self, round: Round, table: Fields, links: LinkSet, age: np.ndarray) -> None:
        self._round, self._table, self._links, self._age = round, table, links, age

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        values = self._per_link(function, own)
        return values.new_zeros(len(self._links.receivers), values.shape[1]).index_add_(0, self._receiver, values)

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        values = self._per_link(function, own)
        index, zeros = self._receiver[:, None].expand_as(values), values.new_zeros(1, values.shape[1])
        return zeros.repeat(len(self._links.receivers), 1).scatter_reduce(0, index, values, "amax", include_self=False)

    def count(self) -> Tensor:
        starts = self._links.starts
        return torch.from_numpy(starts[1:, None] - starts[:-1, None]).to(self._round.job.dtype)

    def all_sum(self, values: Tensor) -> Tensor:
        return self._globally(self._round.everyone.sum, values)

    def gather(self, values: Tensor) -> Tensor:
        return self._globally(self._round.everyone.gather, values)

    def _globally(self, operation: Callable[[Tensor, int], Tensor], values: Tensor) -> Tensor:
        program = self._round.job.program
        if not program.global_information:
            raise RunError(f"{type(program).__name__} asks for global information, and does not declare it")
        return operation(values, self._round.number)

    @cached_property
    def _receiver(self) -> Tensor:
        return torch.from_numpy(self._links.receiver).long()

    def _per_link(self, function: LinkFunction | str, own: tuple[Tensor, ...]) -> Tensor:
        heard = PerLink(self._table, self._links, self._age, self._round.job.dtype)
        if isinstance(function, str):
            return heard[function]
        return function(heard, *(values.index_select(0, self._receiver) for values in own))

    def _finished(self, entries: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A shift's entries on the links heard and on the diagonal, scaled and then reweighed by the link models."""
        round, links = self._round, self._links
        if isinstance(round.scale, np.ndarray):
            entries, diagonal = entries / round.scale.take(links.receiver), diagonal / round.scale
        elif round.scale != 1:
            entries, diagonal = entries / round.scale, diagonal / round.scale
        if not round.job.faults.reweighs(round.step):
            return entries, diagonal
        reweigh, loops = round.job.faults.reweigh, LinkSet.of_loops(links.receivers)
        return reweigh(entries, links, round.step, round.number), reweigh(diagonal, loops, round.step, round.number)
