"""How each bundled world is shown: the class of its recorded episodes, and the function that draws its figures."""

from collections.abc import Callable
from typing import NamedTuple

from sim.reports.canvas import Plots
from sim.reports.episode import RecordedEpisode
from sim.reports.worlds import flocking, grid, navigation, own, sensor, signal, traffic
from sim.runs.reader import RunFolder


class WorldView(NamedTuple):
    """Says how a kind of world is read for the replay and the animation, and how its figures are drawn."""

    episode: type[RecordedEpisode]
    figures: Callable[[RunFolder], Plots]


OWN = WorldView(RecordedEpisode, own.figures)
VIEWS = {
    "flocking": WorldView(flocking.FlockingEpisode, flocking.figures),
    "grid": WorldView(grid.GridEpisode, grid.figures),
    "navigation": WorldView(navigation.NavigationEpisode, navigation.figures),
    "ratings": WorldView(RecordedEpisode, lambda result: iter(())),
    "sensor": WorldView(sensor.SensorEpisode, sensor.figures),
    "signal": WorldView(signal.SignalEpisode, signal.figures),
    "traffic": WorldView(traffic.TrafficEpisode, traffic.figures),
}


def world_figures(result: RunFolder) -> Plots:
    """Draws the figures that belong to the run's world."""
    return VIEWS.get(result.summary["world"], OWN).figures(result)


def recorded_episode(result: RunFolder, number: int | None = None) -> RecordedEpisode | None:
    """Reads this or the first recorded episode, in its world's own terms. Gives None if it was not recorded."""
    return VIEWS.get(result.summary.get("world", ""), OWN).episode.read(result, number)
