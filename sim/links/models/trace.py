from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import PrivateAttr

from sim.links.model import Fate
from sim.section import InputFile, NonNegative, Positive, Whole

if TYPE_CHECKING:
    from sim.links.post import Post
    from sim.links.site import Site
    from sim.links.timetable import Timetable


class Trace(Fate):
    """Replays measured deliveries: a K7 file, or a table of time, sender, receiver and delivery.

    Round r takes place at `offset` + r · `seconds` of the trace, and `seconds` is by default the world's step.
    A link that the trace never mentions loses every message, unless `unlisted` is `delivered`.
    """

    file: InputFile
    seconds: Positive | None = None
    offset: NonNegative = 0.0
    channel: Whole | None = None
    unlisted: Literal["lost", "delivered"] = "lost"
    _timetable: Timetable = PrivateAttr()
    _seconds: float = PrivateAttr()

    def prepare(self, site: Site) -> None:
        from sim.links.timetable import Timetable
        from sim.readers.traces import read_trace

        trace = read_trace(self.file, self.channel)
        self._timetable = Timetable(trace, site.find(trace.labels, self.file), site.world.nodes)
        self._seconds = self.seconds or site.world.dt

    def decide(self, post: Post) -> None:
        timetable = self._timetable
        # The nudge keeps a round that falls on a row's own time from being rounded to just before it.
        delivery = timetable.at(self.offset + (post.round + 1e-6) * self._seconds)
        post.lose(post.uniform() >= post.look_up(timetable.links, delivery, float(self.unlisted == "delivered")))
