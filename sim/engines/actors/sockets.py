"""A wire over ZeroMQ."""

import hmac
import os
import secrets
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import zmq

from sim.engines.actors.frames import HEADER, STAMP_BYTES, decode, encode
from sim.engines.blocks.wire import Letter, Wire


@dataclass(frozen=True)
class Keys:
    """A run's secrets. Every frame starts with the `stamp`. Off loopback, the `curve` pair also encrypts it."""

    stamp: bytes
    curve: tuple[bytes, bytes] | None

    @classmethod
    def fresh(cls, curve: bool) -> "Keys":
        return cls(secrets.token_bytes(STAMP_BYTES), zmq.curve_keypair() if curve else None)


class SocketWire(Wire):
    """Dials a peer when it first has a frame for it. With no `host`, only this machine can reach it.

    It looks for a letter for `spin` seconds before it sleeps, since a sleeping core is slow to wake.
    """

    def __init__(self, block: int, blocks: int, keys: Keys, host: str | None = None, spin: float = 0.0) -> None:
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
        if host is None and sys.platform == "linux":  # a socket with no file: cheaper than TCP, and gone with us
            self.listener.bind(f"ipc://@gnn-sim-{secrets.token_hex(8)}")
        else:
            self.listener.bind(f"tcp://{host or '127.0.0.1'}:*")
        self.address = self.listener.getsockopt_string(zmq.LAST_ENDPOINT)
        self.addresses: Sequence[str] = ()
        self.lines: dict[int, zmq.Socket] = {}

    def post(self, peer: int, letter: Letter) -> None:
        if peer not in self.lines:
            self.lines[peer] = self.context.socket(zmq.PUSH)
            self.lines[peer].connect(self.addresses[peer])
        self.lines[peer].send(encode(letter, self.stamp))

    def fetch(self) -> Letter:
        while True:
            if self.spin:
                until = time.perf_counter() + self.spin
                while not self.listener.get(zmq.EVENTS) and time.perf_counter() < until:
                    os.sched_yield()
            data = self.listener.recv()
            if len(data) >= HEADER.size and hmac.compare_digest(data[:STAMP_BYTES], self.stamp):
                return decode(data)

    def close(self) -> None:
        self.context.destroy()
