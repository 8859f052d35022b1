"""The commands that work on saved runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sim import api
from sim.cli.display import progress_bar
from sim.cli.options import Overwrite
from sim.runs.folder import unused


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where a comparison goes. By default under runs/.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Redraw a saved run's report, or compare several runs on one page."""
    out = out or (unused(Path("runs", "report")) if len(runs) > 1 else None)
    print(f"Report: {api.report(*runs, out=out, overwrite=overwrite)}")


def animate(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="A .gif, or with ffmpeg an .mp4.")] = None,
    episode: Annotated[int | None, Option(help="By default the first that was recorded.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Make an animation of a saved run: RUN/animation.gif, and RUN/animation.mp4 where ffmpeg is present."""
    with progress_bar() as progress:
        paths = api.animate(run, out, episode=episode, overwrite=overwrite, progress=progress)
    print(f"Animation: {', '.join(map(str, paths))}")
