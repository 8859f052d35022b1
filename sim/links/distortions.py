"""The link models that change the values in a message."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from sim.errors import InputError
from sim.links.model import Distortion
from sim.section import Count, NonNegative, Positive

if TYPE_CHECKING:
    from torch import Tensor

    from gnn.inbox import Fields
    from sim.links.context import Context
    from sim.links.post import Post

SCALE_BITS = 32
MOST_BITS = 32


class Noise(Distortion):
    """Adds normal noise of standard deviation `std` to each value, independently on each link."""

    std: NonNegative

    expands_to_links: ClassVar = True

    def distort(self, fields: Fields, post: Post) -> Fields:
        return {name: post.noisy(values, self.std, zlib.crc32(name.encode()) >> 2) for name, values in fields.items()}


class Quantize(Distortion):
    """Rounds each value to `bits` bits, or to as many as fit the fields of a message into a `budget` of bits.

    The levels are evenly spaced over ±`limit`, and include 0 unless there is one bit. With no `limit`, it is the
    largest magnitude in that field of that message, which is then sent along in 32 bits.
    """

    bits: Annotated[Count, Field(le=MOST_BITS)] | None = None
    budget: Count | None = None
    limit: Positive | None = None

    per_link: ClassVar = False
    one_of: ClassVar = ("bits", "budget")

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        for message in context.messages:
            widths = {name: width for name, width in message.items() if self.affects(name)}
            if widths and self._bits(widths) < 1:
                least = sum(widths.values()) + self._header * len(widths)
                raise InputError(f"budget: a message needs at least {least} bits, at one bit a value")

    def sizes(self, widths: dict[str, int]) -> dict[str, int]:
        return {name: self._header + width * self._bits(widths) for name, width in widths.items()}

    def distort(self, fields: Fields, post: Post) -> Fields:
        widths = {name: values.shape[1] for name, values in fields.items()}
        return {name: self._rounded(values, self._bits(widths)) for name, values in fields.items()}

    @property
    def _header(self) -> int:
        return 0 if self.limit else SCALE_BITS

    def _bits(self, widths: dict[str, int]) -> int:
        return self.bits or min(MOST_BITS, ((self.budget or 0) - self._header * len(widths)) // sum(widths.values()))

    def _rounded(self, values: Tensor, bits: int) -> Tensor:
        exact = values.detach()
        limit = self.limit or exact.abs().amax(1, keepdim=True).clamp_(min=1e-20)
        levels = 2 ** (bits - 1) - 1
        if levels:
            rounded = (exact * (levels / limit)).round_().clamp_(-levels, levels).mul_(limit / levels)
        else:
            rounded = exact.new_ones(()).where(exact >= 0, -1) * limit
        return rounded + (values - exact) if values.requires_grad else rounded  # training sees through the rounding
