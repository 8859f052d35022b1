"""Works around the gaps in torch's exporter, ONNX Runtime and the C generator that ordinary controllers meet."""

from collections.abc import Sequence
from typing import Any

import onnx
import onnx_ir as ir
import torch
from onnx.helper import make_node
from onnx_ir.passes import common as passes
from onnxscript import opset18, optimizer

aten = torch.ops.aten
CLAMPS = (aten.clamp.default, aten.clamp_.default, aten.clip.default)


def _flip(self: Any, dims: Sequence[int]) -> Any:
    """Reverses axes by gathering, since the C generator has no slices that step backwards."""
    for axis in dims:
        self = opset18.Gather(self, opset18.Constant(value_ints=list(range(self.shape[axis]))[::-1]), axis=axis)
    return self


TRANSLATIONS: dict[Any, Any] = {aten.flip.default: _flip}


def repair_trace(traced: torch.export.ExportedProgram) -> None:
    """Gives the arguments of some operations one type, where torch does so by itself and its exporter does not."""
    graph = traced.graph
    for node in graph.nodes:
        if node.target in CLAMPS and node.meta["val"].is_floating_point():
            node.args = tuple(float(limit) if isinstance(limit, int) else limit for limit in node.args)
        elif node.target is aten.stack.default:
            with graph.inserting_before(node):
                parts = [_as_type(part, node.meta["val"].dtype) for part in node.args[0]]
            node.update_arg(0, parts)
    traced.graph_module.recompile()


def _as_type(node: torch.fx.Node, dtype: torch.dtype) -> torch.fx.Node:
    if node.meta["val"].dtype == dtype:
        return node
    converted = node.graph.call_function(aten._to_copy.default, (node,), {"dtype": dtype})
    converted.meta = node.meta | {"val": node.meta["val"].to(dtype)}
    return converted


def simplify(model: ir.Model) -> None:
    """Does what the exporter's own optimizer does, less its rewriting rules.

    Those take a number below 1e-8 for zero, and so drop the small term that keeps a division finite.
    """
    optimizer.inline(model)
    optimizer.fold_constants(model, onnx_shape_inference=True)
    ir.passes.Sequential(
        passes.RemoveUnusedNodesPass(),
        passes.RemoveUnusedOpsetsPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.OutputFixPass(),
        passes.NameFixPass(),
    )(model)


def repair_graph(graph: onnx.GraphProto) -> None:
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)}
    nodes = _copies_of_constant_outputs(graph)
    for node in graph.node:
        chooses_booleans = node.op_type == "Where" and types.get(node.output[0]) == onnx.TensorProto.BOOL
        nodes += _as_logic(node) if chooses_booleans else [node]
    graph.CopyFrom(
        onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer, None, graph.value_info)
    )


def _copies_of_constant_outputs(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Makes an operation of each output that is a constant, which the C generator would otherwise leave unwritten."""
    outputs = {output.name for output in graph.output}
    copies = []
    for tensor in graph.initializer:
        if tensor.name in outputs:
            copies.append(make_node("Identity", [f"constant_{tensor.name}"], [tensor.name]))
            tensor.name = f"constant_{tensor.name}"
    return copies


def _as_logic(where: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Writes out a choice between booleans, which ONNX Runtime lacks."""
    condition, first, second = where.input
    (result,) = where.output
    return [
        make_node("And", [condition, first], [f"{result}_first"]),
        make_node("Not", [condition], [f"{result}_not"]),
        make_node("And", [f"{result}_not", second], [f"{result}_second"]),
        make_node("Or", [f"{result}_first", f"{result}_second"], [result]),
    ]
