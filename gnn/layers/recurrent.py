"""A layer that keeps a state on each node, and sends a narrow part of it."""

import torch
from torch import Tensor, nn

from gnn.activations import tanh
from gnn.dense import applied, first_columns, side_by_side
from gnn.layers.layer import Layer


class Recurrent(Layer):
    """Computes h(t) = cell(x(t), S(t) m(t−1), h(t−1)), where m is the first `message` columns of the output h.

    The cell is gated. With z = [x, S m, h]:    h ← h + sigmoid(z G + g) ⊙ (tanh(z C + c) − h)

    The first `context` inputs, such as how many were heard, reach only the gate. Without `bias` c is zero too, and
    then a zero state stays at rest for as long as the other inputs are zero.
    """

    kind = "recurrent"
    stateful = True

    def __init__(self, inputs: int, outputs: int, message: int, context: int = 0, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 1, message=message, context=context, bias=bias)
        if message > outputs:
            raise ValueError(f"a message of {message} numbers does not fit in a state of {outputs}")
        if context > inputs:
            raise ValueError(f"a context of {context} numbers does not fit in {inputs} inputs")
        self.message = message
        self.context = context
        self.memory_width = outputs
        self.gate = nn.Linear(inputs + message + outputs, outputs)
        self.candidate = nn.Linear(inputs - context + message + outputs, outputs, bias=bias)

    def send(self, memory: Tensor) -> Tensor:
        return first_columns(memory, self.message)

    def step(self, x: Tensor, memory: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        z = side_by_side([x, heard, memory])
        candidate = applied(self.candidate, z[:, self.context :] if self.context else z, tanh)
        state = torch.lerp(memory, candidate, applied(self.gate, z, torch.sigmoid_))
        return state, state
