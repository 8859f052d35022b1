"""One node of an exported controller. It needs numpy and onnxruntime; README.md beside it describes every number.

    node = Node(7)
    packet = node.message(readings)          # bytes to broadcast, or None to stay silent
    action = node.update(readings, packets)  # with the packets that came since the last call

All that the node decides is in the ONNX files. This file only holds its state between the calls.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
READING = "reading_"
NEXT = "next_"

Arrays = dict[str, np.ndarray]


class Model:
    """Holds an export's `description`, and its `functions` from arrays to arrays. Many nodes can share one."""

    def __init__(self, description: dict[str, Any], functions: Mapping[str, Callable[[Arrays], Arrays]]) -> None:
        self.description = description
        self.functions = functions

    @classmethod
    def load(cls, folder: Path | str = Path(__file__).parent) -> "Model":
        return cls.of_graphs(*read_folder(Path(folder)))

    @classmethod
    def of_graphs(cls, description: dict[str, Any], graphs: Mapping[str, bytes]) -> "Model":
        return cls(description, {name: _session(graph) for name, graph in graphs.items()})


class Node:
    """Runs the program of the node with this `number`. Its readings are a mapping of 1-D arrays.

    Each round is a call of `message` and then one of `update`. Most controllers take one round in each step.
    """

    def __init__(self, number: int, model: Model | None = None) -> None:
        self.model = model or Model.load()
        description = self.model.description
        if not 0 <= number < description["nodes"]:
            raise ValueError(f"a node's number runs from 0 to {description['nodes'] - 1}, and is not {number}")
        self.state = {name: np.zeros(**array) for name, array in description["state"].items()}
        self.state["number"][0] = number
        self.has_started = False

    @property
    def dropped(self) -> dict[str, int]:
        """The packets that were dropped so far, by their cause."""
        return dict(zip(self.model.description["drops"], self.state["dropped"].tolist(), strict=True))

    def start(self, readings: Mapping[str, Any]) -> None:
        """Starts the controller's memory. Without this call, the first readings that the node is given do that."""
        self.has_started = True
        self._keep(self.model.functions["start"](self.state | self._sensed(readings)))

    def message(self, readings: Mapping[str, Any]) -> bytes | None:
        """Gives the packet to broadcast in this round, or None if the node stays silent."""
        results = self._call("message", self._sensed(readings))
        return results["packet"].tobytes() if results and results["sends"][0] else None

    def update(
        self, readings: Mapping[str, Any], packets: Iterable[bytes] = (), strengths: Iterable[float] | None = None
    ) -> np.ndarray | None:
        """Takes in packets, and ends the round. Gives the action, or None if the step has more rounds to go.

        `strengths` has each packet's in dBm, for a controller that reads those.
        """
        sensed = self._sensed(readings)
        size = self.model.description["packet_bytes"]
        for packet, strength in zip(packets, repeat(0.0) if strengths is None else strengths, strict=False):
            data = np.frombuffer(bytes(packet)[:size].ljust(size, b"\0"), np.uint8)
            facts: Arrays = {"length": np.array([len(packet)], np.int64), "strength": np.array([strength], np.float32)}
            self._call("receive", {"packet": data, **facts})
        return self._call("update", sensed).get("action")

    def _sensed(self, readings: Mapping[str, Any]) -> Arrays:
        """Checks the readings. The first that a node is given also start its memory."""
        sensed = {}
        for name, array in self.model.description["readings"].items():
            if name not in readings:
                raise ValueError(f"the reading '{name}' is missing")
            values = np.array(readings[name], array["dtype"], ndmin=1)
            if list(values.shape) != array["shape"]:
                raise ValueError(f"the reading '{name}' has the shape {list(values.shape)}, not {array['shape']}")
            if not np.isfinite(values).all():
                raise ValueError(f"the reading '{name}' is not finite")
            sensed[READING + name] = values
        if not self.has_started:
            self.start(readings)
        return sensed

    def _call(self, method: str, inputs: Arrays) -> Arrays:
        """Runs the present hop's function. A hop in which nothing is said has only an update."""
        hop = self.state["round"][0] % self.model.description["hops"]
        function = self.model.functions.get(f"{method}_{hop}")
        return {} if function is None else self._keep(function(self.state | inputs))

    def _keep(self, results: Arrays) -> Arrays:
        self.state |= {name.removeprefix(NEXT): values for name, values in results.items() if name.startswith(NEXT)}
        return results


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Reads an export's description, and the ONNX graph of each of its functions."""
    description = json.loads((folder / "node.json").read_bytes())
    if description["format"] != FORMAT:
        raise ValueError(f"it has format {description['format']}, and only format {FORMAT} can be read")
    return description, {name: (folder / f"{name}.onnx").read_bytes() for name in description["functions"]}


def _session(graph: bytes) -> Callable[[Arrays], Arrays]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the tensors are tiny
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    inputs = [one.name for one in session.get_inputs()]
    outputs = [one.name for one in session.get_outputs()]
    return lambda known: dict(zip(outputs, session.run(outputs, {name: known[name] for name in inputs}), strict=True))
