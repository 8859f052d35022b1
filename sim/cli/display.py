"""The progress bar and the table of results."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import progress
from rich.console import Console
from rich.table import Table

from sim.progress import PLAN

if TYPE_CHECKING:
    from sim.progress import Progress
    from sim.result import Result

SWEEP_ROWS = 30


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
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


def show_export(description: dict[str, Any], folder: Path) -> None:
    needs = description["needs"]
    memory = f"about {needs['flash'] / 1000:,.0f} kB of flash, and {needs['memory'] / 1000:,.1f} kB of memory"
    rows = {
        "packet": f"{description['packet_bytes']} bytes, from up to {description['slots']} neighbours",
        "needs": f"{memory}; about {needs['operations']:,} operations a step",
        "actions": f"within {description['distance_from_simulator']:.1g} of their range from the simulator's",
    }
    show_rows(rows.items())
    print(f"\nSheet: {folder / 'README.md'}")


def show_result(result: Result) -> None:
    from sim.reports.headlines import headlines

    show_rows(headlines(result.summary))
    if result.summary["command"] == "sweep":
        from sim.reports.tables import BEST, sweep_cells

        (header, *rows), note = sweep_cells(result)
        width = header.index(BEST if BEST in header else "difference") + 1
        table = Table(*header[:width], box=None, pad_edge=False, caption=note, caption_justify="left")
        for row in rows[:SWEEP_ROWS]:
            table.add_row(*row[:width])
        Console(markup=False, highlight=False, emoji=False).print("", table)
    page = result.folder / "report.html"
    print(f"\nReport: {page}" if page.exists() else f"\nResults: {result.folder}")
