"""Runs a layer once on a small graph, and notes which gathers and reductions each tensor was computed from."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from gnn.pyg.calls import Call
from gnn.pyg.errors import PygError
from gnn.pyg.indexing import Indexing
from gnn.pyg.interception import Interception, Links, Site, flattened, names_senders
from gnn.pyg.plan import Plan, Step, schedule

LINKS = Site("links", 0)  # the source of `edge_index` itself
# These take only a shape or a type from their tensor.
SHAPE_ONLY = {f"new_{name}" for name in ("zeros", "ones", "full", "empty", "tensor")}
SHAPE_ONLY |= {f"{name}_like" for name in ("zeros", "ones", "full", "empty", "rand", "randn")}


class Tracer(Interception):
    """Follows what depends on what, by each tensor's storage, so that views and writes in place are seen too.

    `sender` [links] is the true sender of each link. `steps` has the gathers at the senders, and the reductions.
    """

    def __init__(self, links: Links, sender: Tensor) -> None:
        super().__init__(links)
        self.sender = sender
        self.steps: dict[Site, Step] = {}
        self.by_sender: set[Site] = set()
        self.first_reads: dict[tuple[int, int, int], Site] = {}
        self.repeats: dict[Site, Site] = {}
        self.known: dict[int, frozenset[Site]] = {}
        self.alive: list[Tensor] = []  # so that no address is used twice

    def plan(self, call: Call, x: Tensor, pos: Tensor, flipped: bool) -> Plan:
        inputs = self.inputs(x, pos, flipped)
        self._note([inputs.sender, inputs.receiver], frozenset([LINKS]))
        output = self.run(call, inputs)
        return Plan(schedule(self.steps, self._sources(output)), frozenset(self.by_sender), self.repeats, flipped)

    def gather(self, site: Site, indexing: Indexing) -> Tensor:
        table = indexing.table
        if not names_senders(indexing.index):
            return self._note(indexing.unchanged(), self._sources([table, indexing.index]))
        if table.size(indexing.dim) != self.rows:
            raise PygError("it looks its senders up in a tensor that does not have a row for each node")
        self.by_sender.add(site)
        self.alive.append(table)
        values = flattened(table, indexing.dim)
        first = self.first_reads.setdefault((id(table), table._version, indexing.dim % table.ndim), site)
        self.repeats[site] = first
        self.steps.setdefault(first, Step(self._sources(table), values.shape[1]))
        return self._note(self.with_heard(indexing, values[self.sender]), self._sources(indexing.index) | {first})

    def scatter(self, site: Site, indexing: Indexing) -> Tensor:
        sources = self._sources([indexing.table, indexing.index, indexing.values])
        if LINKS not in self._sources(indexing.index):
            return self._note(indexing.unchanged(), sources)
        if names_senders(indexing.index):
            # On an undirected graph a node's links out are its links in, so `degree(row)` is `degree(col)`.
            self.by_sender.add(site)
            return self._reduced(site, self.at_receivers(indexing), indexing.dim, sources)
        return self._reduced(site, indexing.unchanged(), indexing.dim, sources)

    def aggregated(self, site: Site, result: Tensor, dim: int) -> Tensor:
        if result.size(dim) != self.rows:
            return result
        return self._reduced(site, result.clone(), dim, self._sources(result))

    def other(self, function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> Any:
        given = list(_tensors([args, kwargs]))
        name = getattr(function, "__name__", "")
        # These are compiled code that trusts its indices, and would crash on the senders' numbers.
        is_unchecked = "sparse" in name or "csr" in name or type(function).__module__ == "torch._ops"
        if is_unchecked and any(map(names_senders, given)):
            raise PygError(f"it hands the links to {name}; use `propagate`, or index and scatter by edge_index")
        versions = [tensor._version for tensor in given]
        result = function(*args, **kwargs)
        if name not in SHAPE_ONLY:
            addresses = set(map(_address, given))
            new = [tensor for tensor in _tensors(result) if _address(tensor) not in addresses]
            changed = [tensor for tensor, version in zip(given, versions, strict=True) if tensor._version != version]
            self._note([new, changed], self._sources(given))
        return result

    def _reduced(self, site: Site, result: Tensor, dim: int, sources: frozenset[Site]) -> Tensor:
        has_rows = result.size(dim) == self.rows
        self.steps[site] = Step(sources, flattened(result, dim).shape[1] if has_rows else None)
        if site.kind == "aggregate":  # it stands for all the scatters within it
            self.known.pop(_address(result), None)
        return self._note(result, frozenset([site]))

    def _sources(self, value: Any) -> frozenset[Site]:
        return frozenset().union(*(self.known.get(_address(tensor), ()) for tensor in _tensors(value)))

    def _note(self, value: Any, sources: frozenset[Site]) -> Any:
        """Adds to the sources of each tensor in the value, and gives the value back."""
        for tensor in _tensors(value):
            if tensor.numel():
                self.alive.append(tensor)
                self.known[_address(tensor)] = self._sources(tensor) | sources
        return value


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _tensors(value: Any) -> Iterator[Tensor]:
    """Yields the dense tensors within nested lists and mappings."""
    if isinstance(value, Tensor) and value.layout == torch.strided:
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)
