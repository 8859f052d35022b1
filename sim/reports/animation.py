"""A recorded episode as frames, and those as the report's replay, a GIF or an MP4."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.animation import FFMpegWriter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from sim.columns import Table
from sim.errors import InputError
from sim.progress import Progress
from sim.reports import canvas, shapes
from sim.reports.graph import draw_labels
from sim.reports.style import make_text_literal
from sim.runs.reader import RunFolder
from sim.simulator.channel import FATES
from sim.worlds.shapes import projected

STATES = {"delivered": canvas.BLUE, "lost": canvas.VERMILION, "late": canvas.ORANGE, "cut": "#000000"}
CUTTERS = ("cut", "partition")
REPLAY_FRAMES = 400
REPLAY_MESSAGES = 150_000
GRID = 10_000
SHADES = 32
VIDEO_FRAMES = 100
VIDEO_MESSAGES = 3_000_000
SECONDS = 8
DASHES = {"delivered": "-", "lost": ":", "late": "-.", "cut": "--"}
OUTAGES = {1: ("asleep", "o", canvas.GREY), 2: ("crashed", "X", canvas.VERMILION)}


@dataclass(frozen=True)
class AnimationFrame:
    """Holds one round. Nodes are numbered as in the animation's `labels`, and a message's `state` indexes STATES."""

    step: int
    round: int
    positions: np.ndarray
    values: np.ndarray
    outage: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    state: np.ndarray
    delay: np.ndarray
    shapes: list[dict[str, Any]]


@dataclass(frozen=True)
class Animation:
    """Holds the frames of an episode. `shown` says what their values are, and `limits` is their usual range."""

    labels: list[str]
    frames: list[AnimationFrame]
    moving: bool
    shown: str
    limits: tuple[float, float]
    dt: float

    @classmethod
    def of(
        cls, result: RunFolder, most_frames: int, most_messages: int, episode: int | None = None
    ) -> "Animation | None":
        """Reads a recorded episode, and drops frames evenly to fit the limits. Gives None if nothing was recorded."""
        number, states, fates = canvas.first_recorded(result, episode)
        if not states:
            return None
        steps, nodes = np.unique(states["step"]), np.unique(states["node"])
        fates = canvas.among(fates, nodes)
        field, column, shown = result.summary["shown"]
        values = states[field][:, column].reshape(len(steps), -1)
        outage = states.get("outage", np.zeros(values.size, np.int8)).reshape(values.shape)
        positions = _positions(result, states, fates, nodes).reshape(-1, len(nodes), 2)
        cut = np.isin(fates["cause"], [k for k, kind in enumerate(result.summary["link_models"]) if kind in CUTTERS])
        state = np.where(cut, list(STATES).index("cut"), np.minimum(fates["fate"], FATES.index("late")))
        rounds, firsts = np.unique(fates["round"], return_index=True)
        spans = [slice(*ends) for ends in pairwise([*firsts, len(state)])]
        moments = [(fates["step"][span.start], round, span) for round, span in zip(rounds, spans, strict=True)]
        moments += [(step, -1, slice(0)) for step in np.setdiff1d(steps, fates["step"])]  # nothing was sent
        count = np.clip(most_messages * len(moments) // (len(state) + values.size), 2, most_frames)
        frames = []
        for step, round, span in sorted(moments, key=lambda moment: moment[:2])[:: -(-len(moments) // count)]:
            at = np.searchsorted(steps, step)
            frames.append(
                AnimationFrame(
                    step=int(step),
                    round=int(round),
                    positions=positions[at % len(positions)],
                    values=values[at],
                    outage=outage[at],
                    sender=fates["sender"][span],
                    receiver=fates["receiver"][span],
                    state=state[span],
                    delay=fates["delay"][span],
                    shapes=shapes.shapes_at(result, number, step),
                )
            )
        low, high = np.percentile(values, [1, 99]).tolist()
        labels = [result.labels[node] for node in nodes]
        return cls(labels, frames, "position" in states, shown, (low, max(high, low + 1e-12)), result.summary["dt"])


def _positions(result: RunFolder, states: Table, fates: Table, nodes: np.ndarray) -> np.ndarray:
    if "position" in states:
        return projected(states["position"])
    return canvas.positions_of(result, nodes, *np.unique(np.stack([fates["sender"], fates["receiver"]]), axis=1))


def half_width(animation: Animation) -> float:
    """Gives half the side of a square that holds each frame when it is centred on that frame."""
    return 0.55 * max(float(np.ptp(_corners(frame), axis=0).max()) for frame in animation.frames) or 1.0


def centre(frame: AnimationFrame) -> np.ndarray:
    return _corners(frame).mean(0)


def _corners(frame: AnimationFrame) -> np.ndarray:
    """Gives the lowest and the highest corner of a box around a frame's nodes and shapes."""
    points = np.concatenate([frame.positions, *map(shapes.outermost_points, frame.shapes)])
    return np.stack([points.min(0), points.max(0)])


