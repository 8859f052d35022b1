"""Runs a layer's own code on some rows and the links into them, and steps in wherever that code crosses a link.

Message passing crosses links in two ways. A gather, such as `x[edge_index[0]]`, turns a row for each node into a row
for each link. A reduction, which is a scatter or a layer's `aggregate`, does the opposite. A node can do all of that
alone, except for a gather at the senders, whose values must come in a message.

So the code is given the rows' own tensors only, and an `edge_index` in which each sender is a number far below zero.
Such a number is no row of any tensor: if it is used in a way that is not caught here, torch raises an error.
"""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from gnn.pyg.calls import Call, Inputs
from gnn.pyg.indexing import GATHERS, SCATTERS, Indexing

FAR = 2**40
# Two spare rows that hear each other come first and last. So there is always a link, and code that takes the number of
# nodes from the largest entry of `edge_index` finds all the rows.
SPARE = 2
# Blocks on several threads share a layer, and many layers keep tensors on `self` between `forward` and `message`.
ONE_AT_A_TIME = threading.RLock()


class Site(NamedTuple):
    """Names a place in a run of a layer's code: its `gather`, `scatter` or `aggregate` with this number."""

    kind: str
    number: int


@dataclass(frozen=True)
class Links:
    """Holds the `receiver`, `weight` and `edges` of each message heard, and the weight of each row's self-`loop`."""

    receiver: Tensor
    weight: Tensor
    edges: Tensor
    loop: Tensor

    @classmethod
    def none(cls, x: Tensor, edges: int) -> "Links":
        """Makes the empty set of links into the rows of `x`, with edge features of this width."""
        return cls(x.new_zeros(0, dtype=torch.int64), x.new_zeros(0), x.new_zeros(0, edges), x.new_zeros(len(x)))


class Interception(TorchFunctionMode):
    """Runs a layer's code once, and steps in at each gather, scatter and `aggregate`. Subclasses say how."""

    def __init__(self, links: Links) -> None:
        super().__init__()
        self.links = links
        self.rows = len(links.loop) + SPARE
        self.receiver = links.receiver + 1  # among the rows that the code sees
        self.counts: Counter[str] = Counter()

    def gather(self, site: Site, indexing: Indexing) -> Tensor:
        """Gives what stands for the result of a call that reads a tensor by an index."""
        raise NotImplementedError

    def scatter(self, site: Site, indexing: Indexing) -> Tensor:
        """Gives what stands for the result of a call that writes into a tensor by an index."""
        raise NotImplementedError

    def aggregated(self, site: Site, result: Tensor, dim: int) -> Tensor:
        """Gives what stands for the result of a layer's `aggregate`, which has the nodes along `dim`."""
        raise NotImplementedError

    def other(self, function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> Any:
        """Makes any other call of torch."""
        return function(*args, **kwargs)

    def inputs(self, x: Tensor, pos: Tensor, flipped: bool) -> Inputs:
        """Adds the spare rows and the self-loops. `flipped` is for code that takes the ends the other way round."""
        links = self.links
        looped = links.loop.nonzero()[:, 0]
        first = looped.new_zeros(1)
        last = first + self.rows - 1
        remote = torch.arange(len(self.receiver), device=x.device) + (self.rows - FAR)
        sender = torch.cat([last, remote, looped + 1, first])
        receiver = torch.cat([first, self.receiver, looped + 1, last])
        weight = torch.cat([x.new_ones(1), links.weight, links.loop[looped], x.new_ones(1)])
        edges = with_spare_rows(torch.cat([links.edges, links.edges.new_zeros(len(looped), links.edges.shape[1])]))
        if len(looped):  # some of PyG's aggregations need the links in order of receiver
            receiver, order = receiver.sort(stable=True)
            sender = sender[order]
            weight = weight[order]
            edges = edges[order]
        if flipped:
            sender, receiver = receiver, sender
        return Inputs(
            x=with_spare_rows(x), pos=with_spare_rows(pos), sender=sender, receiver=receiver, weight=weight, edges=edges
        )

    def run(self, call: Call, inputs: Inputs) -> Any:
        with ONE_AT_A_TIME, ExitStack() as hooks:
            for convolution in call.convolutions():
                hooks.enter_context(convolution.register_aggregate_forward_hook(self._after_aggregate))
            with self:
                return call(inputs)

    def with_heard(self, indexing: Indexing, heard: Tensor) -> Tensor:
        """Does a gather at the senders, whose values are `heard` [links, width]."""
        table = indexing.table
        extended = torch.cat([table, unflattened(heard, table, indexing.dim)], indexing.dim)
        return indexing.redo(extended, indexing.index % FAR)

    def at_receivers(self, indexing: Indexing) -> Tensor:
        """Does a gather or a scatter with each link's receiver in the place of its sender."""
        ends = torch.cat([torch.arange(self.rows, device=self.receiver.device), self.receiver])
        return indexing.redo(indexing.table, ends[indexing.index % FAR])

    def __torch_function__(self, function: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in GATHERS and (indexing := GATHERS[function](function, *args, **kwargs)):
            return self.gather(self._next("gather"), indexing)
        if function in SCATTERS and (indexing := SCATTERS[function](function, *args, **kwargs)):
            return self.scatter(self._next("scatter"), indexing)
        return self.other(function, args, kwargs)

    def _after_aggregate(self, convolution: Any, arguments: Any, result: Any) -> Any:
        if isinstance(result, tuple | list):
            return type(result)([self._after_aggregate(convolution, arguments, part) for part in result])
        if not isinstance(result, Tensor):
            return result
        return self.aggregated(self._next("aggregate"), result, convolution.node_dim if result.ndim > 1 else 0)

    def _next(self, kind: str) -> Site:
        self.counts[kind] += 1
        return Site(kind, self.counts[kind])


def names_senders(index: Tensor) -> bool:
    """Says whether a tensor holds the numbers that stand for senders."""
    return index.dtype == torch.int64 and index.numel() > 0 and bool(index.min() < -FAR // 2)


def with_spare_rows(values: Tensor) -> Tensor:
    """Adds the spare rows. Their values are positive and unequal, so that few formulas make a NaN of them."""
    spare = torch.linspace(0.5, 1, SPARE * values.shape[1], dtype=values.dtype, device=values.device)
    first, last = spare.view(SPARE, 1, values.shape[1])
    return torch.cat([first, values, last])


def flattened(values: Tensor, dim: int) -> Tensor:
    """Turns a tensor that has the nodes along `dim` into [rows, width], without the spare rows."""
    by_row = values.movedim(dim, 0)
    return by_row.reshape(len(by_row), -1)[1:-1]


def unflattened(values: Tensor, like: Tensor, dim: int) -> Tensor:
    """Gives [rows, width] the type of `like`, and its shape but for the length of `dim`."""
    if not like.is_floating_point():
        values = values.round()
    return values.to(like.dtype).reshape(len(values), *like.movedim(dim, 0).shape[1:]).movedim(0, dim)
