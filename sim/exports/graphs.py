"""Turns the functions of a node's program into ONNX graphs."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from sim.errors import InputError, in_own_code
from sim.exports.program import Function, NodeProgram
from sim.exports.repairs import TRANSLATIONS, repair_graph, repair_trace, simplify

OPSET = 18


class Positional(nn.Module):
    """Shows one function of a node's program as torch exports it: a module that takes and gives tensors in order."""

    def __init__(self, program: NodeProgram, function: Function, inputs: list[str]) -> None:
        super().__init__()
        self.controller = program.controller  # so that its parameters are the module's
        self.function = function
        self.inputs = inputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        results = self.function(dict(zip(self.inputs, tensors, strict=True)))
        return tuple(values.clone() for values in results.values())


def graph_of(program: NodeProgram, name: str) -> onnx.ModelProto:
    """Gives the ONNX model of one function. It has only the inputs that the function uses."""
    function = program.functions()[name]
    inputs = program.example_inputs()
    outputs = function(inputs)
    inputs = {key: values for key, values in inputs.items() if key not in outputs}
    module = Positional(program, function, list(inputs)).eval()
    try:
        with _quietly():
            traced = torch.export.export(module, tuple(inputs.values()), strict=False)
            _require_fixed_shapes(traced)
            repair_trace(traced)
            names: dict[str, Any] = {"input_names": list(inputs), "output_names": list(outputs)}
            exported = torch.onnx.export(
                traced,
                opset_version=OPSET,
                custom_translation_table=TRANSLATIONS,
                optimize=False,
                verbose=False,
                **names,
            )
            assert exported is not None
            simplify(exported.model)
    except Exception as error:
        raise InputError(f"its `{name.partition('_')[0]}` cannot be exported: {_cause(error)}") from error
    model = exported.model_proto
    repair_graph(model.graph)
    _trim(model)
    return model


def _require_fixed_shapes(traced: torch.export.ExportedProgram) -> None:
    for node in traced.graph.nodes:
        value = node.meta.get("val")
        if isinstance(value, Tensor) and not all(isinstance(length, int) for length in value.shape):
            raise ValueError(f"the shape that {node.target} gives depends on the values; use torch.where")
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and "dropout" not in node.name:
            raise ValueError(f"{node.target} draws random numbers, and a node has no generator")


def _cause(error: BaseException) -> str:
    """Gives the first line of the error at the root of this one, with its place in the user's code if it has one."""
    while error.__cause__ is not None:
        error = error.__cause__
    cause = (in_own_code(error) or str(error)).strip().partition("\n")[0]
    if type(error).__name__ == "GuardOnDataDependentSymNode":
        place = cause.partition(type(error).__name__)[0] if in_own_code(error) else ""
        return f"{place}it branches on the value of a tensor, or makes a Python number of one; use torch.where"
    return cause


def _trim(model: onnx.ModelProto) -> None:
    """Drops the inputs that nothing reads, and the notes on where each operation came from, which name local paths."""
    graph = model.graph
    read = {name for node in graph.node for name in node.input}
    used = [one for one in graph.input if one.name in read]
    del graph.input[:]
    graph.input.extend(used)
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Keeps the exporter's remarks on its own internals from the user."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
