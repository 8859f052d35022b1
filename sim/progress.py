"""How a long command tells its caller where it stands."""

from collections.abc import Callable

PLAN = "at most "  # a task that begins so states how much work lies ahead, and is always shown

Progress = Callable[[str, float], None]
"""Is told what is being done, and how much of it is done, from 0 to 1."""


def quiet(task: str, done: float) -> None:
    """The progress that shows nothing."""
