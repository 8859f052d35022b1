"""Runs the user's own Python files, and the modules and packages beside them that they import.

Each file or package gets a module name that holds a hash of its text and of all that it imports from its folder, and
those imports are redirected to such names. So an edit makes a new module, two folders never collide, `sys.path` stays
as it is, and an actor needs only the texts.
"""

import ast
import hashlib
import importlib
import importlib.abc
import importlib.util
import linecache
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from sim.errors import OUR_PACKAGES

NEVER_SHADOWED = {*OUR_PACKAGES, *sys.stdlib_module_names, "__main__"}


@dataclass(frozen=True)
class OwnSource:
    """Holds all that is needed to run one module of the user's, on any machine."""

    path: Path
    text: bytes
    redirects: dict[str, str]  # the module that stands for each name that it imports from its folder
    files: tuple[Path, ...]  # its own file, and all that it imports from its folder, directly or not


SOURCES: dict[str, OwnSource] = {}
"""Every module of the user's that this process can import, by its name."""


def load_file(path: Path) -> ModuleType:
    """Imports a file as it is on disk now. It runs only once, until it or something that it imports is edited."""
    roots = _read_with_imports(path)
    names = {root: _module_name(root, roots) for root in roots}
    sources = {}
    for root, found in roots.items():
        redirects = {name: names[neighbour] for name, neighbour in found.neighbours.items()}
        files = tuple(file for reached in _reached(root, roots) for file in roots[reached].texts if file.is_file())
        for file, text in found.texts.items():
            sources[names[root] + _submodule(root, file)] = OwnSource(file, text, redirects, files)
    _register(sources)
    return importlib.import_module(names[path])


def pack_sources() -> bytes:
    """Gives the text of every module that was loaded, for `install_sources` in another process."""
    return pickle.dumps(SOURCES)


def install_sources(packed: bytes) -> None:
    """Lets this process import the modules that another one has loaded."""
    _register(pickle.loads(packed))


def _register(sources: dict[str, OwnSource]) -> None:
    SOURCES.update(sources)
    for source in sources.values():  # so that a traceback shows the text that ran
        lines = source.text.decode(errors="replace").splitlines(keepends=True)
        linecache.cache[str(source.path)] = (len(source.text), None, lines, str(source.path))
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)


@dataclass(frozen=True)
class _Root:
    """Holds what was read from a lone file, or from a package's whole folder."""

    texts: dict[Path, bytes]
    neighbours: dict[str, Path]  # the other roots that it imports, by the names that it uses for them


def _read_with_imports(path: Path) -> dict[Path, _Root]:
    """Reads a file, and every file or package in its folder that it imports, directly or not."""
    roots: dict[Path, _Root] = {}
    waiting = [path]
    while waiting:
        root = waiting.pop()
        if root in roots:
            continue
        texts = _package_texts(root) if root.is_dir() else {root: root.read_bytes()}
        imported = {name for text in texts.values() for name in _imported_names(text)}
        neighbours = {name: found for name in imported if (found := _neighbour(path.parent, name))}
        roots[root] = _Root(texts, neighbours)
        waiting.extend(neighbours.values())
    return roots


def _package_texts(folder: Path) -> dict[Path, bytes]:
    """Reads every module in a folder and below it. A folder of modules with no `__init__.py` is given an empty one."""
    texts: dict[Path, bytes] = {}
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name.isidentifier():
            texts |= _package_texts(path)
        elif path.suffix == ".py" and path.stem.isidentifier() and path.is_file():
            texts[path] = path.read_bytes()
    if texts:
        texts.setdefault(folder / "__init__.py", b"")
    return texts


def _imported_names(text: bytes) -> Iterator[str]:
    """Yields the first part of each absolute import's name, also from inside functions."""
    with suppress(SyntaxError, ValueError):  # it is reported, with its line, if the module is ever run
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _neighbour(folder: Path, name: str) -> Path | None:
    """Finds the package or file in the folder that `import name` means, in the order that Python looks for them."""
    if name in NEVER_SHADOWED:
        return None
    package = folder / name
    file = folder / f"{name}.py"
    if (package / "__init__.py").is_file():
        return package
    if file.is_file():
        return file
    if package.is_dir() and not _is_installed(name) and _package_texts(package):
        return package
    return None


def _is_installed(name: str) -> bool:
    """Says whether Python finds a module or a proper package of this name, which goes before a plain folder."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # it is loaded, and does not say from where
        return True
    return spec is not None and spec.origin is not None


def _reached(start: Path, roots: dict[Path, _Root]) -> list[Path]:
    """Lists a root and all those that it imports, directly or not."""
    reached = {start}
    while more := {neighbour for root in reached for neighbour in roots[root].neighbours.values()} - reached:
        reached |= more
    return sorted(reached)


def _module_name(root: Path, roots: dict[Path, _Root]) -> str:
    texts = [(str(path), text) for reached in _reached(root, roots) for path, text in roots[reached].texts.items()]
    digest = hashlib.sha256(repr((str(root), texts)).encode()).hexdigest()
    return f"own_{root.stem.replace('.', '_')}_{digest[:16]}"


def _submodule(root: Path, file: Path) -> str:
    """Gives what follows the root's own name in the name of a file's module, such as `.filters.kalman`."""
    if file == root:
        return ""
    parts = file.relative_to(root).with_suffix("").parts
    return "".join(f".{part}" for part in parts if part != "__init__")


class _Importer:
    """Serves the modules in SOURCES to Python's import system."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in SOURCES:
            return None
        file = SOURCES[name].path
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(name, file, loader=_Loader(), submodule_search_locations=folders)


class _Loader(importlib.abc.Loader):
    """Runs a module's text, with its imports of its neighbours redirected."""

    def exec_module(self, module: ModuleType) -> None:
        source = SOURCES[module.__name__]
        tree = ast.parse(source.text, source.path)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                node.names = [new for alias in node.names for new in _redirected_aliases(alias, source.redirects)]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                node.module = _redirected(node.module, source.redirects)
        exec(compile(ast.fix_missing_locations(tree), source.path, "exec"), vars(module))


def _redirected(name: str, redirects: dict[str, str]) -> str:
    first, dot, rest = name.partition(".")
    return redirects.get(first, first) + dot + rest


def _redirected_aliases(alias: ast.alias, redirects: dict[str, str]) -> list[ast.alias]:
    """Rewrites one name of an `import` statement so that it binds the same variable as before."""
    first = alias.name.partition(".")[0]
    if first not in redirects:
        return [alias]
    whole = ast.alias(_redirected(alias.name, redirects), alias.asname or first)
    if alias.asname:
        return [whole]
    return [whole, ast.alias(redirects[first], first)]  # `import a.b` runs a.b, and binds a


_IMPORTER = _Importer()
