"""One node's whole program, as four functions on tensors of fixed shapes. The controller in it is the simulator's own.

Each function takes named tensors: the node's state, and the readings as `reading_NAME`. It gives those fields of the
state that it changes, as `next_NAME`, and its results. The state is the table of `sim.exports.table`, and:

    number, model  the node's, and the hash that its packets carry
    round          the rounds so far
    reals, wholes  the controller's memory
    position       the node's own at its last step, if it has one
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from agents.located import PositionReading
from agents.program import Program, Readings
from gnn.inbox import Fields
from gnn.padded import PaddedInbox, Slots
from sim.exports.neighbourhood import AnyNeighbours
from sim.exports.packets import Layout, padded
from sim.exports.runtime import NEXT, READING
from sim.exports.table import WRAP, Arrival, NeighbourSlots

Function = Callable[[Fields], Fields]


class NodeProgram:
    """Wraps a `controller` in all else that a node must do. `layouts` has that of the message in each hop.

    readings  a node's own at some step, each [width], as an example
    limited   gives an action as the actuators apply it
    """

    def __init__(
        self,
        controller: Program,
        *,
        readings: Fields,
        layouts: list[Layout],
        table: NeighbourSlots,
        neighbours: AnyNeighbours,
        position: PositionReading | None,
        limited: Callable[[Tensor], Tensor],
    ) -> None:
        self.controller = controller
        self.readings = readings
        self.layouts = layouts
        self.table = table
        self.neighbours = neighbours
        self.position = position
        self.limited = limited
        self.model = 0
        self.packet_bytes = max(layout.bytes for layout in layouts)
        self.memories: list[Fields] = []  # an example of the memory before each hop
        self._learn_memories()

    def functions(self) -> dict[str, Function]:
        """Gives `start`, and the others with their hop's number. A hop in which nothing is said has only an update."""
        functions: dict[str, Function] = {"start": self.start}
        for hop, layout in enumerate(self.layouts):
            for method in (self.message, self.receive, self.update) if layout.fields else (self.update,):
                functions[f"{method.__name__}_{hop}"] = partial(method, hop)
        return functions

    def blank_state(self) -> Fields:
        state = {name: torch.zeros(1, dtype=torch.int64) for name in ("number", "model", "round")}
        state["position"] = torch.zeros(self.position.width if self.position else 1)
        return state | self._flat({}) | self.table.empty()

    def example_inputs(self) -> Fields:
        arrival = {
            "packet": torch.zeros(self.packet_bytes, dtype=torch.uint8),
            "length": torch.zeros(1, dtype=torch.int64),
            "strength": torch.zeros(1),
        }
        return self.blank_state() | arrival | {READING + name: values.clone() for name, values in self.readings.items()}

    def start(self, inputs: Fields) -> Fields:
        readings = self._readings(inputs, 0)
        memory = self._flat(self.controller.start(readings))
        return _as_next(memory | self._located(readings) | {"model": torch.tensor([self.model])})

    def message(self, hop: int, inputs: Fields) -> Fields:
        """Gives the `packet`, and whether the node `sends` it. One with a number that is not finite is not sent."""
        layout = self.layouts[hop]
        readings = self._readings(inputs, hop)
        memory = self._memory(inputs, hop)
        numbers = layout.numbers(self.controller.message(readings, memory))[0]
        is_finite = numbers.abs() <= torch.finfo(numbers.dtype).max
        header = torch.cat([inputs["model"], inputs["number"], inputs["round"] % WRAP])
        packet = layout.packed(header, torch.where(is_finite, numbers, 0), self.packet_bytes)
        return {"packet": packet, "sends": self.controller.sends(readings, memory) & (is_finite.long().amin(0) > 0)}

    def receive(self, hop: int, inputs: Fields) -> Fields:
        """Takes in one `packet` of this `length` and `strength`. The bytes beyond its length may be anything."""
        layout = self.layouts[hop]
        header, numbers = layout.unpacked(inputs["packet"])
        model, sender, sequence = header.split(1)
        arrival = Arrival(
            length=inputs["length"],
            has_length=inputs["length"] == self.packet_bytes,
            has_model=model == inputs["model"],
            sender=sender,
            sequence=sequence,
            numbers=numbers,
            weight=self.neighbours.weight(inputs["number"], sender),
            strength=inputs["strength"],
        )
        return _as_next(self.table.entered(inputs, arrival, self.position_columns(hop)))

    def update(self, hop: int, inputs: Fields) -> Fields:
        """Ends a round. In a step's last round it also gives the `action`."""
        readings = self._readings(inputs, hop)
        memory, action = self._updated(readings, self._memory(inputs, hop), inputs)
        following = (hop + 1) % len(self.layouts)
        kept = {name: memory[name] for name in self.memories[following]}
        results = _as_next(self._flat(kept) | self._located(readings) | {"round": inputs["round"] + 1})
        if following:
            return results
        assert action is not None
        return results | {"action": self.limited(action)[0]}

    def position_columns(self, hop: int) -> slice | None:
        """Finds the sender's position among the numbers of a message, if it is there."""
        columns = self.layouts[hop].columns().get(self.position.name) if self.position else None
        if self.position is None or columns is None or columns.stop - columns.start < self.position.width:
            return None
        return slice(columns.start, columns.start + self.position.width)

    def _updated(self, readings: Readings, memory: Fields, state: Fields) -> tuple[Fields, Tensor | None]:
        heard = Slots(
            fields=self.layouts[readings.hop].message(state["values"]),
            age=(state["round"] - state["sent"]).float()[:, None],
            weight=state["weights"][:, None],
            strength=state["strengths"][:, None],
            sender=state["senders"],
        )
        is_current = state["round"] < state["expires"]
        shift = self.neighbours.shift(state["number"], state["senders"])
        inbox = PaddedInbox(heard, is_current[None], self.controller.message(readings, memory), shift)
        return self.controller.update(readings, memory, inbox)

    def _learn_memories(self) -> None:
        """Takes a step with an empty table, to see which fields the memory has before each hop."""
        inputs = self.example_inputs()
        memory = self.controller.start(self._readings(inputs, 0))
        for hop in range(len(self.layouts)):
            self.memories.append(memory)
            memory, _ = self._updated(self._readings(inputs, hop), dict(memory), inputs)
        for name, values in self.memories[0].items():
            if name not in memory or memory[name].shape != values.shape:
                raise ValueError(f"after a step, the memory has no field '{name}' of the shape that `start` gave it")

    def _readings(self, inputs: Fields, hop: int) -> Readings:
        readings = Readings({name: inputs[READING + name][None].clone() for name in self.readings})
        readings["node"] = inputs["number"][None]
        readings.hop = hop
        return readings

    def _located(self, readings: Readings) -> Fields:
        return {} if self.position is None else {"position": self.position(readings)[0]}

    def _flat(self, memory: Fields) -> Fields:
        """Lays a memory out as two vectors, which are long enough for that of any hop."""
        flat = {}
        for vector, dtype in (("reals", torch.float32), ("wholes", torch.int64)):
            length = max([1, *(sum(map(torch.numel, _within(vector, other).values())) for other in self.memories)])
            parts = [values.flatten().to(dtype) for values in _within(vector, memory).values()]
            flat[vector] = padded(torch.cat(parts), length) if parts else torch.zeros(length, dtype=dtype)
        return flat

    def _memory(self, inputs: Fields, hop: int) -> Fields:
        """Reverses `_flat`, for the memory before a hop."""
        memory = {}
        for vector in ("reals", "wholes"):
            at = 0
            for name, like in _within(vector, self.memories[hop]).items():
                memory[name] = inputs[vector][at : at + like.numel()].view(like.shape).to(like.dtype, copy=True)
                at += like.numel()
        return {name: memory[name] for name in self.memories[hop]}


def _within(vector: str, memory: Fields) -> Fields:
    """Gives the fields of a memory that are kept in the vector `reals`, or in `wholes`."""
    return {name: values for name, values in memory.items() if values.is_floating_point() == (vector == "reals")}


def _as_next(state: Fields) -> Fields:
    return {NEXT + name: values for name, values in state.items()}
