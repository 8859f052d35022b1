"""What a node can do with the messages that it heard. `gnn.inbox` describes this from the node's side."""

from collections.abc import Callable, KeysView
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, from_numpy

from gnn.entries import shift_entries
from gnn.inbox import Fields, Heard, LinkFunction, ScoreFunction
from gnn.shifts import BY_DEGREES, ShiftKind
from sim.errors import RunError
from sim.kernels import shift as kernels
from sim.links.model import DEGREE, STRENGTH
from sim.linkset import LinkSet
from sim.simulator.buffer import as_array
from sim.simulator.softmax import checked_terms, softmax_sums
from sim.simulator.sums import link_sums, of_receivers, of_senders, sender_sums
from sim.simulator.system import System
from sim.simulator.transport import Partition

GATHER_NODES = 2_048
ABSENT = np.zeros(0)
NUMPY_TYPES = {torch.float32: np.float32, torch.float64: np.float64}


@dataclass(slots=True)
class RoundContext:
    """What an inbox needs to know beside its messages.

    own      the message that each row itself wrote
    nominal  the links in range, before any message was lost
    scale    what the shift is divided by: one number, or one for each row
    """

    system: System
    partition: Partition
    step: int
    round: int
    own: Fields
    nominal: LinkSet
    scale: Tensor | float


class PerLink:
    """Shows the messages to a link function, with a row for each link. It is the `Heard` of `gnn.inbox`."""

    def __init__(self, table: Fields, links: LinkSet, age: Tensor | int, dtype: torch.dtype) -> None:
        self._table = table
        self._links = links
        self._age = age
        self._dtype = dtype

    def __getitem__(self, field: str) -> Tensor:
        return of_senders(self._links, self._table[field])

    @property
    def age(self) -> Tensor:
        if isinstance(self._age, int):
            return self._links.sender.new_full((len(self._links), 1), self._age, dtype=self._dtype)
        return self._age.to(self._dtype)[:, None]

    @property
    def weight(self) -> Tensor:
        return self._links.weights().to(self._dtype, copy=True)[:, None]

    @property
    def strength(self) -> Tensor:
        return self[STRENGTH] if STRENGTH in self._table else torch.zeros_like(self.age)

    @property
    def sender(self) -> Tensor:
        return self._links.at_sender(self._links.senders.node).long()


class Reductions:
    """Sums, maxima, softmaxes and counts over the messages that each node heard. Subclasses add the graph shift.

    Each of `links` is a message that was heard. Its values are a row of `table`, and it was sent `age` steps ago.
    """

    def __init__(self, context: RoundContext, table: Fields, links: LinkSet, age: Tensor | int) -> None:
        self._context = context
        self._table = table
        self._links = links
        self._age = age

    def shift(self, field: str) -> Tensor:
        raise NotImplementedError

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        return link_sums(self._links, self._as_real(self._per_link(function, own)))

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        receiver = self._links.receiver.long()
        values = self._per_link(function, own)
        zeros = values.new_zeros(len(self._links.receivers), values.shape[1])
        return zeros.scatter_reduce(0, receiver[:, None].expand_as(values), values, "amax", include_self=False)

    def softmax(self, function: ScoreFunction, *own: Tensor, besides: tuple[Tensor, Tensor] | None = None) -> Tensor:
        receiver = self._links.receiver.long()
        rows = len(self._links.receivers)
        terms = function(self._heard(), *(of_receivers(self._links, values) for values in own))
        scores, values = checked_terms(terms, besides, len(receiver), rows)
        if besides is not None:
            own_scores, own_values = besides
            owner = torch.arange(rows, device=receiver.device).repeat_interleave(own_scores.shape[1])
            receiver = torch.cat([receiver, owner])
            scores = torch.cat([scores, own_scores.flatten(0, 1)])
            values = torch.cat([values, own_values.flatten(0, 1)])
        return softmax_sums(self._as_real(scores), self._as_real(values), receiver, rows)

    def reduce(self, function: Callable[[Heard, Tensor], Fields]) -> Fields:
        results = function(self._heard(), self._links.receiver.long())
        rows = len(self._links.receivers)
        if not isinstance(results, dict) or any(values.shape[:1] != (rows,) for values in results.values()):
            raise ValueError(f"a reduction must give a dict of tensors, each with a row for each of the {rows} nodes")
        return results

    def loop(self) -> Tensor:
        loops = self._context.nominal.loops
        if loops is None:
            return torch.zeros_like(self.count())
        return loops.to(self._context.system.dtype, copy=True)[:, None]

    def count(self) -> Tensor:
        links = self._links
        dtype = self._context.system.dtype
        if links.arrays is None:
            return links.starts.diff().to(dtype)[:, None]
        starts = links.arrays[0]
        return from_numpy((starts[1:, None] - starts[:-1, None]).astype(NUMPY_TYPES[dtype]))

    def all_sum(self, values: Tensor) -> Tensor:
        by_episode = self._by_episode(self._as_real(values))
        total = by_episode.sum(1, keepdim=True)
        if self._context.partition.transport is not None:
            total = from_numpy(np.sum(self._of_all_blocks(total.numpy()), axis=0))
        return total.expand_as(by_episode).reshape(values.shape).contiguous()

    def gather(self, values: Tensor) -> Tensor:
        by_episode = self._by_episode(values)
        own_nodes = by_episode.shape[1]
        owner = self._context.partition.owner
        if len(owner) > GATHER_NODES:
            raise RunError(f"gather serves at most {GATHER_NODES:,} nodes, and this world has {len(owner):,}")
        if self._context.partition.transport is not None:
            by_block = np.concatenate(self._of_all_blocks(by_episode.numpy()), axis=1)
            by_episode = from_numpy(by_block[:, np.argsort(np.argsort(owner, kind="stable"))])
        return by_episode[:, None].expand(-1, own_nodes, -1, -1).flatten(0, 1)

    @property
    def fields(self) -> KeysView[str]:
        return self._table.keys()

    def _as_real(self, values: Tensor) -> Tensor:
        """Gives whole numbers and booleans the run's dtype, in which they are summed."""
        dtype = self._context.system.dtype
        return values if values.dtype is dtype else values.to(dtype)

    def _by_episode(self, values: Tensor) -> Tensor:
        """Gives [episodes, nodes, width], to a program that may use global information."""
        program = self._context.system.program
        if not program.global_information:
            raise RunError(f"{type(program).__name__} asks for global information, and does not declare it")
        return values.reshape(self._links.receivers.episodes, -1, values.shape[1])

    def _of_all_blocks(self, array: np.ndarray) -> list[np.ndarray]:
        return self._context.partition.all_gather("global", self._context.round, array)

    def _heard(self) -> PerLink:
        return PerLink(self._table, self._links, self._age, self._context.system.dtype)

    def _per_link(self, function: LinkFunction | str, own: tuple[Tensor, ...]) -> Tensor:
        heard = self._heard()
        if isinstance(function, str):
            return heard[function]
        links = self._links
        values = function(heard, *(of_receivers(links, values) for values in own))
        if values.ndim != 2 or values.shape[0] != len(links):
            raise ValueError(f"a link function must give [links, width] for {len(links)} links, not {[*values.shape]}")
        return values

    def _scaled_and_reweighed(self, on_links: Tensor, diagonal: Tensor) -> tuple[Tensor, Tensor]:
        """Turns the plain entries of a shift into those of Ŝ."""
        context = self._context
        links = self._links
        if isinstance(context.scale, Tensor):
            on_links, diagonal = on_links / links.at_receiver(context.scale), diagonal / context.scale
        elif context.scale != 1:
            on_links, diagonal = on_links / context.scale, diagonal / context.scale
        faults = context.system.faults
        if faults.reweighs(context.step):
            on_links = faults.reweigh(on_links, links, context.step, context.round)
            diagonal = faults.reweigh(diagonal, LinkSet.diagonal_of(links.receivers), context.step, context.round)
        return on_links, diagonal


