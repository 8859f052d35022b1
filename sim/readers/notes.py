"""Collects a line on how each input file was read, which a run prints and keeps in its summary."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_NOTES: ContextVar[list[str]] = ContextVar("notes")


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Gives a list that receives the line of every file that is read within the block, also by a user's own class."""
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(token)


def note(path: Path, facts: Iterable[str]) -> None:
    """Notes the facts on how a file was read. Outside `collected_notes` this does nothing."""
    _NOTES.get([]).append(f"{path.name}: {'; '.join(facts)}")


def counted(count: int, noun: str, plural: str = "") -> str:
    """Spells a count with its noun, as in `1 node` and `1,200 nodes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
