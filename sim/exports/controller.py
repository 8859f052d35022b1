"""An exported program as a controller. Each row is a node of `node.py`, whose state is the row's memory."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Heard, Inbox
from sim.errors import InputError
from sim.exports.neighbourhood import digest_of
from sim.exports.runtime import Arrays, Model, Node, read_folder
from sim.scenario.readings import reading_widths
from sim.worlds.world import World


class Exported(Program):
    """Sends the bytes of each node's packet, and hands those that a node heard to its own table."""

    sends_packets = True

    def __init__(self, description: dict[str, Any], graphs: dict[str, bytes]) -> None:
        super().__init__()
        self.description = description
        self.graphs = graphs
        self.hops = description["hops"]
        self.schedule = description["schedule"]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "model"}

    @cached_property
    def model(self) -> Model:
        return Model.of_graphs(self.description, self.graphs)

    def start(self, readings: Readings) -> Fields:
        nodes = [Node(number, self.model) for number in readings["node"][:, 0].tolist()]
        for node, own in zip(nodes, _by_row(readings), strict=True):
            node.start(own)
        return _as_memory([node.state for node in nodes])

    def message(self, readings: Readings, memory: Fields) -> Fields:
        if f"message_{readings.hop}" not in self.graphs:
            return {}
        silence = bytes(self.description["packet_bytes"])
        data = bytearray().join(node.message(own) or silence for node, own in self._nodes(readings, memory))
        return {"packet": torch.frombuffer(data, dtype=torch.uint8).view(-1, len(silence))}

    def sends(self, readings: Readings, memory: Fields) -> Tensor:
        return torch.tensor([node.message(own) is not None for node, own in self._nodes(readings, memory)])

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        def taken_in(heard: Heard, row: Tensor) -> Fields:
            packets = heard["packet"].numpy() if len(row) else np.zeros(0)
            strengths = heard.strength[:, 0].numpy()
            firsts = np.searchsorted(row.numpy(), np.arange(len(readings["node"]) + 1))
            states = []
            for (node, own), span in zip(self._nodes(readings, memory), map(slice, firsts, firsts[1:]), strict=True):
                action = node.update(own, map(bytes, packets[span]), strengths[span])
                states.append(node.state if action is None else node.state | {"action": action})
            return _as_memory(states)

        results = inbox.reduce(taken_in)
        action = results.pop("action", None)
        return results, None if action is None else action.to(inbox.count().dtype)

    def _nodes(self, readings: Readings, memory: Fields) -> Iterator[tuple[Node, Arrays]]:
        """Gives each row's node and its readings, one at a time."""
        node = Node(0, self.model)
        node.has_started = True
        shapes = {name: values.shape for name, values in node.state.items()}
        for state, own in zip(_by_row(memory), _by_row(readings), strict=True):
            node.state = {name: state[name].reshape(shape) for name, shape in shapes.items()}
            yield node, own


def exported_for(world: World, folder: Path) -> Exported:
    """Reads an export, and refuses one that was made for another world."""
    try:
        description, graphs = read_folder(folder)
        made_for = description["world"]
        Model.of_graphs(description, graphs)
    except Exception as error:  # the errors of onnxruntime have no class in common
        raise InputError(f"{folder}: is no whole export: {type(error).__name__}: {error}") from None
    widths = reading_widths(world)
    differences = {
        f"the world '{made_for['kind']}'": made_for["kind"] != world.kind,
        f"a step of {made_for['dt']:g} s": made_for["dt"] != world.dt,
        "another graph, whose links are built into it": made_for["graph"] not in (None, digest_of(world.adjacency(0))),
        f"at most {description['nodes']:,} nodes": world.nodes > description["nodes"],
    }
    for name, array in description["readings"].items():
        differences[f"a reading '{name}' of {array['shape'][0]} numbers"] = [widths.get(name)] != array["shape"]
    for what, differs in differences.items():
        if differs:
            raise InputError(f"{folder} was exported for {what}; export this scenario anew")
    return Exported(description, graphs)


def _by_row(fields: Fields) -> Iterator[Arrays]:
    for row in zip(*(values.numpy() for values in fields.values()), strict=True):
        yield dict(zip(fields, row, strict=True))


def _as_memory(states: list[Arrays]) -> Fields:
    return {name: torch.from_numpy(np.stack([state[name].ravel() for state in states])) for name in states[0]}
