"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable


class SimError(Exception):
    """The root of every error that gnn-sim raises on purpose."""


class InputError(SimError):
    """A scenario, an option or an input file is wrong. The command exits with status 2."""


class RunError(SimError):
    """A run started and could not finish. The command exits with status 1."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The tail of an error message: the valid name nearest to `name`, or else the first few valid names."""
    names = list(valid)
    spelled = {candidate.lower(): candidate for candidate in names[:10_000]}
    if nearest := difflib.get_close_matches(name.lower(), spelled, n=1, cutoff=0.6):
        return f"did you mean '{spelled[nearest[0]]}'?"
    return f"valid: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"
