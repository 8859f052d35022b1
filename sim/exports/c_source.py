"""Turns an ONNX graph into C, and makes its intermediate tensors share their memory."""

import math
import re
from dataclasses import dataclass

import onnx
from emx_onnx_cgen.compiler import Compiler, CompilerOptions
from emx_onnx_cgen.errors import CompilerError

from sim.errors import InputError

DECLARATION = re.compile(r"^    (?P<type>\w+) (?P<name>tmp\w+)(?P<shape>(?:\[\d+\])+);\n", re.MULTILINE)
TEMPORARY = re.compile(r"\btmp\w+")


@dataclass(frozen=True)
class CFunction:
    """Holds the `source` of a C file with one function, and the entries of `scratch` that it needs of each C type."""

    source: str
    scratch: dict[str, int]


@dataclass(frozen=True)
class Temporary:
    """Describes an intermediate tensor, which is needed from the statement `first` to the statement `last`."""

    name: str
    type: str
    shape: list[int]
    first: int
    last: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def c_function(graph: onnx.ModelProto, name: str) -> CFunction:
    """Gives a function of this name, whose arguments are the graph's inputs and then its outputs.

    The generator gives every intermediate tensor memory of its own, which is many times what a microcontroller has.
    Here each becomes a pointer into the array `gnn_scratch_TYPE`, which all functions of a node share.
    """
    options = CompilerOptions(model_name=name, large_weight_threshold=0, large_temp_threshold_bytes=2**62)
    try:
        source = Compiler(options).compile(graph)
    except CompilerError as error:
        raise InputError(f"it cannot be written in C: {str(error).partition(' (while')[0]}") from error
    start = source.index(f"\nvoid {name}(")
    definitions, function = source[:start], source[start:]
    definitions = re.sub(r"^extern const .*\n", "", definitions, flags=re.MULTILINE)
    definitions = re.sub(r"^const EMX_UNUSED", "static const EMX_UNUSED", definitions, flags=re.MULTILINE)

    temporaries = _temporaries(function)
    offsets = _offsets(list(temporaries.values()))
    scratch: dict[str, int] = {}
    for one in temporaries.values():
        scratch[one.type] = max(scratch.get(one.type, 0), offsets[one.name] + one.size)

    def pointer(declaration: re.Match[str]) -> str:
        one = temporaries[declaration["name"]]
        rows = "".join(f"[{length}]" for length in one.shape[1:])
        return f"    {one.type} (*const {one.name}){rows} = (void *)(gnn_scratch_{one.type} + {offsets[one.name]});\n"

    arrays = "".join(f"\nextern {c_type} gnn_scratch_{c_type}[];" for c_type in scratch)
    return CFunction(f"{definitions}{arrays}\n{DECLARATION.sub(pointer, function)}", scratch)


def _temporaries(function: str) -> dict[str, Temporary]:
    """Finds the intermediate tensors in the function's text, in which each line is a declaration or a call."""
    used: dict[str, list[int]] = {}
    for number, statement in enumerate(DECLARATION.sub("", function).splitlines()):
        for name in TEMPORARY.findall(statement):
            used.setdefault(name, []).append(number)
    temporaries = {}
    for found in DECLARATION.finditer(function):
        shape = [int(length) for length in re.findall(r"\d+", found["shape"])]
        statements = used.get(found["name"], [0])
        temporaries[found["name"]] = Temporary(found["name"], found["type"], shape, statements[0], statements[-1])
    return temporaries


def _offsets(temporaries: list[Temporary]) -> dict[str, int]:
    """Places the largest tensors first, each in the lowest gap among those of its type that are needed with it."""
    placed: list[tuple[int, Temporary]] = []
    for new in sorted(temporaries, key=lambda one: -one.size):
        offset = 0
        for start, old in sorted(placed, key=lambda pair: pair[0]):
            is_needed_too = old.type == new.type and old.first <= new.last and new.first <= old.last
            if is_needed_too and start < offset + new.size:
                offset = max(offset, start + old.size)
        placed.append((offset, new))
    return {one.name: offset for offset, one in placed}
