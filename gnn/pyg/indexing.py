"""Brings torch's many ways to gather and to scatter by an index into one form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Indexing:
    """Describes a call that reads or writes `table` along `dim`, at the places in `index`.

    redo      makes the same call, with another table and index
    values    what a scatter writes, among its other arguments
    in_place  whether the call changes the table
    """

    table: Tensor
    dim: int
    index: Tensor
    redo: Callable[[Tensor, Tensor], Tensor]
    values: Any = ()
    in_place: bool = False

    def unchanged(self) -> Tensor:
        return self.redo(self.table, self.index)


def _along_dim(function: Any, /, input: Tensor, dim: int, index: Tensor, *rest: Any, **named: Any) -> Indexing:
    """Reads a call such as `index_select` or `scatter_add_`, whose first arguments have the names that torch gives."""

    def redo(table: Tensor, index: Tensor) -> Tensor:
        return function(table, dim, index, *rest, **named)

    return Indexing(input, dim, index, redo, values=(rest, named), in_place=function.__name__.endswith("_"))


def _subscript(function: Any, /, table: Tensor, key: Any) -> Indexing | None:
    """Reads `table[key]`. Gives None unless a part of the key is a tensor of indices."""
    parts = key if isinstance(key, tuple) else (key,)
    places = [k for k, part in enumerate(parts) if isinstance(part, Tensor) and part.dtype == torch.int64]
    if not places:
        return None
    before = parts[: places[0]]
    after = parts[places[0] + 1 :]
    if any(part is Ellipsis for part in before):
        dim = -1 - sum(part is not None for part in after)
    else:
        dim = sum(part is not None for part in before)
    return Indexing(table, dim, parts[places[0]], lambda table, index: table[(*before, index, *after)])


def _index_put(function: Any, /, input: Tensor, indices: tuple, *rest: Any, **named: Any) -> Indexing | None:
    if len(indices) != 1:
        return None

    def redo(table: Tensor, index: Tensor) -> Tensor:
        return function(table, (index,), *rest, **named)

    return Indexing(input, 0, indices[0], redo, values=(rest, named), in_place=function.__name__.endswith("_"))


def _bincount(function: Any, /, input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Indexing | None:
    """Reads a `bincount` as the scatter into zeros that it is."""
    if not len(input):
        return None
    values = torch.ones_like(input) if weights is None else weights
    zeros = values.new_zeros(max(minlength, int(input.max()) + 1))
    return Indexing(zeros, 0, input, lambda table, index: table.index_add(0, index, values), values=values)


def _spellings(*names: str) -> list[Any]:
    """Lists the operations as functions of torch, as methods of a tensor, and as methods that work in place."""
    found = [(getattr(torch, name), getattr(Tensor, name), getattr(Tensor, f"{name}_", None)) for name in names]
    return [function for functions in found for function in functions if function is not None]


Reader = Callable[..., Indexing | None]

GATHERS: dict[Any, Reader] = dict.fromkeys(_spellings("index_select", "gather"), _along_dim)
GATHERS[Tensor.__getitem__] = _subscript
SCATTERS: dict[Any, Reader] = {
    **dict.fromkeys(_spellings("scatter", "scatter_add", "scatter_reduce", "index_add", "index_reduce"), _along_dim),
    **dict.fromkeys(_spellings("index_put"), _index_put),
    **dict.fromkeys(_spellings("bincount"), _bincount),
}
