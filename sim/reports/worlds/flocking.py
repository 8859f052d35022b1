"""The flock's trajectories, with its links."""

from functools import cached_property

import numpy as np

from sim.reports import canvas
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.overlays import Overlay
from sim.reports.panels import moments, needs_close_up, panels
from sim.runs.reader import RunFolder

HEADING_SECONDS = 0.1


class FlockingEpisode(RecordedEpisode):
    """Colours a robot by how far its velocity is from the flock's, and draws where it is heading."""

    @cached_property
    def readouts(self) -> list[Readout]:
        velocity = self.states["state"][..., 2:]
        disagreement = np.linalg.norm(velocity - velocity.mean(1, keepdims=True), axis=2)
        return [
            Readout("distance from the mean velocity", disagreement, "m/s"),
            Readout("velocity along x", velocity[..., 0], "m/s"),
            Readout("velocity along y", velocity[..., 1], "m/s"),
        ]

    def domain_overlays(self, index: int) -> list[Overlay]:
        if len(self.nodes) > canvas.CROWD:
            return []
        here = self.positions[index]
        ahead = here + HEADING_SECONDS * self.states["state"][index, :, 2:]
        return [Overlay("links", f"next {HEADING_SECONDS:g} s", canvas.BLACK, np.stack([here, ahead], 1))]


def figures(result: RunFolder) -> canvas.Plots:
    if episode := FlockingEpisode.read(result):
        if needs_close_up(episode):
            yield panels(episode, "flock", moments(episode))
        yield panels(episode, "trajectories", moments(episode), needs_close_up(episode))
