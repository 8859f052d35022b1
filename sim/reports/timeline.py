"""Shows when a run's incidents struck: as marks on a figure over time, and as the rows of a timeline."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from sim.reports import canvas
from sim.reports.style import legend_label
from sim.reports.time_units import time_axis
from sim.runs.reader import RunFolder
from sim.worlds.incidents import Incident

COLOURS = (canvas.PURPLE, canvas.BLACK, canvas.ORANGE, canvas.GREEN)
DASHES: tuple[LineStyleType, ...] = ("--", "-.", ":")


def is_timed(incident: Incident, steps: int) -> bool:
    """Says whether the incident begins or ends within an episode of so many steps."""
    return incident.start > 0 or (incident.until is not None and incident.until < steps)


def spans_by_label(incidents: Sequence[Incident], steps: int) -> dict[str, list[tuple[int, int]]]:
    """Gives for each label the steps from which and up to which its incidents last."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for incident in incidents:
        spans.setdefault(incident.label, []).append((incident.start, min(incident.until or steps, steps)))
    return spans


def incident_colours(incidents: Sequence[Incident]) -> dict[str, str]:
    """Gives each label a colour, which is grey for a link model that is always at work."""
    passing = dict.fromkeys(incident.label for incident in incidents if incident.start or incident.until)
    return {incident.label: canvas.GREY for incident in incidents} | dict(zip(passing, cycle(COLOURS)))


def mark_incidents(axes: Axes, result: RunFolder, episode: int | None = None) -> canvas.Legend:
    """Draws a line where each timed incident struck, and shades the time of one that ends before the episode does.

    The axes must have the run's `time_axis`. With no `episode`, only what struck all episodes alike is marked.
    """
    steps = result.summary["steps"]
    step_length, _ = time_axis(result)
    incidents = result.incidents(episode)
    colours = incident_colours(incidents)
    timed = spans_by_label([incident for incident in incidents if is_timed(incident, steps)], steps)
    legend = {}
    for (label, spans), dashes in zip(timed.items(), cycle(DASHES)):
        colour = colours[label]
        starts = [start * step_length for start, _ in spans]
        ended = [(start * step_length, end * step_length) for start, end in spans if end < steps]
        lines = LineCollection([[(start, 0), (start, 1)] for start in starts], label=legend_label(label))
        lines.set(color=colour, linestyle=dashes, linewidth=1.2)
        bands = PolyCollection([[(start, 0), (end, 0), (end, 1), (start, 1)] for start, end in ended])
        bands.set(color=colour, alpha=0.15, linewidth=0)
        for marks in (lines, bands):
            marks.set_transform(axes.get_xaxis_transform())
            axes.add_collection(marks, autolim=False)
        legend[legend_label(label)] = Line2D([], [], color=colour, linestyle=dashes, linewidth=1.2)
    return legend
