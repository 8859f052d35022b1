"""Gives kernels the processor's vector registers, since numba cannot be made to keep a sum in one across a loop.

`Lanes` are neighbouring numbers of one row of an array, on which +, * and / act all at once. Those that would lie
beyond the row's end are read as zeros and are not written. The columns of such an array must be adjacent in memory.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

FEATURES = binding.get_host_cpu_features()
BITS = 512 if FEATURES.get("avx512f") else 256
ARE_NATIVE = bool(FEATURES.get("avx2"))  # other processors give the same results, but read a row's end slowly

Built = tuple[Any, Callable[..., Any]]
"""An intrinsic's signature, and the function that writes its instructions."""


class Lanes(types.Type):
    """The type of a register that is full of real numbers of one `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = BITS // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


@intrinsic
def count(_: Any, array: Any) -> Built:
    """Gives the number of an array's elements that fit into a register."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Lanes(array.dtype).count)


@intrinsic
def filled(_: Any, array: Any, value: Any) -> Built:
    """Gives lanes of the array's dtype that all hold one value."""
    lanes = Lanes(array.dtype)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, context.cast(builder, arguments[1], value, array.dtype), lanes.count)

    return lanes(array, value), write


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Built:
    """Reads `array[row, column:]`, as far as the lanes reach."""
    lanes = Lanes(array.dtype)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, alignment, mask = _place(context, builder, array, *arguments)
        zeros = ir.Constant(context.get_value_type(lanes), None)
        return _call(builder, f"masked.load.{_suffix(lanes)}.p0", zeros.type, pointer, alignment, mask, zeros)

    return lanes(array, types.intp, types.intp), write


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Built:
    """Writes the lanes into `array[row, column:]`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _place(context, builder, array, *arguments[:3])
        _call(builder, f"masked.store.{_suffix(lanes)}.p0", ir.VoidType(), arguments[3], *place)

    return types.void(array, types.intp, types.intp, lanes), write


@intrinsic
def total(_: Any, lanes: Any) -> Built:
    """Sums the lanes."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant(lanes.dtype, -0.0)
        result = _call(builder, f"vector.reduce.fadd.{_suffix(lanes)}", zero.type, zero, arguments[0])
        result.fastmath.add("reassoc")
        return result

    return lanes.dtype(lanes), write


@intrinsic
def clipped(_: Any, lanes: Any, low: Any, high: Any) -> Built:
    """Keeps each lane between two others. A NaN stays a NaN."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, least, most = arguments
        values = builder.select(builder.fcmp_ordered(">", least, values), least, values)
        return builder.select(builder.fcmp_ordered("<", most, values), most, values)

    return lanes(lanes, low, high), write


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    """Gives lanes an arithmetic operator. A product and a sum that follows it may become one instruction."""

    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Built:
        def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return first(first, second), write

    @overload(python_operator)
    def for_lanes(first, second):  # type: ignore[no-untyped-def]  # numba wants it to be declared as the lambda is
        if isinstance(first, Lanes) and first == second:
            return lambda first, second: apply(first, second)
        return None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _place(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> tuple[Any, Any, Any]:
    """Gives the address of an element, its alignment, and the mask of the lanes from there to the row's end."""
    lanes = Lanes(kind.dtype)
    whole = ir.IntType(32)
    view = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, view, [row, column])
    left = builder.trunc(builder.sub(builder.extract_value(view.shape, 1), column), whole)
    numbers = ir.Constant(ir.VectorType(whole, lanes.count), list(range(lanes.count)))
    mask = builder.icmp_signed("<", numbers, _repeated(builder, left, lanes.count))
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer()), whole(1), mask


def _repeated(builder: Any, value: Any, times: int) -> Any:
    whole = ir.IntType(32)
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, times), None), value, whole(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(whole, times), None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _suffix(lanes: Lanes) -> str:
    return f"v{lanes.count}f{lanes.dtype.bitwidth}"
