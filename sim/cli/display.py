"""The progress bar and what a command prints of its result."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import progress
from rich.console import Console
from rich.table import Table

from sim.progress import PLAN
from sim.reports.tables import Cells, TextTable, column_widths

if TYPE_CHECKING:
    from sim.progress import Progress
    from sim.result import Result

TABLE_ROWS = 30
SHORT_TABLE = 10  # a table of so many rows is printed with all its columns
LABEL_WIDTH = 32


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows the progress on one line of standard error. Where that is no terminal, it prints every ten seconds."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    timing = (progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, *timing, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("preparing", total=1)
        said = console.get_time()

        def show(task: str, done: float) -> None:
            nonlocal said
            bar.update(line, description=task, completed=min(done, 0.999))
            if task.startswith(PLAN):
                console.print(f"This needs {task}.")
            elif not console.is_terminal and console.get_time() > said + 10:
                console.print(f"{done:4.0%} {task}")
                said = console.get_time()

        yield show


def show_rows(rows: Iterable[tuple[str, str]]) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", max_width=LABEL_WIDTH, overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def show_export(description: dict[str, Any], folder: Path) -> None:
    from sim.exports.answer import export_answer

    _show_answer(export_answer(description))
    print(f"\nSheet: {folder / 'README.md'}")


def show_result(result: Result) -> None:
    """Prints the answer, the table, the details and the terms, and then where to find the rest."""
    from sim.reports.overview import overview_of

    overview = overview_of(result)
    _show_answer(overview.answer)
    if overview.not_computed:
        _console().print(overview.not_computed)
    print()
    _show_table(overview.table)
    for rows in filter(None, (overview.details, overview.glossary)):
        print()
        show_rows(rows)
    page = result.folder / "report.html"
    print(f"\nReport: {page}" if page.exists() else f"\nResults: {result.folder}")


def _show_answer(sentences: list[str]) -> None:
    first, *others = sentences
    _console().print(first, style="bold")
    for sentence in others:
        _console().print(sentence)


def _show_table(whole: TextTable) -> None:
    """Prints a table, or only the main columns of a long one. A row with a remark becomes a few lines."""
    main, *others = whole.parts()
    header, *rows = main
    if whole.remarks:
        lines = [f"{_in_a_line(header, row)}\n{remark}" for row, remark in zip(rows, whole.remarks, strict=True)]
        show_rows(zip([row[0] for row in rows], lines, strict=True))
        return
    _show_columns([header, *rows[:TABLE_ROWS]])
    notes = [whole.note]
    if len(rows) <= SHORT_TABLE:
        for part in others:
            print()
            _show_columns(part)
    elif others:
        notes.append("The report tabulates the other metrics.")
    if len(rows) > TABLE_ROWS:
        notes.append(f"These are the first {TABLE_ROWS} of {len(rows):,} rows.")
    _console().print(" ".join(notes))


def _show_columns(cells: Cells) -> None:
    header, *rows = cells
    table = Table(box=None, pad_edge=False)
    for title, width in zip(header, column_widths(cells), strict=True):
        table.add_column(textwrap.fill(title, width), overflow="fold")  # a long heading wraps before the numbers do
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def _in_a_line(header: list[str], row: list[str]) -> str:
    """Writes a row's first value, and then each other one after its heading."""
    others = [f"{title} {cell}" for title, cell in zip(header[2:], row[2:], strict=True) if cell]
    return "; ".join([row[1], *others])


def _console() -> Console:
    """Gives a console that prints the user's text as it is."""
    return Console(markup=False, highlight=False, emoji=False)
