"""The errors that a user is meant to read."""

import difflib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from typing import NoReturn

from gnn.pyg.errors import PygError

OUR_PACKAGES = ("sim", "agents", "gnn", "scenarios")


class SimError(Exception):
    """The root of every error that gnn-sim raises on purpose."""


class InputError(SimError):
    """A scenario, an option or an input file is wrong. The command exits with status 2."""


class RunError(SimError):
    """A run started and could not finish. The command exits with status 1."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Gives the end of an error message: the valid name nearest to `name`, or else the first few valid names."""
    names = list(valid)
    spelled = {candidate.lower(): candidate for candidate in names[:10_000]}
    if nearest := difflib.get_close_matches(name.lower(), spelled, n=1, cutoff=0.6):
        return f"did you mean '{spelled[nearest[0]]}'?"
    return f"valid: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"


def require_extra(extra: str, *modules: str) -> None:
    """Says what to install, unless these modules of an optional extra are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"this needs {module}; in gnn-sim's folder, install it with: pip install '.[{extra}]'")


def is_user_code(value: object) -> bool:
    """Says whether the value is of one of the user's own classes."""
    return type(value).__module__.partition(".")[0] not in OUR_PACKAGES


def in_own_code(error: BaseException) -> str | None:
    """Describes the error with the last line of the user's own code that it passed through, if there is one."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))[1:]):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        file = frame.f_code.co_filename
        if package not in OUR_PACKAGES and package not in sys.stdlib_module_names and "-packages" not in file:
            return f"{file}, line {line}: {type(error).__name__}: {error}"
    return None


def blame_own_code(error: Exception, when: str) -> NoReturn:
    """Raises the error again. One that came from the user's own code becomes a RunError that names the line."""
    if isinstance(error, PygError):
        raise RunError(f"{when}: {error}") from error
    where = None if isinstance(error, SimError) else in_own_code(error)
    if where is None:
        raise error
    raise RunError(f"{when}: {where}") from error