def messages_heard(inbox: Reductions, row: int) -> tuple[Fields, Fields]:
    """Gives the messages that one row heard: their `sender`, `age` and any `strength`, and their fields.

    It is not for node programs.
    """
    links = inbox._links
    heard = inbox._heard()
    own = slice(int(links.starts[row]), int(links.starts[row + 1]))
    facts = {"sender": heard.sender[own], "age": heard.age[own, 0].long()}
    fields = {name: values[links.sender[own]] for name, values in inbox._table.items() if name != DEGREE}
    if STRENGTH in fields:
        facts["strength"] = fields.pop(STRENGTH)[:, 0]
    return facts, fields


class BlockInbox(Reductions):
    """The inbox of the `local` and `ray` engines, in which each row works out its own line of the shift."""

    _entries: tuple[Tensor, Tensor] | None = None

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        if isinstance(function, str):
            return sender_sums(self._links, self._as_real(self._table[function]))
        compiled = getattr(function, "kernel", None)
        arrays = self._links.arrays
        if compiled is not None and arrays is not None:
            sums = compiled(arrays, as_array(self._age), self._table, *own)
            if sums is not None:
                return sums
        return super().sum(function, *own)

    def shift(self, field: str) -> Tensor:
        """Gives S x. The common case, in which all links into a row have the same entry, needs no entry for each."""
        context = self._context
        links = self._links
        system = context.system
        table = self._as_real(self._table[field])
        kind = system.program.shift.kind
        is_unweighted = (
            links.weight is None and context.nominal.loops is None and not system.faults.reweighs(context.step)
        )
        if is_unweighted and system.scale and kind in ("adjacency", "mean"):
            return sender_sums(links, table, scale=system.scale, mean=kind == "mean")

        if self._entries is None:
            on_links, diagonal = self._scaled_and_reweighed(*self._plain_entries(kind))
            self._entries = on_links, diagonal.to(table.dtype)[:, None]
        on_links, diagonal = self._entries
        return torch.addcmul(sender_sums(links, table, on_links), diagonal, self._as_real(context.own[field]))

    def _plain_entries(self, kind: ShiftKind) -> tuple[Tensor, Tensor]:
        """Gives the shift's entry on each link that was heard, [links], and its diagonal, [rows], before scaling."""
        context = self._context
        links = self._links
        loops = context.nominal.loops_in(kind)
        own_degree = degree = None
        if kind in BY_DEGREES:
            own_degree, degree = context.own[DEGREE][:, 0].double(), self._table[DEGREE][:, 0].double()
        if links.arrays is not None:
            weight, loop, *degrees = (
                ABSENT if values is None else values.numpy() for values in (links.weight, loops, own_degree, degree)
            )
            found = kernels.entries(kernels.KINDS[kind], links.arrays[0], links.arrays[2], weight, loop, tuple(degrees))
            return from_numpy(found[0]), from_numpy(found[1])

        weights = links.weights()
        heard = weights.new_zeros(len(links.receivers)).index_add_(0, links.receiver, weights)
        loops = torch.zeros_like(heard) if loops is None else loops
        by_degrees = () if own_degree is None or degree is None else (own_degree, degree[links.sender])
        return shift_entries(kind, weights, links.receiver, heard=heard, loops=loops, degrees=by_degrees)