def replay_data(result: RunFolder) -> dict[str, Any] | None:
    """Gives the data of the report's replay. Positions are whole numbers up to GRID, in a view that follows them."""
    animation = Animation.of(result, REPLAY_FRAMES, REPLAY_MESSAGES)
    if animation is None:
        return None
    half = half_width(animation)
    frames = []
    for number, frame in enumerate(animation.frames):
        corner = centre(frame) - half
        places = np.rint((frame.positions - corner) * GRID / (2 * half)).astype(int)
        drawn = [shapes.on_grid(shape, corner, GRID / (2 * half)) for shape in frame.shapes]
        frames.append(
            {
                "step": frame.step,
                "round": frame.round,
                "places": places.ravel().tolist() if animation.moving or frame.shapes or not number else None,
                "shapes": drawn,
                "values": [float(f"{value:.4g}") for value in frame.values.tolist()],
                "outages": {int(node): int(frame.outage[node]) for node in np.flatnonzero(frame.outage)},
                "messages": np.column_stack([frame.sender, frame.receiver, frame.state, frame.delay]).ravel().tolist(),
            }
        )
    shades = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, SHADES))]
    facts = {
        "labels": animation.labels,
        "shown": animation.shown,
        "limits": animation.limits,
        "dt": animation.dt,
        "grid": GRID,
    }
    return facts | {"states": list(STATES.items()), "shades": shades, "frames": frames}


def animate(result: RunFolder, out: Path, episode: int | None, progress: Progress) -> None:
    if out.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{out}: an animation is a .gif or an .mp4")
    if out.suffix.lower() == ".mp4" and not FFMpegWriter.isAvailable():
        raise InputError(f"{out}: an MP4 needs ffmpeg, which is not on the PATH; a .gif does not")
    animation = Animation.of(result, VIDEO_FRAMES, VIDEO_MESSAGES, episode)
    if animation is None:
        raise InputError(f"{result.folder}: holds no record of that episode; output.record says what a run keeps")
    figure, _ = canvas.canvas(size=(6.4, 5.6))
    rate = max(1, round(len(animation.frames) / SECONDS))
    drawn = _drawn(figure, animation, progress)
    with tempfile.TemporaryDirectory() as folder:
        (_write_gif if out.suffix.lower() == ".gif" else _write_mp4)(Path(folder) / out.name, figure, drawn, rate)
        try:
            shutil.move(Path(folder) / out.name, out)
        except OSError as error:
            raise InputError(f"{out}: cannot write there: {error.strerror}") from None


def _write_gif(path: Path, figure: Figure, drawn: Iterator[None], rate: int) -> None:
    screen = FigureCanvasAgg(figure)
    pictures = []
    for _ in drawn:
        screen.draw()
        # An octree keeps the colours of thin lines, which the usual palette drops for being rare.
        pictures.append(
            Image.fromarray(np.asarray(screen.buffer_rgba())[..., :3]).quantize(method=Image.Quantize.FASTOCTREE)
        )
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=1000 // rate, loop=0)


def _write_mp4(path: Path, figure: Figure, drawn: Iterator[None], rate: int) -> None:
    with (writer := FFMpegWriter(fps=rate)).saving(figure, path, figure.dpi):
        for _ in drawn:
            writer.grab_frame()


def _drawn(figure: Figure, animation: Animation, progress: Progress) -> Iterator[None]:
    """Draws each frame in turn."""
    axes = figure.axes[0]
    first = animation.frames[0]
    nodes = len(animation.labels)
    half = half_width(animation)
    legend, lines = dict[str, Line2D](), dict[int, Any]()
    for code in np.unique(np.concatenate([frame.state for frame in animation.frames])).tolist():
        if (state := list(STATES)[code]) == "delivered" and nodes > canvas.CROWD:
            continue
        legend[state] = canvas.draw_lines(
            axes, np.zeros((0, 2, 2)), nodes, color=STATES[state], linestyle=DASHES[state]
        )
        lines[code] = axes.collections[-1]
    dots = canvas.draw_nodes(axes, first.positions, first.values, size=2)
    dots.set_clim(*animation.limits)
    marks = {}
    for code, (name, marker, colour) in OUTAGES.items():
        if any(code in frame.outage for frame in animation.frames):
            size = 2 + 1.3 * dots.get_sizes()[0] ** 0.5
            (legend[name],) = (marks[code],) = axes.plot([], [], marker, color=colour, markersize=size, zorder=4)
    artists, entries = shapes.draw_shapes(axes, max((frame.shapes for frame in animation.frames), key=len))
    legend |= entries
    figure.colorbar(dots, ax=axes, shrink=0.8, label=animation.shown)
    canvas.legend_below(figure, legend)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    if not animation.moving:
        axes.set_axis_off()
        draw_labels(axes, first.positions, animation.labels)
    make_text_literal(figure)
    for number, frame in enumerate(animation.frames):
        progress("animating", number / len(animation.frames))
        x, y = centre(frame)
        places = frame.positions
        for code, collection in lines.items():
            sender = places[frame.sender[frame.state == code]]
            receiver = places[frame.receiver[frame.state == code]]
            collection.set_segments(canvas.polylines(np.stack([(sender + receiver) / 2, receiver], 1)))
        for code, mark in marks.items():
            mark.set_data(*places[frame.outage == code].T)
        for artist in artists:
            artist.remove()
        artists, _ = shapes.draw_shapes(axes, frame.shapes)
        dots.set(offsets=places, array=frame.values)
        when = f"t = {frame.step * animation.dt:g} s" + (f", round {frame.round}" if frame.round >= 0 else "")
        axes.set(xlim=(x - half, x + half), ylim=(y - half, y + half), title=when)
        yield
        figure.set_layout_engine("none")
