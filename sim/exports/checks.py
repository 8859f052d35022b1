"""Makes sure that an export gives the simulator's numbers, before any file of it is written."""

from itertools import cycle
from typing import Any

import numpy as np
import torch

from sim.errors import InputError
from sim.exports.packets import Layout
from sim.exports.program import Function, NodeProgram
from sim.exports.recording import Recording
from sim.exports.runtime import Arrays, Model
from sim.exports.vectors import Round, answers, recorded_rounds

TOLERANCE = 1e-3  # of the actions' range; far above the rounding of float32


def in_torch(program: NodeProgram, description: dict[str, Any]) -> Model:
    """Gives the model that runs the program's functions as they are written, and not as they were exported."""
    examples = program.example_inputs()  # these stand in for the readings that no graph uses

    def on_arrays(function: Function) -> Any:
        def call(arrays: Arrays) -> Arrays:
            results = function(examples | {name: torch.tensor(values) for name, values in arrays.items()})
            return {name: values.numpy() for name, values in results.items()}

        return call

    return Model(description, {name: on_arrays(function) for name, function in program.functions().items()})


def distance_from_simulator(program: NodeProgram, model: Model, recording: Recording) -> float:
    """Gives the largest difference from the recorded actions of some nodes, as a share of the actions' range."""
    differences = []
    for node in recording.nodes(model.description["nodes"]):
        actions = answers(model, node, recorded_rounds(program, recording, node)).of_steps()
        differences.append(abs(actions - recording.actions[:, node].numpy()).max())
    return float(np.max(differences)) / recording.action_range


def require_same_alone(program: NodeProgram, model: Model, recording: Recording) -> None:
    """Refuses a controller that acts otherwise on one node than among all. `program` must drop and round nothing."""
    distance = distance_from_simulator(program, model, recording)
    if not distance <= TOLERANCE:
        found = f"run on one node alone, its actions differ from the simulator's by {distance:.2g} of their range"
        causes = "it may mix the rows of several nodes, or keep something outside the memory that `start` gives"
        raise InputError(f"{found}; {causes}")


def require_same_answers(program: NodeProgram, exported: Model, node: int, rounds: list[Round], scale: float) -> None:
    """Refuses graphs that do not do what the functions that they were made from do. `scale` is the actions' range."""
    found = answers(exported, node, rounds)
    wanted = answers(in_torch(program, exported.description), node, rounds)
    layouts = cycle(program.layouts)
    speak_alike = all(map(_are_alike, layouts, found.packets, wanted.packets))
    act_alike = np.allclose(found.of_steps(), wanted.of_steps(), TOLERANCE, TOLERANCE * scale, equal_nan=True)
    if not (speak_alike and act_alike and found.dropped == wanted.dropped):
        causes = "it may keep something in an attribute, or use an operation that torch exports wrongly"
        raise InputError(f"its ONNX gives other results than its own code; {causes}")


def _are_alike(layout: Layout, first: bytes | None, second: bytes | None) -> bool:
    """Says whether two packets differ by no more than rounding, which can also move a number's last bit."""
    if first is None or second is None:
        return first == second
    (header, numbers), (other_header, others) = (layout.unpacked(torch.tensor([*data])) for data in (first, second))
    allowed = TOLERANCE * others.abs().max() + others.abs() / layout.reals.unit
    return torch.equal(header, other_header) and bool(((numbers - others).abs() <= allowed).all())
