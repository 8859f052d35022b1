"""Edge features that are made at the receiver, from each message and the receiver's own readings."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gnn.inbox import Fields, Heard, Inbox, LinkFunction, ScoreFunction

EDGE = "edge"
LINK_FEATURES = 2


def link_features(heard: Heard) -> Tensor:
    """Gives the edge features that any link has: its weight, and age / (1 + age)."""
    return torch.cat([heard.weight, heard.age / (1 + heard.age)], 1)


class WithEdges:
    """An inbox in which link functions find one more field, `heard[EDGE]`. It is `features(heard, *own)`.

    Such features, as a neighbour's relative position, differ for each receiver. So they cannot be part of a message.
    """

    def __init__(self, inbox: Inbox, features: LinkFunction, *own: Tensor) -> None:
        self._inbox = inbox
        self._features = features
        self._own = own
        self.shift = inbox.shift
        self.count = inbox.count
        self.loop = inbox.loop
        self.all_sum = inbox.all_sum
        self.gather = inbox.gather

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        if isinstance(function, str):
            return self._inbox.sum(function)
        return self._inbox.sum(self._seeing_edges(function), *self._own, *own)

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        if isinstance(function, str):
            return self._inbox.max(function)
        return self._inbox.max(self._seeing_edges(function), *self._own, *own)

    def softmax(self, function: ScoreFunction, *own: Tensor, besides: tuple[Tensor, Tensor] | None = None) -> Tensor:
        return self._inbox.softmax(self._seeing_edges(function), *self._own, *own, besides=besides)

    def reduce(self, function: Callable[[Heard, Tensor], Fields]) -> Fields:
        def with_edges(heard: Heard, row: Tensor) -> Fields:
            own = tuple(values.index_select(0, row) for values in self._own)
            return function(_HeardWithEdges(heard, self._features, own), row)

        return self._inbox.reduce(with_edges)

    def _seeing_edges(self, function: Callable[..., Any]) -> Callable[..., Any]:
        count = len(self._own)

        def with_edges(heard: Heard, *rows: Tensor) -> Any:
            return function(_HeardWithEdges(heard, self._features, rows[:count]), *rows[count:])

        return with_edges


class _HeardWithEdges:
    """Shows the messages as `Heard` does, and works out the field EDGE when it is asked for."""

    def __init__(self, heard: Heard, features: LinkFunction, own: tuple[Tensor, ...]) -> None:
        self._heard = heard
        self._features = features
        self._own = own

    def __getitem__(self, field: str) -> Tensor:
        return self._features(self._heard, *self._own) if field == EDGE else self._heard[field]

    def __getattr__(self, name: str) -> Tensor:
        return getattr(self._heard, name)
