"""A stack of layers, and the two schedules on which it runs."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from gnn.dense import dense_stack, side_by_side
from gnn.inbox import Fields, Inbox
from gnn.layers import Filter, Layer
from gnn.shifts import Shift

Schedule = Literal["rounds", "delayed"]

BLOCK_ROWS = 8192  # the hidden features of this many rows stay in the processor's last cache


class Network(nn.Module):
    """A graph neural network, written as what each node does between messages.

    rounds    Z_k = S Z_{k−1} within one step, a round for each hop: `begin`, then `hop` `hops` times.
    delayed   Z_k(t) = S(t) Z_{k−1}(t−1), one round a step at any depth: `start`, then `send` and `step`.

    A layer's part of a message, and of the memory, is the field `layer0`, `layer1`, ...
    """

    def __init__(self, layers: Sequence[Layer], shift: Shift | None = None, schedule: Schedule = "rounds") -> None:
        super().__init__()
        for number, (before, after) in enumerate(pairwise(layers), start=1):
            if before.outputs != after.inputs:
                raise ValueError(f"layer {number} takes {after.inputs} features, and is given {before.outputs}")
        if schedule != "delayed" and any(layer.stateful for layer in layers):
            raise ValueError("a recurrent layer needs the schedule 'delayed'")
        self.layers = nn.ModuleList(layers)
        self.shift = shift or Shift()
        self.schedule = schedule
        self.inputs = layers[0].inputs
        self.outputs = layers[-1].outputs
        self.stack = [(f"layer{number}", layer) for number, layer in enumerate(layers)]
        self.talkers = [(field, layer) for field, layer in self.stack if layer.hops]
        self.runs = _runs(self.stack)
        self.takes_edges = any(layer.edge_features for layer in layers)
        self.plan = [(number, hop) for number, layer in enumerate(layers) for hop in range(layer.hops)]

    @property
    def hops(self) -> int:
        """The rounds that one pass takes on the `rounds` schedule."""
        return len(self.plan)

    def begin(self, x: Tensor, first: int = 0) -> Fields:
        """Runs the layers from `first` on, until one needs its neighbours. If none does, the result is in `output`."""
        for _, layer in self.stack[first:]:
            if layer.hops:
                return {"collected": x, "latest": x}
            x = layer.combine(x)
        return {"output": x}

    def offer(self, work: Fields, hop: int) -> Fields:
        """Gives the message that each node sends in round number `hop` of a pass."""
        number, done = self.plan[hop]
        field, layer = self.stack[number]
        return {field: layer.offer(work, done)}

    def hop(self, work: Fields, inbox: Inbox, node: Tensor, hop: int) -> Fields:
        """Takes in the messages of round number `hop`, and runs on as far as it can."""
        number, done = self.plan[hop]
        field, layer = self.stack[number]
        latest = layer.receive(work, inbox, field, node, done)
        collected = side_by_side([work["collected"], latest])
        if done + 1 < layer.hops:
            return {"collected": collected, "latest": latest}
        return self.begin(layer.combine(collected), number + 1)

    def start(self, rows: int) -> Fields:
        """Gives the memory before the first step, which is all zeros."""
        like = next(chain(self.parameters(), self.buffers()))
        return {field: like.new_zeros(rows, layer.memory_width) for field, layer in self.talkers}

    def send(self, memory: Fields) -> Fields:
        return {field: layer.send(memory[field]) for field, layer in self.talkers}

    def step(self, x: Tensor, memory: Fields, inbox: Inbox, node: Tensor) -> tuple[Fields, Tensor]:
        """Takes one step of the `delayed` schedule. Gives the next memory, and the output [rows, outputs]."""
        heard = {field: layer.spread(inbox, field, memory[field], node, 0) for field, layer in self.talkers}
        if x.shape[0] <= BLOCK_ROWS:
            return self._step_rows(x, memory, heard)
        spans = [slice(row, row + BLOCK_ROWS) for row in range(0, x.shape[0], BLOCK_ROWS)]
        parts = [self._step_rows(x[span], _rows(memory, span), _rows(heard, span)) for span in spans]
        joined = {field: torch.cat([part[field] for part, _ in parts]) for field in heard}
        return joined, torch.cat([output for _, output in parts])

    def _step_rows(self, x: Tensor, memory: Fields, heard: Fields) -> tuple[Fields, Tensor]:
        updated = {}
        for field, layer, filters in self.runs:
            if filters:
                parts = [x, heard[field]] if layer.hops else [x]
                kept, x = dense_stack(parts, [one.as_dense() for one in filters], layer.memory_width)
                if kept is not None:
                    updated[field] = kept
            elif layer.hops:
                updated[field], x = layer.step(x, memory[field], heard[field])
            else:
                x = layer.combine(x)
        return updated, x


def _runs(stack: list[tuple[str, Layer]]) -> list[tuple[str, Layer, list[Filter]]]:
    """Gives each filter together with the readouts that follow it, since they are faster as one. Others stand alone."""
    runs: list[tuple[str, Layer, list[Filter]]] = []
    for field, layer in stack:
        if type(layer) is not Filter:
            runs.append((field, layer, []))
        elif not layer.hops and runs and runs[-1][2]:
            runs[-1][2].append(layer)
        else:
            runs.append((field, layer, [layer]))
    return runs


def _rows(fields: Fields, span: slice) -> Fields:
    return {name: values[span] for name, values in fields.items()}
