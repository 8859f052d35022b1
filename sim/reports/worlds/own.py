"""The figure of a user's own world: its nodes, their paths and messages, and the shapes that it draws."""

from sim.reports.canvas import Plots
from sim.reports.episode import RecordedEpisode
from sim.reports.panels import moments, panels
from sim.runs.reader import RunFolder


def figures(result: RunFolder) -> Plots:
    if episode := RecordedEpisode.read(result):
        yield panels(episode, "world", moments(episode))
