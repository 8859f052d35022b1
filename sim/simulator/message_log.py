"""Lists what became of each single message."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sim.columns import Table
from sim.kernels.links import write_fates
from sim.links.post import Post
from sim.linkset import LinkSet
from sim.simulator.buffer import as_array
from sim.simulator.channel import FATES, Transmission

LOG = ("step", "round", "episode", "receiver", "sender", "fate", "delay", "cause")


def fate_table(transmissions: Sequence[Transmission], rows: slice) -> Table:
    """Gives the columns LOG for the messages into a range of rows.

    `fate` is an index into FATES. `cause` is the place in the stack of the first model that lost the message, or −1.
    """
    transmissions = [_on_host(transmission, rows) for transmission in transmissions]
    arrays = [transmission.post.links.on_host() for transmission in transmissions]
    spans = [(starts.item(rows.start), starts.item(rows.stop)) for starts, _, _ in arrays]
    log = np.empty((len(LOG), sum(high - low for low, high in spans)), np.int32)
    at = 0
    for transmission, (_, receiver, sender), (low, high) in zip(transmissions, arrays, spans, strict=True):
        post = transmission.post
        links = post.links
        who = links.receivers.episode, links.receivers.node, links.senders.node, receiver, sender
        what = *_causes_and_losses(post), as_array(post.delay)
        write_fates(log, at, low, high, *who, *what, post.step, post.round)
        if transmission.overdue is not None:
            fates = log[LOG.index("fate"), at : at + high - low]
            fates[transmission.overdue.numpy()[low:high]] = FATES.index(transmission.overdue_fate)
        at += high - low
    return dict(zip(LOG, log, strict=True)) if at else {}


def _on_host(transmission: Transmission, rows: slice) -> Transmission:
    """Copies from a device, or out of their slots, the messages into a range of rows."""
    post = transmission.post
    links = post.links
    if links.arrays is not None:
        return transmission
    places = links.into(rows)
    ends = links.receiver[places].cpu(), links.sender[places].cpu()
    part = Post(LinkSet.of(links.receivers, links.senders, *ends), post.step, post.round)
    part.losses = [(key, mask[places].cpu()) for key, mask in post.losses]
    part.delay = post.delay if isinstance(post.delay, int) else post.delay[places].cpu()
    overdue = None if transmission.overdue is None else transmission.overdue[places].cpu()
    return replace(transmission, post=part, overdue=overdue)


def _causes_and_losses(post: Post) -> tuple[np.ndarray, np.ndarray]:
    """Gives the key of each model that lost messages, and their masks [models, links]."""
    if len(post.losses) == 1:  # the usual case needs no copy
        ((key, mask),) = post.losses
        return as_array(key), mask.numpy()[None]
    masks = np.array([mask.numpy() for _, mask in post.losses], bool, ndmin=2)
    return np.array([key for key, _ in post.losses], np.int32), masks


def in_words(fates: Table, labels: np.ndarray, link_models: Sequence[str]) -> Table:
    """Turns a `fate_table` into the columns of messages.csv. `labels` has the text for each node number."""
    fates = fates or dict.fromkeys(LOG, np.zeros(0, int))
    return {
        "episode": fates["episode"],
        "step": fates["step"],
        "round": fates["round"],
        "sender": labels[fates["sender"]],
        "receiver": labels[fates["receiver"]],
        "fate": np.array(FATES, object)[fates["fate"]],
        "cause": np.array([*link_models, None], object)[fates["cause"]],
        "delay": fates["delay"],
    }
