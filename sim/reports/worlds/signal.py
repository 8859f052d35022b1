"""The signal on its graph, before and after."""

from functools import cached_property

from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.maps import MapDrawer
from sim.reports.panels import HALVES
from sim.runs.reader import RunFolder


class SignalEpisode(RecordedEpisode):
    """Lists the first feature of each node's output and of its input."""

    @cached_property
    def readouts(self) -> list[Readout]:
        return [
            Readout("first feature of the output", self.states["action"][..., 0]),
            Readout("first feature of the input", self.states["signal"][..., 0]),
        ]


def figures(result: RunFolder) -> canvas.Plots:
    episode = SignalEpisode.read(result)
    if episode is None:
        return
    frame = episode.frame(0)
    figure, both = canvas.canvas(2, size=(9, 5.6))
    for axes, title, readout in zip(both, ("input", "output"), reversed(episode.readouts), strict=True):
        drawer = MapDrawer(episode, Camera.around([frame]), readout)
        legend = drawer.draw(axes, frame)
        figure.colorbar(drawer.colours, ax=axes, location="bottom", shrink=0.8, label=readout.label)
        axes.set_title(title)
        axes.set_axis_off()
    canvas.legend_below(figure, legend)
    yield canvas.Plot("signal", f"The {episode.whose()}, with the first round's messages. {HALVES}", figure)
