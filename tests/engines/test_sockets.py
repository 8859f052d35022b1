import socket

import numpy as np
import pytest
import zmq

from sim.engines.actors.sockets import Keys, SocketTransport

ARRAYS = [np.arange(6, dtype=np.float32).reshape(3, 2), np.arange(3, dtype=np.int32), np.zeros((0, 4))]


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("host", [None, "127.0.0.1", "::1"])
def test_frames_come_only_from_a_peer_with_the_runs_keys(host, tmp_path_factory):
    if host == "::1" and not has_ipv6_loopback():
        pytest.skip("needs IPv6")
    curve, place = host is not None, host or tmp_path_factory.mktemp("s")
    keys = Keys.fresh(curve)
    # On a cluster, not even the right stamp helps without the encryption keys.
    wrong = Keys(keys.stamp, Keys.fresh(True).curve) if curve else Keys.fresh(False)
    transports = ours, peer, stranger, plain = [
        SocketTransport(min(k, 1), 2, own, place) for k, own in enumerate([keys, keys, wrong, Keys(wrong.stamp, None)])
    ]
    for transport in transports:
        transport.addresses = [ours.address]
    for transport in (stranger, plain):
        transport.send(0, "messages", 0, [np.zeros(1)])
    assert bool(ours.listener.poll(500 if curve else 10_000, zmq.POLLIN)) != curve
    peer.send(0, "messages", 0, ARRAYS)
    for found, sent in zip(ours.receive(1, "messages", 0), ARRAYS, strict=True):
        np.testing.assert_array_equal(found, sent, strict=True)
    for transport in transports:
        transport.close()
