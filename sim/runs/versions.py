"""The releases that a run was made with."""

import platform
from functools import cache
from importlib import metadata

LIBRARIES = ("gnn-sim", "numpy", "scipy", "torch", "numba", "ray")


def versions() -> dict[str, str | None]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@cache
def version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:  # run from a checkout that is not installed
        return None
