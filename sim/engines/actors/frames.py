"""A letter as bytes: a header, then each array's shape and raw values. Nothing in it is ever unpickled."""

import math
import struct
from functools import lru_cache

import numpy as np

from sim.engines.blocks.wire import PURPOSES, Letter

DTYPES = [np.dtype(name) for name in ("float32", "float64", "int32", "int64")]
STAMP_BYTES = 16
HEADER = struct.Struct(f"<{STAMP_BYTES}siiq")  # the run's stamp, the sending block, the purpose, and the round or step
SHAPE = struct.Struct("<5i4x")  # the dtype, the number of dimensions, and up to three of them


def encode(letter: Letter, stamp: bytes) -> bytes:
    parts = [HEADER.pack(stamp, letter.block, PURPOSES.index(letter.purpose), letter.tag)]
    for array in letter.frame:
        label, padding = _label(array.dtype, array.shape)
        parts += label, array.tobytes(), padding
    return b"".join(parts)


def decode(data: bytes) -> Letter:
    """Its arrays are views of the data."""
    (_, block, purpose, tag), arrays, at, end = HEADER.unpack_from(data), [], HEADER.size, len(data)
    while at < end:
        shape, dtype, size = _labelled(data[at : at + SHAPE.size])
        arrays.append(np.ndarray(shape, dtype, data, at + SHAPE.size))
        at += SHAPE.size + size
    return Letter(block, PURPOSES[purpose], tag, arrays)


@lru_cache(maxsize=256)
def _label(dtype: np.dtype, shape: tuple[int, ...]) -> tuple[bytes, bytes]:
    """What goes before an array, and what goes after it to keep the next one aligned."""
    padding = bytes(-math.prod(shape) * dtype.itemsize % 8)
    return SHAPE.pack(DTYPES.index(dtype), len(shape), *(*shape, 0, 0)[:3]), padding


@lru_cache(maxsize=256)
def _labelled(label: bytes) -> tuple[tuple[int, ...], np.dtype, int]:
    """The shape, the dtype, and the bytes with their padding."""
    code, dimensions, *sizes = SHAPE.unpack(label)
    shape = tuple(sizes[:dimensions])
    return shape, DTYPES[code], -(-math.prod(shape) * DTYPES[code].itemsize // 8) * 8
