"""The commands `report` and `animate`."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.animation import FFMpegWriter

from sim.errors import InputError
from sim.progress import Progress
from sim.reports.animation import animate
from sim.reports.page import write_page
from sim.reports.side_by_side import write_comparison
from sim.runs.folder import staged
from sim.runs.result import Result


def report_runs(results: Sequence[Result], out: Path | None, overwrite: bool) -> Path:
    if out is None:
        if len(results) != 1 or results[0].summary["command"] == "report":
            raise InputError("name one run to redraw, or several runs and a folder for their comparison")
        write_page(results[0])
        return results[0].folder / "report.html"
    if any(result.folder.resolve() == out.resolve() for result in results):
        raise InputError(f"{out}: is one of the runs; name another folder for their comparison")
    with staged(out, overwrite) as stage:
        write_comparison(results, stage)
    return out / "report.html"


def animate_run(
    result: Result, out: Path | None, episode: int | None, overwrite: bool, progress: Progress
) -> list[Path]:
    endings = ["gif", "mp4"] if FFMpegWriter.isAvailable() else ["gif"]
    paths = [out] if out else [result.folder / f"animation.{ending}" for ending in endings]
    if out is not None and out.exists() and not overwrite:
        raise InputError(f"{out}: already exists; name another file, or replace it with --overwrite")
    for path in paths:
        animate(result, path, episode, progress)
    return paths
