"""The link models that lose or delay messages."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator
from scipy import sparse

from sim.errors import InputError
from sim.links.model import Fate
from sim.links.outages import OnSomeNodes
from sim.readers.traces import LinkTrace, read_trace
from sim.section import InputFile, Label, NonNegative, Positive, Probability, Steps, Whole, refuse
from sim.worlds.shapes import Discs, Shape

if TYPE_CHECKING:
    from pathlib import Path

    from sim.draws import Rows
    from sim.links.context import Context
    from sim.links.post import Post

Vector = Annotated[tuple[float, ...], Field(min_length=1, max_length=3)]


class Loss(Fate):
    """Loses each message with probability p, which may grow with distance.

    With `p_far`, a link of length d loses p + (p_far − p) min(d / distance, 1)^exponent.
    """

    p: Probability
    symmetric: bool = False
    p_far: Probability | None = None
    distance: Positive | None = None
    exponent: Positive = 2.0
    _far: float = PrivateAttr()

    @property
    def compiles(self) -> bool:
        return self.p_far is None

    def prepare(self, context: Context) -> None:
        if self.p_far is not None:
            context.require_positions()
            motion = context.world.motion
            self._far = self.distance or (motion.radius if motion else math.inf)
            if math.isinf(self._far):
                raise InputError("distance: missing; give the length at which the loss reaches p_far")

    def decide(self, post: Post) -> None:
        if self.p_far is None:
            post.lose(post.chance(self.p, self.symmetric))
        else:
            farness = post.distance.div_(self._far).clamp_(max=1).pow_(self.exponent)
            post.lose(post.uniform(self.symmetric) < farness.mul_(self.p_far - self.p).add_(self.p))


class Burst(Fate):
    """Outages of `mean_length` rounds, which take a share p of each link's time.

    Each link has a two-state chain that starts stationary, and runs whether the link is in range or not.
    """

    p: Annotated[float, Field(ge=0, lt=1)]
    mean_length: Annotated[float, Field(ge=1, le=1e6)]
    symmetric: bool = False

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.mean_length * (1 - self.p) < 1 - 1e-12:
            refuse("mean_length", f"must be at least 1/(1 - p) = {1 / (1 - self.p):g}, that of independent losses")
        return self

    def decide(self, post: Post) -> None:
        # Redrawing Bernoulli(p) at this rate ends an outage with probability 1/mean_length.
        rate = min(1.0, 1 / (self.mean_length * (1 - self.p)))
        post.lose(post.lasting_uniform(rate, self.symmetric) < self.p)


class Delay(Fate):
    """Each message takes `rounds` more rounds, plus from 0 to `jitter` drawn evenly, so that some overtake others."""

    rounds: Steps = 0
    jitter: Steps = 0

    @property
    def longest_delay(self) -> int:
        return self.rounds + self.jitter

    def decide(self, post: Post) -> None:
        if self.jitter:
            post.postpone(post.uniform().mul_(self.jitter + 1).int())
        if self.rounds:
            post.postpone(self.rounds)


class Cut(Fate):
    """Loses every message on the named `links`: in both directions, or if `directed` from the first node only."""

    links: list[tuple[Label, Label]]
    directed: bool = False
    _cut: sparse.csr_array = PrivateAttr()

    def prepare(self, context: Context) -> None:
        self._cut = context.named_links(self.links, self.directed)
        if context.world.graph is None or not self.links:
            return
        possible = context.possible_links()
        sender, receiver = context.ends(self.links)
        missing = np.flatnonzero((possible if self.directed else possible + possible.T)[receiver, sender] == 0)
        if len(missing):
            raise InputError("there is no link from '{}' to '{}' to cut".format(*self.links[missing[0]]))

    def decide(self, post: Post) -> None:
        post.lose(post.look_up(self._cut).bool())


class NetworkSplit(OnSomeNodes, Fate):
    """Loses every message between the chosen nodes and the rest. It heals at `until`."""

    def decide(self, post: Post) -> None:
        links = post.links
        side = self.chosen(links.senders, post.key)
        post.lose(links.at_sender(side) ^ links.at_receiver(side))

    def singles_out(self, rows: Rows, key: int) -> list[int]:
        return rows.node[self.chosen(rows, key)].tolist()


class Jam(Fate):
    """A node within `radius` of a jammer loses each message to it with probability p. What it sends gets out.

    The jammer starts at `centre`, which is by default the origin, and moves at `velocity`.
    """

    centre: Vector | None = None
    radius: Positive
    p: Probability = 1.0
    velocity: Vector | None = None
    _path: np.ndarray = PrivateAttr()  # [2, dimensions]: where it starts, and how far it moves in a step

    def prepare(self, context: Context) -> None:
        context.require_positions()
        for key, vector in (("centre", self.centre), ("velocity", self.velocity)):
            if vector is not None and len(vector) != context.dimensions:
                raise InputError(f"{key}: has {len(vector)} numbers, and a position here has {context.dimensions}")
        zeros = (0.0,) * context.dimensions
        self._path = np.array([self.centre or zeros, np.multiply(self.velocity or zeros, context.world.dt)])

    def decide(self, post: Post) -> None:
        positions = post.links.positions
        offsets = positions - positions.new_tensor(self._place(post.step))
        jammed = offsets.square_().sum(1) <= self.radius**2
        post.lose(post.links.at_receiver(jammed) & post.chance(self.p))

    def shapes(self, step: int) -> list[Shape]:
        return [Discs("jammed", [self._place(step)], self.radius)]

    def _place(self, step: int) -> np.ndarray:
        start, stride = self._path
        return stride * (step - self.start) + start


class Trace(Fate):
    """Replays measured deliveries: a K7 file, or a table of time, sender, receiver and delivery.

    Round r takes place at `offset` + r · `seconds` of the trace, and `seconds` is by default the world's step.
    A link that the trace never mentions loses every message, unless `unlisted` is `delivered`.
    """

    file: InputFile
    seconds: Positive | None = None
    offset: NonNegative = 0.0
    channel: Whole | None = None
    time_format: str | None = None
    bursts: bool | None = None
    unlisted: Literal["lost", "delivered"] = "lost"
    _timetable: Timetable = PrivateAttr()
    _seconds: float = PrivateAttr()

    def prepare(self, context: Context) -> None:
        trace = read_trace(self.file, self.channel, self.time_format, self.bursts, context.world.graph)
        self._timetable = Timetable(trace, self.file, context)
        self._seconds = self.seconds or context.world.dt

    def decide(self, post: Post) -> None:
        timetable = self._timetable
        # The nudge keeps a round that falls on a row's own time from being rounded to just before it.
        delivery = timetable.at(self.offset + (post.round + 1e-6) * self._seconds)
        post.lose(post.uniform() >= post.look_up(timetable.links, delivery, float(self.unlisted == "delivered")))


class Timetable:
    """Says how well each link of a trace delivers at a given time. `links` has an entry at each [receiver, sender]."""

    def __init__(self, trace: LinkTrace, file: Path, context: Context) -> None:
        numbers = context.find(trace.labels, file)
        nodes = context.world.nodes
        codes, link = np.unique(numbers[trace.receiver] * nodes + numbers[trace.sender], return_inverse=True)
        self.links = sparse.csr_array((np.ones(len(codes)), np.divmod(codes, nodes)), shape=(nodes, nodes))
        # The rows of the trace are sorted by one key, link · len(times) + moment.
        self.times, moment = np.unique(trace.time, return_inverse=True)
        order = np.lexsort((moment, link))
        self.keys = (link * len(self.times) + moment)[order]
        self.delivery = trace.delivery[order]
        self.link_keys = np.arange(len(codes)) * len(self.times)
        self.first_rows = np.searchsorted(self.keys, self.link_keys)
        self.cached: tuple[int, np.ndarray] = (-2, self.delivery)

    def at(self, time: float) -> np.ndarray:
        """Gives each link's latest delivery, in the order of `links.data`. A link's first row also holds before it."""
        moment = int(np.searchsorted(self.times, time, side="right")) - 1
        cached_moment, delivery = self.cached  # read once, since blocks on other threads may be at another moment
        if moment != cached_moment:
            rows = np.searchsorted(self.keys, self.link_keys + moment, side="right") - 1
            delivery = self.delivery[np.maximum(rows, self.first_rows)]
            self.cached = moment, delivery
        return delivery
