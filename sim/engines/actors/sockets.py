"""A wire over ZeroMQ. Nothing in a frame is ever unpickled."""

import hmac
import math
import os
import secrets
import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zmq

from sim.engines.blocks.wire import PURPOSES, Letter, Wire

DTYPES = [np.dtype(name) for name in ("float32", "float64", "int32", "int64")]
HEADER = struct.Struct("<16siiq")  # the run's stamp, the sending block, the purpose, and the round or step
SHAPE = struct.Struct("<5i4x")  # the dtype, the number of dimensions, and up to three of them


@dataclass(frozen=True)
class Keys:
    """A run's secrets. Every frame starts with the `stamp`. Off loopback, the `curve` pair also encrypts it."""

    stamp: bytes
    curve: tuple[bytes, bytes] | None

    @classmethod
    def fresh(cls, curve: bool) -> "Keys":
        return cls(secrets.token_bytes(16), zmq.curve_keypair() if curve else None)


class SocketWire(Wire):
    """Dials a peer when it first has a frame for it, and so only ever its neighbours.

    It looks for a letter for `spin` seconds before it sleeps, since a sleeping core is slow to wake.
    """

    def __init__(self, block: int, blocks: int, keys: Keys, host: str = "127.0.0.1", spin: float = 0.0) -> None:
        super().__init__(block, blocks)
        self.stamp, self.spin, self.context = keys.stamp, spin, zmq.Context()
        for option in (zmq.SNDHWM, zmq.RCVHWM, zmq.LINGER):
            self.context.setsockopt(option, 0)  # the driver bounds how far a block runs ahead
        self.listener = self.context.socket(zmq.PULL)
        if keys.curve is not None:  # a peer cannot even finish its handshake without the public key
            public, secret = keys.curve
            self.listener.curve_secretkey, self.listener.curve_server = secret, True
            for option, key in (
                (zmq.CURVE_SERVERKEY, public),
                (zmq.CURVE_PUBLICKEY, public),
                (zmq.CURVE_SECRETKEY, secret),
            ):
                self.context.setsockopt(option, key)
        self.listener.bind(f"tcp://{host}:*")
        self.address = self.listener.getsockopt_string(zmq.LAST_ENDPOINT)
        self.addresses: Sequence[str] = ()
        self.lines: dict[int, zmq.Socket] = {}

    def post(self, peer: int, letter: Letter) -> None:
        if peer not in self.lines:
            self.lines[peer] = self.context.socket(zmq.PUSH)
            self.lines[peer].connect(self.addresses[peer])
        parts = [HEADER.pack(self.stamp, letter.block, PURPOSES.index(letter.purpose), letter.tag)]
        for array in letter.frame:
            shape = SHAPE.pack(DTYPES.index(array.dtype), array.ndim, *(*array.shape, 0, 0)[:3])
            parts += [shape, array.tobytes(), bytes(-array.nbytes % 8)]
        self.lines[peer].send(b"".join(parts))

    def fetch(self) -> Letter:
        data, until = b"", time.perf_counter() + self.spin
        while len(data) < HEADER.size or not hmac.compare_digest(data[: len(self.stamp)], self.stamp):
            while time.perf_counter() < until and not self.listener.get(zmq.EVENTS):
                os.sched_yield()
            data = self.listener.recv()
        (_, block, purpose, tag), arrays, at = HEADER.unpack_from(data), [], HEADER.size
        while at < len(data):
            dtype, dimensions, *shape = SHAPE.unpack_from(data, at)
            shape, at = shape[:dimensions], at + SHAPE.size
            arrays.append(np.frombuffer(data, DTYPES[dtype], math.prod(shape), at).reshape(shape))
            at += arrays[-1].nbytes + -arrays[-1].nbytes % 8
        return Letter(block, PURPOSES[purpose], tag, arrays)

    def close(self) -> None:
        self.context.destroy()
