"""A transport over ZeroMQ. A frame is a header, and then each array's shape and raw values. None is ever unpickled."""

import hmac
import math
import os
import secrets
import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import zmq

from sim.errors import RunError
from sim.simulator.transport import PURPOSES, Frame, Transport

DTYPES = [np.dtype(name) for name in ("f4", "f8", "i4", "i8", "bool", "u1", "i1", "i2", "f2")]
HAS_SOCKET_FILES = os.name == "posix"
STAMP_BYTES = 16
MOST_AXES = 6
HEADER = struct.Struct(f"<{STAMP_BYTES}siiq")  # the run's stamp, the sending block, the purpose, and the round or step
SHAPE = struct.Struct(f"<{2 + MOST_AXES}i")  # the dtype, the number of axes, and the size of each

_yield_core = getattr(os, "sched_yield", partial(time.sleep, 0))  # Windows has only the latter


@dataclass(frozen=True)
class Keys:
    """A run's secrets. Every frame starts with the `stamp`. Over TCP, the `curve` pair also encrypts it."""

    stamp: bytes
    curve: tuple[bytes, bytes] | None

    @classmethod
    def fresh(cls, curve: bool) -> "Keys":
        return cls(secrets.token_bytes(STAMP_BYTES), zmq.curve_keypair() if curve else None)


class SocketTransport(Transport):
    """Dials a peer when it first has a frame for it.

    Its own `place` is a folder to keep a socket file in, or else an IPv4 or IPv6 address of this machine.
    It looks for a frame for `spin` seconds before it sleeps, since a sleeping core is slow to wake.
    """

    def __init__(self, block: int, blocks: int, keys: Keys, place: Path | str, *, spin: float = 0.0) -> None:
        super().__init__(block, blocks)
        self.stamp = keys.stamp
        self.spin = spin
        self.context = zmq.Context()
        for option in (zmq.SNDHWM, zmq.RCVHWM, zmq.LINGER):
            self.context.setsockopt(option, 0)  # the driver bounds how far a block runs ahead
        self.listener = self.context.socket(zmq.PULL)
        if keys.curve is not None:  # a peer cannot even finish its handshake without the public key
            public, secret = keys.curve
            self.listener.curve_secretkey = secret
            self.listener.curve_server = True
            self.context.setsockopt(zmq.CURVE_SERVERKEY, public)
            self.context.setsockopt(zmq.CURVE_PUBLICKEY, public)
            self.context.setsockopt(zmq.CURVE_SECRETKEY, secret)
        if isinstance(place, Path):
            self.listener.bind(f"ipc://{place / secrets.token_hex(8)}")
        elif ":" in place:
            self.listener.ipv6 = True
            self.listener.bind(f"tcp://[{place}]:*")
        else:
            self.listener.bind(f"tcp://{place}:*")
        self.address = self.listener.getsockopt_string(zmq.LAST_ENDPOINT)
        self.addresses: Sequence[str] = ()
        self.peers: dict[int, zmq.Socket] = {}

    def post(self, peer: int, frame: Frame) -> None:
        if peer not in self.peers:
            self.peers[peer] = self.context.socket(zmq.PUSH)
            self.peers[peer].ipv6 = self.addresses[peer].startswith("tcp://[")
            self.peers[peer].connect(self.addresses[peer])
        self.peers[peer].send(encode(frame, self.stamp))

    def fetch(self) -> Frame:
        while True:
            if self.spin:
                until = time.perf_counter() + self.spin
                while not self.listener.get(zmq.EVENTS) and time.perf_counter() < until:
                    _yield_core()
            data = self.listener.recv()
            if len(data) >= HEADER.size and hmac.compare_digest(data[:STAMP_BYTES], self.stamp):
                return decode(data)

    def close(self) -> None:
        self.context.destroy()


def encode(frame: Frame, stamp: bytes) -> bytes:
    parts = [HEADER.pack(stamp, frame.block, PURPOSES.index(frame.purpose), frame.tag)]
    for array in frame.arrays:
        prefix, padding = _prefix_and_padding(array.dtype, array.shape)
        parts += prefix, array.tobytes(), padding
    return b"".join(parts)


def decode(data: bytes) -> Frame:
    """Gives a frame whose arrays are views of the data."""
    _, block, purpose, tag = HEADER.unpack_from(data)
    arrays = []
    at = HEADER.size
    while at < len(data):
        shape, dtype, size = _read_prefix(data[at : at + SHAPE.size])
        arrays.append(np.ndarray(shape, dtype, data, at + SHAPE.size))
        at += SHAPE.size + size
    return Frame(block, PURPOSES[purpose], tag, arrays)


@lru_cache(maxsize=256)
def _prefix_and_padding(dtype: np.dtype, shape: tuple[int, ...]) -> tuple[bytes, bytes]:
    """Gives what goes before an array, and what goes after it to keep the next one aligned."""
    if dtype not in DTYPES or len(shape) > MOST_AXES:
        raise RunError(f"a tensor of {dtype} and the shape {list(shape)} cannot be sent between actors")
    sizes = shape + (0,) * (MOST_AXES - len(shape))
    return SHAPE.pack(DTYPES.index(dtype), len(shape), *sizes), bytes(-math.prod(shape) * dtype.itemsize % 8)


@lru_cache(maxsize=256)
def _read_prefix(prefix: bytes) -> tuple[tuple[int, ...], np.dtype, int]:
    """Gives an array's shape, its dtype, and its bytes with their padding."""
    code, axes, *sizes = SHAPE.unpack(prefix)
    shape = tuple(sizes[:axes])
    return shape, DTYPES[code], -(-math.prod(shape) * DTYPES[code].itemsize // 8) * 8
