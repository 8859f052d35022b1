"""Fits a controller's messages into smaller packets, by giving fewer bytes to the fields that matter least."""

import math
from dataclasses import replace
from functools import cache

import torch

from gnn.inbox import Fields
from sim.errors import InputError
from sim.exports.packets import FULL, Layout, PacketField, Reals
from sim.exports.recording import Recording
from sim.links.faults import Faults
from sim.links.model import Distortion
from sim.links.post import Post
from sim.simulator.step import BlockSimulator

POSITION_BYTES = 3


class Rounding(Distortion):
    """Rounds the numbers of a message as a packet does in which each has `size` bytes."""

    size: int

    per_link = False

    def distort(self, fields: Fields, post: Post) -> Fields:
        reals = Reals([self.size])
        return {name: reals.from_bits(reals.to_bits(values)) for name, values in fields.items()}


def narrowed(layout: Layout, most: int, recording: Recording) -> Layout:
    """Takes a byte from each number of one field at a time, until a packet has at most so many bytes.

    Each time, it is the field whose rounding moves the recorded actions least for each byte that it saves. The field
    with the position is the last to go below POSITION_BYTES, since a recording never gets far from the origin.
    """
    fields = list(layout.fields)
    position = recording.position and recording.position.name

    @cache
    def harm(name: str, size: int) -> float:
        return 0.0 if size == FULL else _squared_change(recording, Rounding(fields=[name], size=size))

    def price(field: PacketField) -> float:
        if field.name == position and field.size <= POSITION_BYTES:
            return math.inf
        return (harm(field.name, field.size - 1) - harm(field.name, field.size)) / field.width

    while Layout(fields).bytes > most:
        choices = [field for field in fields if field.size > 1 and field.dtype.is_floating_point]
        if not choices:
            least = f"{Layout(fields).bytes} bytes, with its header and {layout.width} numbers"
            raise InputError(f"bytes: a packet needs at least {least}, and does not fit in {most}")
        cheapest = min(choices, key=price)
        fields[fields.index(cheapest)] = replace(cheapest, size=cheapest.size - 1)
    return Layout(fields)


def _squared_change(recording: Recording, rounding: Rounding) -> float:
    job = recording.job
    faults = Faults([*(model for _, model in job.faults.fates), rounding])
    logs = BlockSimulator(replace(job, faults=faults)).replay(log.state.world for log in recording.logs)
    actions = torch.stack([job.world.limited(log.action) for log in logs])
    return float((actions - recording.actions).double().square().sum())
