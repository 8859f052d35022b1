"""A message as the bytes of a packet, in arithmetic that any ONNX runtime has.

A packet is a header and then the message's numbers, field by field, each with its lowest byte first. A number is a
binary floating-point one, as in IEEE 754, of one to four bytes. It needs no range to be known, and so keeps its
relative precision in a flight that goes far beyond any that was simulated.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields

HEADER = {"model": 4, "sender": 2, "sequence": 4}  # the bytes of each part
HEADER_BYTES = sum(HEADER.values())
EXPONENT_BITS = {4: 8, 3: 8, 2: 5, 1: 4}  # by a number's bytes; four are a float32, and two a float16
FULL = 4
LEAST_EXPONENT = -126
POWERS = torch.tensor([2.0**exponent for exponent in range(LEAST_EXPONENT, 128)], dtype=torch.float32)


class Wholes:
    """Turns whole numbers of these `sizes`, in bytes, into bytes and back."""

    def __init__(self, sizes: list[int]) -> None:
        self.owner = torch.tensor(np.repeat(range(len(sizes)), sizes))
        self.worth = torch.tensor([256**place for size in sizes for place in range(size)])
        firsts = np.cumsum([0, *sizes[:-1]])
        places = np.minimum(np.arange(FULL), np.array(sizes)[:, None] - 1)
        self.places = torch.tensor(firsts[:, None] + places)
        self.worths = torch.tensor(256**places * (places == np.arange(FULL)))

    def to_bytes(self, numbers: Tensor) -> Tensor:
        """Gives int64 from 0 to 255. A number must not be negative, and what does not fit its size is left out."""
        return numbers[self.owner] // self.worth % 256

    def from_bytes(self, data: Tensor) -> Tensor:
        return (data[self.places] * self.worths).sum(1)


class Reals:
    """Turns float32 numbers into the bits of floating-point ones of these `sizes`, in bytes, and back.

    A number is rounded to the nearest, and one that is too large becomes the largest. No bits stand for an infinity.
    """

    def __init__(self, sizes: list[int]) -> None:
        exponent_bits = np.array([EXPONENT_BITS[size] for size in sizes])
        fraction_bits = 8 * np.array(sizes) - 1 - exponent_bits
        greatest = 2 ** (exponent_bits - 1) - 1
        self.sign = torch.tensor(2 ** (exponent_bits + fraction_bits))
        self.unit = torch.tensor(2**fraction_bits)
        self.lowest = torch.tensor(1 - greatest - LEAST_EXPONENT)  # the place of the least exponent among the POWERS
        self.largest = torch.tensor((2 - 0.5**fraction_bits) * 2.0**greatest, dtype=torch.float32)
        self.largest_bits = torch.tensor((2 * greatest + 1) * 2**fraction_bits - 1)

    def to_bits(self, numbers: Tensor) -> Tensor:
        size = torch.minimum(numbers.abs(), self.largest)
        place = torch.maximum(_place_of_power_below(size), self.lowest)
        significand = (size / POWERS[place] * self.unit).round().long()
        return (numbers < 0) * self.sign + (place - self.lowest) * self.unit + significand

    def from_bits(self, bits: Tensor) -> Tensor:
        size = torch.minimum(bits % self.sign, self.largest_bits)
        doublings = (size // self.unit - 1).clamp(min=0)
        magnitude = (size - doublings * self.unit).float() / self.unit * POWERS[self.lowest + doublings]
        return torch.where(bits >= self.sign, -magnitude, magnitude)


@dataclass(frozen=True)
class PacketField:
    """Says how a field of a message travels: as `width` numbers of `size` bytes each."""

    name: str
    width: int
    dtype: torch.dtype
    size: int = FULL


class Layout:
    """Packs and unpacks the message of one hop. A hop in which nothing is said has no `fields`."""

    def __init__(self, fields: list[PacketField]) -> None:
        self.fields = fields
        sizes = [field.size for field in fields for _ in range(field.width)]
        self.width = len(sizes)
        self.bytes = HEADER_BYTES + sum(sizes)
        self.reals = Reals(sizes)
        self.wholes = Wholes([*HEADER.values(), *sizes])

    def packed(self, header: Tensor, numbers: Tensor, length: int) -> Tensor:
        """Gives a packet of this `length`, from the three parts of its header and finite `numbers`."""
        data = self.wholes.to_bytes(torch.cat([header, self.reals.to_bits(numbers)]))
        return padded(data, length).to(torch.uint8)

    def unpacked(self, packet: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the three parts of the header, and the numbers."""
        header, bits = self.wholes.from_bytes(packet.long()).split([len(HEADER), self.width])
        return header, self.reals.from_bits(bits)

    def numbers(self, message: Fields) -> Tensor:
        """Puts a message's fields side by side, as float32."""
        return torch.cat([message[field.name].float() for field in self.fields], -1)

    def message(self, numbers: Tensor) -> Fields:
        """Reverses `numbers`, for [rows, width] or more columns."""
        columns = self.columns()
        return {field.name: numbers[:, columns[field.name]].to(field.dtype) for field in self.fields}

    def columns(self) -> dict[str, slice]:
        ends = np.cumsum([field.width for field in self.fields]).tolist()
        return {field.name: slice(end - field.width, end) for field, end in zip(self.fields, ends, strict=True)}


def padded(values: Tensor, length: int) -> Tensor:
    """Adds zeros to a vector, up to this length."""
    return values if len(values) == length else torch.cat([values, values.new_zeros(length - len(values))])


def _place_of_power_below(size: Tensor) -> Tensor:
    """Gives the place among the POWERS of the greatest that is at most `size`. A logarithm alone can be off by one."""
    guess = (size.clamp(min=2.0**LEAST_EXPONENT).log2().round().long() - LEAST_EXPONENT).clamp(0, len(POWERS) - 1)
    return guess - (size < POWERS[guess]).long()
