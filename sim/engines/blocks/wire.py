"""Frames of arrays between blocks, over ZeroMQ. Nothing in a frame is ever unpickled."""

import hmac
import math
import secrets
import struct
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import zmq

from sim.errors import RunError

PURPOSES = ("messages", "world", "global")
DTYPES = [np.dtype(name) for name in ("float32", "float64", "int32", "int64")]
HEADER = struct.Struct("<16siiq")  # the run's stamp, the sending block, the purpose, and the round or step
SHAPE = struct.Struct("<5i4x")  # the dtype, the number of dimensions, and up to three of them

Frame = Sequence[np.ndarray]


@dataclass(frozen=True)
class Keys:
    """A run's secrets. Every frame starts with the `stamp`. Off loopback, the `curve` pair also encrypts it."""

    stamp: bytes
    curve: tuple[bytes, bytes] | None

    @classmethod
    def fresh(cls, curve: bool) -> "Keys":
        return cls(secrets.token_bytes(16), zmq.curve_keypair() if curve else None)


class Wire:
    """One block's end. It dials a peer when it first has a frame for it, and so only ever its neighbours.

    Frames from one peer arrive in order, so a peer that runs ahead just waits in its queue.
    """

    def __init__(self, block: int, blocks: int, keys: Keys, host: str = "127.0.0.1") -> None:
        self.block, self.blocks, self.key = block, blocks, keys.stamp
        self.context = zmq.Context()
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
        self.queues: dict[int, deque[bytes]] = defaultdict(deque)
        self.traffic: Counter[str] = Counter()

    def send(self, peer: int, purpose: str, tag: int, arrays: Frame) -> None:
        if peer not in self.lines:
            self.lines[peer] = self.context.socket(zmq.PUSH)
            self.lines[peer].connect(self.addresses[peer])
        parts = [HEADER.pack(self.key, self.block, PURPOSES.index(purpose), tag)]
        for array in arrays:
            shape = SHAPE.pack(DTYPES.index(array.dtype), array.ndim, *(*array.shape, 0, 0)[:3])
            parts += [shape, array.tobytes(), bytes(-array.nbytes % 8)]
        frame = b"".join(parts)
        self.traffic[purpose] += len(frame)
        self.lines[peer].send(frame)

    def receive(self, peer: int, purpose: str, tag: int) -> Frame:
        """The peer's next frame, as read-only arrays."""
        while not self.queues[peer]:
            frame = self.listener.recv()
            if len(frame) >= HEADER.size and hmac.compare_digest(frame[: len(self.key)], self.key):
                self.queues[HEADER.unpack_from(frame)[1]].append(frame)
        frame, arrays, at = self.queues[peer].popleft(), [], HEADER.size
        if HEADER.unpack_from(frame)[2:] != (PURPOSES.index(purpose), tag):
            raise RunError(f"actors {peer} and {self.block} are out of step, at {purpose} {tag}")
        while at < len(frame):
            dtype, dimensions, *shape = SHAPE.unpack_from(frame, at)
            shape, at = shape[:dimensions], at + SHAPE.size
            arrays.append(np.frombuffer(frame, DTYPES[dtype], math.prod(shape), at).reshape(shape))
            at += arrays[-1].nbytes + -arrays[-1].nbytes % 8
        return arrays

    def swap(self, purpose: str, tag: int, outgoing: Mapping[int, Frame], sources: Iterable[int]) -> list[Frame]:
        for peer, arrays in outgoing.items():
            self.send(peer, purpose, tag, arrays)
        return [self.receive(peer, purpose, tag) for peer in sources]

    def share(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        """Every block's array, in the order of the blocks."""
        others = [peer for peer in range(self.blocks) if peer != self.block]
        arrays = [frame[0] for frame in self.swap(purpose, tag, dict.fromkeys(others, (array,)), others)]
        return [*arrays[: self.block], array, *arrays[self.block :]]

    def close(self) -> None:
        self.context.destroy()
