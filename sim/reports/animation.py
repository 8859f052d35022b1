"""A recorded episode as a GIF or an MP4."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import animation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from sim.errors import InputError
from sim.progress import Progress
from sim.reports import canvas
from sim.reports.film import STATES, Film, centre, half_width
from sim.reports.graph import draw_labels
from sim.runs.reader import RunFolder

MOST_FRAMES, MOST_MESSAGES, SECONDS = 100, 3_000_000, 8
DASHES = {"delivered": "-", "lost": ":", "late": "-.", "cut": "--"}
OUTAGES = {1: ("asleep", "o", canvas.GREY), 2: ("crashed", "X", canvas.VERMILION)}


def animate(result: RunFolder, out: Path, episode: int | None, progress: Progress) -> None:
    if out.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{out}: an animation is a .gif or an .mp4")
    if out.suffix.lower() == ".mp4" and not animation.FFMpegWriter.isAvailable():
        raise InputError(f"{out}: an MP4 needs ffmpeg, which is not on the PATH; a .gif does not")
    film = Film.of(result, MOST_FRAMES, MOST_MESSAGES, episode)
    if film is None:
        raise InputError(f"{result.folder}: holds no record of that episode; output.record says what a run keeps")
    figure, _ = canvas.canvas(size=(6.4, 5.6))
    rate, drawn = max(1, round(len(film.frames) / SECONDS)), _drawn(figure, film, progress)
    with tempfile.TemporaryDirectory() as folder:
        (_write_gif if out.suffix.lower() == ".gif" else _write_mp4)(Path(folder) / out.name, figure, drawn, rate)
        try:
            shutil.move(Path(folder) / out.name, out)
        except OSError as error:
            raise InputError(f"{out}: cannot write there: {error.strerror}") from None


def _write_gif(path: Path, figure: Figure, drawn: Iterator[None], rate: int) -> None:
    screen, pictures = FigureCanvasAgg(figure), []
    for _ in drawn:
        screen.draw()
        # An octree keeps the colours of thin lines, which the usual palette drops for being rare.
        pictures.append(
            Image.fromarray(np.asarray(screen.buffer_rgba())[..., :3]).quantize(method=Image.Quantize.FASTOCTREE)
        )
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=1000 // rate, loop=0)


def _write_mp4(path: Path, figure: Figure, drawn: Iterator[None], rate: int) -> None:
    with (writer := animation.FFMpegWriter(fps=rate)).saving(figure, path, figure.dpi):
        for _ in drawn:
            writer.grab_frame()


def _drawn(figure: Figure, film: Film, progress: Progress) -> Iterator[None]:
    """Draws each frame in turn."""
    axes, first, nodes, half = figure.axes[0], film.frames[0], len(film.labels), half_width(film)
    legend, lines = dict[str, Line2D](), dict[int, Any]()
    for code in np.unique(np.concatenate([frame.state for frame in film.frames])).tolist():
        if (state := list(STATES)[code]) == "delivered" and nodes > canvas.CROWD:
            continue
        legend[state] = canvas.draw_lines(
            axes, np.zeros((0, 2, 2)), nodes, color=STATES[state], linestyle=DASHES[state]
        )
        lines[code] = axes.collections[-1]
    dots = canvas.draw_nodes(axes, first.positions, first.values, size=2)
    dots.set_clim(*film.limits)
    marks = {}
    for code, (name, marker, colour) in OUTAGES.items():
        if any(code in frame.outage for frame in film.frames):
            size = 2 + 1.3 * dots.get_sizes()[0] ** 0.5
            (legend[name],) = (marks[code],) = axes.plot([], [], marker, color=colour, markersize=size, zorder=4)
    figure.colorbar(dots, ax=axes, shrink=0.8, label=film.shown)
    canvas.legend_below(figure, legend)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    if not film.moving:
        axes.set_axis_off()
        draw_labels(axes, first.positions, film.labels)
    for number, frame in enumerate(film.frames):
        progress("animating", number / len(film.frames))
        (x, y), places = centre(frame), frame.positions
        for code, collection in lines.items():
            sender, receiver = places[frame.sender[frame.state == code]], places[frame.receiver[frame.state == code]]
            collection.set_segments(canvas.polylines(np.stack([(sender + receiver) / 2, receiver], 1)))
        for code, mark in marks.items():
            mark.set_data(*places[frame.outage == code].T)
        dots.set(offsets=places, array=frame.values)
        when = f"t = {frame.step * film.dt:g} s" + (f", round {frame.round}" if frame.round >= 0 else "")
        axes.set(xlim=(x - half, x + half), ylim=(y - half, y + half), title=when)
        yield
        figure.set_layout_engine("none")
