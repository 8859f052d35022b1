"""Estimates the flash, the memory and the operations that a node's C takes."""

import math
from collections.abc import Mapping

import numpy as np
import onnx

from sim.exports.runtime import NEXT, Arrays

CODE_BYTES = 45  # of Thumb-2 code for an operation of the graph, on average
LIBRARY_BYTES = 5_000  # of the mathematical functions, and of dividing 64-bit numbers
STACK_BYTES = 500  # beside the next state
C_BYTES = {"float": 4, "double": 8, "bool": 1} | {f"{u}int{8 * n}_t": n for u in ("", "u") for n in (1, 2, 4, 8)}
MOVES = {"Reshape", "Unsqueeze", "Squeeze", "Slice", "Split", "Concat", "Expand", "Transpose", "Identity", "Gather"}


def needs(graphs: Mapping[str, onnx.ModelProto], state: Arrays, scratch: dict[str, int], slots: int) -> dict[str, int]:
    """Gives the bytes of `flash` and of `memory`, and the `operations` of a step with a packet for each slot."""
    tensors = [tensor for model in graphs.values() for tensor in model.graph.initializer]
    constants = sum(onnx.numpy_helper.to_array(tensor).nbytes for tensor in tensors)
    code = LIBRARY_BYTES + CODE_BYTES * sum(len(model.graph.node) for model in graphs.values())
    next_state = max(
        sum(state[one.name.removeprefix(NEXT)].nbytes for one in model.graph.output if one.name.startswith(NEXT))
        for model in graphs.values()
    )
    memory = sum(values.nbytes for values in state.values()) + next_state + STACK_BYTES
    memory += sum(C_BYTES[c_type] * entries for c_type, entries in scratch.items())
    calls = {"start": 0, "message": 1, "receive": slots, "update": 1}
    operations = sum(calls[name.partition("_")[0]] * _operations(model.graph) for name, model in graphs.items())
    return {"flash": constants + code, "memory": memory, "operations": operations}


def _operations(graph: onnx.GraphProto) -> int:
    """Counts the arithmetic on single numbers. A product of matrices takes a multiplication and an addition a term."""
    values = (*graph.input, *graph.value_info, *graph.output)
    shapes = {one.name: [axis.dim_value for axis in one.type.tensor_type.shape.dim] for one in values}
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    total = 0
    for node in graph.node:
        sizes = [math.prod(shapes.get(name, ())) for name in (*node.input[:1], *node.output)]
        if node.op_type in ("MatMul", "Gemm"):
            total += 2 * sizes[-1] * shapes[node.input[0]][-1]
        elif node.op_type not in MOVES:
            total += int(np.max(sizes)) if node.op_type.startswith(("Reduce", "Arg")) else sizes[-1]
    return total
