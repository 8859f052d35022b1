"""A learned function of each incoming message."""

from torch import Tensor, nn

from gnn.activations import ACTIVATIONS
from gnn.dense import applied
from gnn.inbox import Heard, Inbox
from gnn.layers.layer import Layer


class Messages(Layer):
    """Computes σ([x_i, Σ_{heard j} φ(x_j, x_i)] W + b).

    The function φ(x_j, x_i) = relu(x_j A + x_i B + c) gives `channels` numbers for each message.

    `reduce` may be `max` in place of the sum. The layer does not use the shift, and ignores the links' weights.
    """

    kind = "messages"

    def __init__(self, inputs: int, outputs: int, channels: int, reduce: str, activation: str) -> None:
        super().__init__(inputs, outputs, 1, channels=channels, reduce=reduce, activation=activation)
        self.reduce = reduce
        self.activation = ACTIVATIONS[activation]
        self.theirs = nn.Linear(inputs, channels, bias=False)
        self.own = nn.Linear(inputs, channels)
        self.dense = nn.Linear(inputs + channels, outputs)

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        def function(heard: Heard, own_part: Tensor) -> Tensor:
            return (applied(self.theirs, heard[field]) + own_part).relu_()

        return (inbox.max if self.reduce == "max" else inbox.sum)(function, applied(self.own, own))

    def combine(self, z: Tensor) -> Tensor:
        return applied(self.dense, z, self.activation)
