"""All that a node can do with the messages delivered to it. A row is a node."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

Fields = dict[str, Tensor]
"""A message, a memory or a set of readings: named tensors, each [rows, width]."""


class Heard(Protocol):
    """Shows the delivered messages to a link function, with a row for each link."""

    def __getitem__(self, field: str) -> Tensor:
        """Gives a field of each sender's message, [links, width]."""

    @property
    def age(self) -> Tensor:
        """The steps since each message was sent, [links, 1]."""

    @property
    def weight(self) -> Tensor:
        """The weight with which each receiver hears its sender, [links, 1]."""

    @property
    def strength(self) -> Tensor:
        """The power with which each message was received, in dBm, [links, 1]. It is 0 where no radio is modelled."""

    @property
    def sender(self) -> Tensor:
        """The node number of each sender, [links]."""


LinkFunction = Callable[..., Tensor]
"""`function(heard, *own)` gives [links, width], each row from that link alone. `own` holds the receiver's rows."""

ScoreFunction = Callable[..., tuple[Tensor, Tensor]]
"""A link function that gives a pair for a softmax: scores [links, heads], and values [links, heads · width]."""


class Inbox(Protocol):
    """Lets each row combine the messages that were delivered to it. A row that heard nobody gets zeros."""

    def shift(self, field: str) -> Tensor:
        """Gives S x, where x is this field of every node's message and S is the program's shift."""

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        """Sums a link function, or a field, over the messages that each row heard."""

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        """Gives the largest value of a link function, or of a field, among the messages heard, column by column."""

    def softmax(self, function: ScoreFunction, *own: Tensor, besides: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Gives Σⱼ αᵢⱼ vᵢⱼ for each head, [rows, heads · width], where αᵢ is the softmax of row i's scores.

        `besides` holds further terms of the row's own that join the same softmax, such as a self-loop or a goal: their
        scores [rows, terms, heads], and their values [rows, terms, heads · width]. A score of −inf leaves a term out.
        """

    def reduce(self, function: Callable[[Heard, Tensor], Fields]) -> Fields:
        """Runs a reduction of one's own, `function(heard, row)`, which gives tensors with a row for each node.

        `row` [links] is the receiver of each message, in ascending order. A row's result may use only its own links.
        """

    def loop(self) -> Tensor:
        """Gives the weight of each row's self-loop, [rows, 1], or 0 where it has none. A self-loop sends no message."""

    def count(self) -> Tensor:
        """Gives the number of messages that each row heard, [rows, 1]."""

    def all_sum(self, values: Tensor) -> Tensor:
        """Sums `values` over every node. It is only for a program that declares global information."""

    def gather(self, values: Tensor) -> Tensor:
        """Gives every node's `values`, [rows, nodes, width], to a program that declares global information."""
