"""Writes the files of an export."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import onnx

from sim.exports import runtime
from sim.exports.answer import export_answer
from sim.exports.c_source import CFunction
from sim.exports.packets import EXPONENT_BITS, HEADER
from sim.exports.program import NodeProgram
from sim.exports.table import REMEMBERED
from sim.worlds.world import World

TEMPLATES = ("README.md", "Makefile", "node.h", "node.c", "check.c")
NAMES = (*TEMPLATES, "node.py", "node.json", "vectors.txt")  # beside those of the functions
C_TYPES = {"float32": "float", "bool": "bool"}  # any other is named as in numpy, with _t
C_WORDS = {"auto", "bool", "break", "case", "char", "const", "default", "do", "double", "else", "float", "for", "if"}
C_WORDS |= {"int", "long", "register", "return", "short", "signed", "static", "switch", "union", "void", "while"}


def write_files(
    folder: Path,
    description: dict[str, Any],
    *,
    program: NodeProgram,
    world: World,
    graphs: Mapping[str, onnx.ModelProto],
    sources: Mapping[str, CFunction],
    vectors: Iterable[str],
) -> None:
    (folder / "node.json").write_text(json.dumps(description, indent=1) + "\n")
    (folder / "vectors.txt").write_text("\n".join(vectors) + "\n")
    shutil.copyfile(runtime.__file__, folder / "node.py")
    for name, graph in graphs.items():
        onnx.save(graph, folder / f"{name}.onnx")
        (folder / f"{name}.c").write_text(sources[name].source, "utf-8")

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_name": _c_name, "declared": _declared}
    known = {
        **description,
        "answer": export_answer(description),
        "program": program,
        "quantities": world.quantities,
        "labels": None if world.graph is None else world.labels,
        "signatures": {name: _signature(graph) for name, graph in graphs.items()},
        "header": HEADER,
        "exponent_bits": EXPONENT_BITS,
        "remembered": REMEMBERED,
    }
    for name in TEMPLATES:
        (folder / name).write_text(environment.get_template(f"{name}.jinja").render(known), "utf-8")


def _signature(model: onnx.ModelProto) -> dict[str, dict[str, Any]]:
    """Gives the shape and the type of each argument of the graph's C function."""
    arguments = {}
    for is_input, values in ((True, model.graph.input), (False, model.graph.output)):
        for value in values:
            tensor = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
            shape = [axis.dim_value for axis in tensor.shape.dim]
            arguments[value.name] = {"shape": shape, "dtype": dtype, "is_input": is_input}
    return arguments


def _c_name(name: str) -> str:
    """Turns the name of one of the user's readings into one that C allows."""
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"the_{plain}" if plain in C_WORDS or not plain[:1].isalpha() else plain


def _declared(array: dict[str, Any], name: str) -> str:
    c_type = C_TYPES.get(array["dtype"], f"{array['dtype']}_t")
    return f"{c_type} {_c_name(name)}" + "".join(f"[{length}]" for length in array["shape"])
