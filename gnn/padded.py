"""An inbox with a fixed number of slots for each node, so that no shape depends on who was heard."""

import math
from collections.abc import Callable, KeysView
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gnn.entries import shift_entries
from gnn.inbox import Fields, Heard, LinkFunction, ScoreFunction
from gnn.shifts import ShiftKind


@dataclass(frozen=True)
class Slots:
    """Holds a message in each slot, or any finite numbers in one that is empty. It is the `Heard` of `gnn.inbox`.

    Each tensor has a row for every slot of the first node, then for every slot of the second, and so on.
    """

    fields: Fields
    age: Tensor
    weight: Tensor
    strength: Tensor
    sender: Tensor

    def __getitem__(self, field: str) -> Tensor:
        return self.fields[field]


@dataclass(frozen=True)
class LocalShift:
    """Holds what the nodes know of the shift beside their messages.

    loop     [rows], the weight of each row's self-loop in the graph
    degrees  each row's own [rows] and each slot's sender's [rows · slots], if the kind divides by those
    """

    kind: ShiftKind
    scale: float
    loop: Tensor
    degrees: tuple[Tensor, ...] = ()


class PaddedInbox:
    """Offers the reductions of `gnn.inbox.Inbox` over the slots at which `mask` [rows, slots] is true.

    `own` is the message that each row itself wrote.
    """

    def __init__(self, heard: Slots, mask: Tensor, own: Fields, shift: LocalShift) -> None:
        self._heard = heard
        self._mask = mask
        self._own = own
        self._shift = shift
        self._dtype = heard.age.dtype

    def shift(self, field: str) -> Tensor:
        shift = self._shift
        rows, slots = self._mask.shape
        weights = torch.where(self._mask, self._heard.weight.view(rows, slots), 0)
        loops = torch.where(shift.loop == 0, 1, shift.loop) if shift.kind == "renormalized" else shift.loop
        receiver = torch.arange(rows * slots, device=weights.device) // slots
        on_links, diagonal = shift_entries(
            shift.kind, weights.flatten(), receiver, heard=weights.sum(1), loops=loops, degrees=shift.degrees
        )
        from_others = self._by_row(on_links[:, None] * self._heard[field], 0).sum(1)
        return (from_others + diagonal[:, None] * self._own[field]) / shift.scale

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        return self._by_row(self._per_slot(function, own).to(self._dtype), 0).sum(1)

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        values = self._per_slot(function, own)
        largest = self._by_row(values.to(self._dtype), -math.inf).amax(1)
        return torch.where(self.count() > 0, largest, 0).to(values.dtype)

    def softmax(self, function: ScoreFunction, *own: Tensor, besides: tuple[Tensor, Tensor] | None = None) -> Tensor:
        scores, values = self._per_slot(function, own)
        scores = self._by_row(scores, -math.inf)
        values = self._by_row(values, 0)
        if besides is not None:
            scores = torch.cat([scores, besides[0]], 1)
            values = torch.cat([values, besides[1]], 1)
        largest = scores.detach().amax(1, keepdim=True)
        weights = (scores - torch.where(largest == -math.inf, 0, largest)).exp()
        totals = weights.sum(1)[..., None]
        sums = (weights[..., None] * values.unflatten(2, (scores.shape[2], -1))).sum(1)
        return (sums / torch.where(totals == 0, 1, totals)).flatten(1)

    def reduce(self, function: Callable[[Heard, Tensor], Fields]) -> Fields:
        raise ValueError("inbox.reduce has a row for each message, and so no fixed shape; use sum, max or softmax")

    def loop(self) -> Tensor:
        return self._shift.loop[:, None]

    def count(self) -> Tensor:
        return self._mask.to(self._dtype).sum(1, keepdim=True)

    def all_sum(self, values: Tensor) -> Tensor:
        raise ValueError("inbox.all_sum needs global information")

    def gather(self, values: Tensor) -> Tensor:
        raise ValueError("inbox.gather needs global information")

    @property
    def fields(self) -> KeysView[str]:
        return self._heard.fields.keys()

    def _per_slot(self, function: Callable[..., Any] | str, own: tuple[Tensor, ...]) -> Any:
        if isinstance(function, str):
            return self._heard[function]
        slots = self._mask.shape[1]
        repeated = (values[:, None].expand(-1, slots, *values.shape[1:]).flatten(0, 1) for values in own)
        return function(self._heard, *repeated)

    def _by_row(self, values: Tensor, empty: float) -> Tensor:
        """Turns [rows · slots, width] into [rows, slots, width], with `empty` in the slots that hold no message."""
        return torch.where(self._mask[..., None], values.unflatten(0, self._mask.shape), empty)
