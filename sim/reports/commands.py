"""The commands `report` and `animate`."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.animation import FFMpegWriter

from sim.errors import InputError
from sim.progress import Progress
from sim.reports.page import TABLE_FILES, write_page
from sim.reports.side_by_side import write_comparison
from sim.reports.style import default_style
from sim.reports.video import animate
from sim.runs.folder import Destination, amended, staged
from sim.runs.reader import RunFolder


@default_style()
def report_runs(results: Sequence[RunFolder], out: Path | None, overwrite: bool) -> Path:
    """Redraws the report of one run, or with an `out` folder compares the runs there. Gives the page's path."""
    if out is None:
        if len(results) != 1 or results[0].summary["command"] == "report":
            raise InputError("name one run to redraw, or several runs and a folder for their comparison")
        with amended(results[0].folder, ["report.html"]) as stage:
            write_page(results[0], stage)
        return results[0].folder / "report.html"
    if any(result.folder.resolve() == out.resolve() for result in results):
        raise InputError(f"{out}: is one of the runs; name another folder for their comparison")
    with staged(Destination(out, overwrite), TABLE_FILES) as stage:
        write_comparison(results, stage)
    return out / "report.html"


@default_style()
def animate_run(
    result: RunFolder, out: Path | None, episode: int | None, overwrite: bool, progress: Progress
) -> list[Path]:
    """Writes the animation to `out`, or else into the run's folder in each format that is available."""
    if out is not None:
        if out.exists() and not overwrite:
            raise InputError(f"{out}: already exists; name another file, or replace it with --overwrite")
        animate(result, out, episode, progress)
        return [out]
    names = ["animation.gif", "animation.mp4"] if FFMpegWriter.isAvailable() else ["animation.gif"]
    with amended(result.folder, names) as stage:
        for name in names:
            animate(result, stage / name, episode, progress)
    return [result.folder / name for name in names]
