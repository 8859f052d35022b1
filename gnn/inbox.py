"""All that a node can do with the messages delivered to it. A row is a node."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

Fields = dict[str, Tensor]
"""A message, a memory or a set of readings: named tensors, each [rows, width]."""


class Heard(Protocol):
    """The delivered messages as a link function sees them, a row per link."""

    def __getitem__(self, field: str) -> Tensor:
        """[links, width], a field of the sender's message."""

    @property
    def age(self) -> Tensor:
        """[links, 1], the steps since the message was sent."""

    @property
    def weight(self) -> Tensor:
        """[links, 1], the weight with which the receiver hears the sender."""

    @property
    def sender(self) -> Tensor:
        """[links], the sender's node number."""


LinkFunction = Callable[..., Tensor]
"""`function(heard, *own)` gives [links, width], each row from that link alone. `own` holds the receiver's rows."""


class Inbox(Protocol):
    """Reductions over what was delivered to each row. A row that heard nobody gets zeros."""

    def shift(self, field: str) -> Tensor:
        """S x, where x is this field of every node's message and S is the program's shift."""

    def sum(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        """The sum of a link function, or of a field, over the messages heard."""

    def max(self, function: LinkFunction | str, *own: Tensor) -> Tensor:
        """The largest value of a link function, or of a field, in each column."""

    def count(self) -> Tensor:
        """[rows, 1], the number of messages heard."""

    def all_sum(self, values: Tensor) -> Tensor:
        """The sum of `values` over every node. Only for a program that declares global information."""

    def gather(self, values: Tensor) -> Tensor:
        """[rows, nodes, width], every node's `values`. Only for a program that declares global information."""
