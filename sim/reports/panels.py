"""A figure of maps at a few moments of an episode, which are chosen so that no fault falls between them."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import RecordedEpisode
from sim.reports.maps import MapDrawer

PANELS = 4
MOST_PANELS = 6
USUAL_SHARES = (1, 0, 0.15, 0.5)  # of the recorded time, in the order in which they get a panel
CLOSE_UP = 150  # the nodes in a close-up
INCHES = 3.7
HALVES = "A message is the half of its link at the receiver."


def needs_close_up(episode: RecordedEpisode) -> bool:
    """Says whether the nodes are too many for a map of them all to show their messages."""
    return len(episode.nodes) > 2 * CLOSE_UP


def moments(episode: RecordedEpisode, wanted: Sequence[int] = ()) -> list[int]:
    """Chooses recorded steps by their places: those in which faults first show, the `wanted` ones, and usual ones."""
    usual = np.ceil(np.array(USUAL_SHARES) * (len(episode.steps) - 1)).astype(int).tolist()
    needed = dict.fromkeys([*episode.fault_indices[: MOST_PANELS - 2], *wanted, usual[0]])
    count = PANELS if len(needed) <= PANELS else MOST_PANELS
    return sorted(list(needed | dict.fromkeys(usual))[:count])


def panels(episode: RecordedEpisode, name: str, indices: Sequence[int], is_close_up: bool = False) -> canvas.Plot:
    """Draws the recorded steps at these places. Space is seen from above, and beside that from the side."""
    frames = [episode.frame(index) for index in indices]
    ups = (1, 2) if episode.positions.shape[2] == 3 else (1,)
    cameras = [Camera.close_up(frames, CLOSE_UP, up) if is_close_up else Camera.around(frames, up) for up in ups]
    drawers = [MapDrawer(episode, camera, episode.readouts[0], INCHES) for camera in cameras]
    maps = [(frame, drawer) for frame in frames for drawer in drawers]
    columns = min(2, len(maps))
    rows = math.ceil(len(maps) / columns)
    figure = Figure(
        figsize=(max(6, 0.8 + INCHES * columns), 1.4 + (INCHES + 0.4) * rows), dpi=110, layout="constrained"
    )
    legend: canvas.Legend = {}
    for number, (frame, drawer) in enumerate(maps, start=1):
        axes = figure.add_subplot(rows, columns, number)
        legend |= drawer.draw(axes, frame)
        drawer.name_axes(axes)
        axes.set_title(episode.title(frame))
    bar = {"location": "bottom", "shrink": 0.8, "aspect": 30, "pad": 0.02, "ticks": MaxNLocator(4, steps=[1, 2, 5, 10])}
    figure.colorbar(drawers[0].colours, ax=figure.axes, label=episode.readouts[0].label, **bar)  # type: ignore[arg-type]
    canvas.legend_below(figure, legend)
    subject = f"The middle of the {episode.whose()}" if is_close_up else f"The {episode.whose()}"
    views = ", from above and from the side" if len(ups) > 1 else ""
    return canvas.Plot(name, f"{subject}{views}. {HALVES}{canvas.sampling(episode.steps)}", figure)


def fault_panels(episode: RecordedEpisode) -> canvas.Plots:
    """Draws the whole world where and when its faults struck, if any did that a map can show."""
    if episode.fault_indices:
        yield panels(episode, "faults", moments(episode))
