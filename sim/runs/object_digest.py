"""A digest of Python objects and of the code that they run, which is the same in every process that has the same.

A pickle will not do. It holds addresses and random numbers, so that a script could never resume its own run, and it
only names what can be imported, so that it would miss an edit.
"""

import copyreg
import dis
import hashlib
import importlib.util
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, reduce
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import torch

from sim import own_modules
from sim.errors import OUR_PACKAGES

ATOMS = (type(None), bool, int, float, complex, str)
IMMUTABLE = (tuple, frozenset, CodeType)
HEAP_TYPE = 1 << 9  # the flag of a class that was made while Python ran
# What Python and pydantic keep in a class for themselves. It follows from the rest, and some of it comes with use.
BOOKKEEPING = ("__pydantic", "__slotnames__", "__annotat", "__signature__", "__firstlineno__", "_abc_")
ACCESSORS = ("__dict__", "__weakref__")  # every plain class has them, and pickle cannot describe them


def object_digest(start: object) -> bytes:
    """Hashes all that an object holds, and the user's own classes, functions and globals that it can reach."""
    digest = hashlib.sha256()
    seen: dict[int, tuple[int, object]] = {}  # the object is kept, so that no other takes its id
    waiting = [start]
    while waiting:
        value = waiting.pop()
        if type(value) is bytes:
            digest.update(hashlib.sha256(value).digest())
        elif type(value) in ATOMS:
            digest.update(f"{value!r};".encode())
        elif id(value) in seen:
            digest.update(f"seen {seen[id(value)][0]};".encode())
        else:
            if not isinstance(value, IMMUTABLE):  # whether equal ones are shared differs between processes
                seen[id(value)] = (len(seen), value)
            parts = _parts(value)
            digest.update(f"{type(value).__name__} of {len(parts)};".encode())
            waiting.extend(parts)
    return digest.digest()


def file_digest(path: Path) -> bytes:
    """Hashes a file's contents. It is read again only when it has changed."""
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=256)
def _file_digest(path: Path, size: int, changed: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _parts(value: Any) -> list[Any]:
    """Lists the objects that together say what a value is."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) in (set, frozenset):
        return sorted(value, key=repr)
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not torch.nn.parameter.is_lazy(value):
        entries = value.detach().cpu().resolve_conj().flatten().clone(memory_format=torch.contiguous_format)
        return [str(value.dtype), tuple(value.shape), value.requires_grad, entries.view(torch.uint8).numpy().tobytes()]
    if isinstance(value, ModuleType):
        return _module_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
    if isinstance(value, CellType):
        with suppress(ValueError):  # the variable has no value yet
            return [value.cell_contents]
        return []
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, classmethod | staticmethod):
        return [value.__func__]
    return _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    """Lists what pickle would save of an object. One that does not tell never counts as the same again."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        return [uuid.uuid4().hex]
    if isinstance(reduced, str):
        return [reduced, getattr(value, "__wrapped__", None)]
    maker, arguments, *rest = reduced
    state = rest[:1]
    items = [list(iterator or ()) for iterator in rest[1:3]]
    return [type(value), maker, arguments, *state, *items]


def _module_parts(module: ModuleType) -> list[Any]:
    if not _is_editable(module):
        return [_origin(module.__name__)]
    members = {name: member for name, member in vars(module).items() if not name.startswith("__")}
    return [_origin(module.__name__), members]


def _class_parts(own_class: type) -> list[Any]:
    name = [_origin(own_class.__module__), own_class.__qualname__]
    module = sys.modules.get(own_class.__module__)
    found = reduce(lambda owner, part: getattr(owner, part, None), own_class.__qualname__.split("."), module)
    is_built_in = not own_class.__flags__ & HEAP_TYPE
    if is_built_in or (module is not None and found is own_class and not _is_editable(module)):
        return name
    members = {key: member for key, member in vars(own_class).items() if not key.startswith(BOOKKEEPING + ACCESSORS)}
    return [*name, own_class.__bases__, members]


def _function_parts(function: FunctionType) -> list[Any]:
    namespace = function.__globals__
    module = sys.modules.get(namespace.get("__name__", ""))
    parts = [_origin(namespace.get("__name__", "")), function.__qualname__, function.__closure__]
    if module is not None and vars(module) is namespace and not _is_editable(module):
        return parts
    instructions = list(_instructions(function.__code__))
    names = [step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    used = {name: namespace[name] for name in names if name in namespace}
    defaults = [function.__defaults__, function.__kwdefaults__]
    return [*parts, function.__code__, *defaults, vars(function), used, list(_own_imports(instructions, namespace))]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yields the instructions of a function, and of the functions within it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _own_imports(instructions: list[dis.Instruction], namespace: dict[str, Any]) -> Iterator[ModuleType]:
    """Imports the user's own modules that a function would import only when it is called."""
    for level, names, step in zip(instructions, instructions[1:], instructions[2:], strict=False):
        if step.opname != "IMPORT_NAME":
            continue
        with suppress(Exception):  # the function meets the same error, if it gets that far
            first = step.argval.partition(".")[0]
            spec = None if level.argval else importlib.util.find_spec(first)
            if level.argval or (spec is not None and not _is_library(first, spec.origin)):
                yield __import__(step.argval, namespace, None, names.argval, level.argval)


def _is_library(name: str, file: str | None) -> bool:
    package = name.partition(".")[0]
    return package in OUR_PACKAGES or package in sys.stdlib_module_names or "-packages" in (file or "")


def _is_editable(module: ModuleType) -> bool:
    """Says whether a module's name may stand for other code later. That of a scenario's own file holds its hash."""
    package = sys.modules.get(module.__name__.partition(".")[0], module)
    file = vars(package).get("__file__") or vars(module).get("__file__")
    return module.__name__ not in own_modules.SOURCES and not _is_library(module.__name__, file)


def _origin(name: str) -> tuple[str, bytes]:
    """Gives a module's name with the digest of its file, which is what an actor would import."""
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    is_counted = name.partition(".")[0] not in own_modules.NEVER_SHADOWED and name not in own_modules.SOURCES
    if is_counted and file and file.endswith(".py") and Path(file).is_file():
        return name, file_digest(Path(file))
    return name, b""
