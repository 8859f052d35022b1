"""The link models of a shared radio channel: how strong a message arrives, and whether another one drowns it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, PrivateAttr

from sim.errors import RunError
from sim.links.model import Fate
from sim.section import Count, NonNegative, Positive, Whole

if TYPE_CHECKING:
    from sim.links.context import Context
    from sim.links.post import Post

HEADER_BYTES = 10  # of an exported node's packet
MOST_SLOTS = 2**24
NEAREST = 1e-3  # m; the path loss has no value at a distance of zero
TINY = 2.0**-54
NEPERS = math.log(10) / 10  # of power, in a decibel

Decibels = Annotated[float, Field(ge=-300, le=300)]


class Radio(Fate):
    """Loses a message that arrives weaker than the `sensitivity`.

    Over d metres, its strength in dBm is

        power − loss_at_1m − 10 · exponent · log10(d) + shadowing + fading

    The shadowing is normal, and the same both ways. It lasts until one of the two ends enters another cell of a grid,
    whose cells are `coherence` metres wide. Rayleigh fading multiplies each message's power by an exponential draw.
    """

    power: Decibels = 0.0
    loss_at_1m: Decibels = 40.0
    exponent: Annotated[NonNegative, Field(le=10)] = 3.0
    shadowing: Annotated[NonNegative, Field(le=30)] = 4.0
    coherence: Annotated[float, Field(ge=NEAREST)] = 1.0
    fading: Literal["rayleigh", "none"] = "rayleigh"
    sensitivity: Decibels = -90.0
    _metres: float = PrivateAttr()  # in the positions' unit

    gives_strength: ClassVar = True

    def prepare(self, context: Context) -> None:
        context.require_positions()
        graph = context.world.graph
        self._metres = 1000 * graph.unit_km if graph is not None and graph.unit_km else 1.0

    def decide(self, post: Post) -> None:
        metres = post.distance.mul_(self._metres).clamp_(min=NEAREST)
        strength = metres.log_().mul_(-self.exponent / NEPERS).add_(self.power - self.loss_at_1m)
        if self.fading == "rayleigh":
            exponential = post.uniform().clamp_(min=TINY).log_().neg_()
            strength.add_(exponential.log_(), alpha=1 / NEPERS)
        if self.shadowing:
            strength.add_(post.normal_by_place(self.coherence / self._metres), alpha=self.shadowing)
        post.strength = strength
        post.lose(strength < self.sensitivity)


class Contention(Fate):
    """Loses the messages that collide on a shared channel.

    Each node that sends picks one of a round's slots. A message is lost if its receiver sends in that slot too, or
    another node in the receiver's range does.

    There are so many `slots`, or as many as the `bitrate` has time for, at a `header` of bytes before each message.
    That is by default an exported node's.
    With a `radio`, a message survives others that together are `capture` dB weaker.
    """

    slots: Annotated[Count, Field(le=MOST_SLOTS)] | None = None
    bitrate: Positive | None = None
    header: Whole | None = None
    capture: Annotated[Positive, Field(le=300)] = 6.0
    _seconds: float = PrivateAttr()
    _header: int = PrivateAttr()

    one_of: ClassVar = ("slots", "bitrate")

    def prepare(self, context: Context) -> None:
        self._seconds = context.round_seconds
        usual = 0 if context.sends_packets else HEADER_BYTES
        self._header = usual if self.header is None else self.header

    def decide(self, post: Post) -> None:
        links = post.links
        slots = self.slots or self._slots_for(post.size)
        slot = (links.senders.uniform(post.key, round=post.round)[:, 0] * slots).astype("int32")
        sent_in = links.at_sender(slot)
        is_deaf = sent_in == links.at_receiver(slot)
        if post.silent is not None:
            is_deaf &= ~links.at_receiver(post.silent)
        if post.strength is None:
            is_drowned = links.sums_by_group(sent_in, slots, links.sender.new_ones(len(links)).double()) > 1
        else:
            power = (post.strength * NEPERS).exp_()
            others = links.sums_by_group(sent_in, slots, power) - power
            is_drowned = power < others * math.exp(self.capture * NEPERS)
        post.lose(is_deaf | is_drowned)

    def _slots_for(self, size: int) -> int:
        assert self.bitrate is not None
        seconds = 8 * max(1, size + self._header) / self.bitrate
        slots = self._seconds / seconds * (1 + 1e-12)
        if slots < 1:
            packet = f"a packet of {size + self._header} bytes takes {seconds:.3g} s at this bitrate"
            raise RunError(f"contention: {packet}, and a round lasts only {self._seconds:.3g} s")
        return int(min(slots, MOST_SLOTS))
