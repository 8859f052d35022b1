"""Makes sure that the names `agents`, `gnn` and `scenarios` lead to our packages, since others use those names too."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def require_our_packages() -> None:
    """Raises an ImportError that names any module which hides one of our packages.

    Our `agents` has no __init__.py, so it can share its name with another package, such as that of openai-agents.
    """
    for name in ("agents", "gnn", "scenarios"):
        spec = find_spec(name)
        if spec is None:
            raise ImportError(f"gnn-sim's package '{name}' cannot be found; install gnn-sim again")
        folders = [Path(folder).resolve() for folder in spec.submodule_search_locations or ()]
        if (ROOT / name).resolve() in folders:
            continue
        if name == "agents" and folders:
            import_module(name).__path__.append(str(ROOT / name))
        else:
            hider = spec.origin or folders[0]
            raise ImportError(f"{hider} hides gnn-sim's own package '{name}'; rename it, or move it off the path")
