"""Test vectors: the calls that some nodes take, with what they must give back."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from sim.exports.program import NodeProgram
from sim.exports.recording import Delivery, Recording
from sim.exports.runtime import Arrays, Model, Node

TOO_MANY = 3  # beyond the slots


@dataclass(frozen=True)
class Round:
    """Holds what a node is given in one round."""

    readings: Arrays
    packets: list[bytes]
    strengths: list[float]


@dataclass
class Answers:
    """Holds what a node gave back in each round, and the packets that it had `dropped` at the end."""

    packets: list[bytes | None] = field(default_factory=list)
    actions: list[np.ndarray | None] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)

    def of_steps(self) -> np.ndarray:
        """Gives the actions, [steps, width]."""
        return np.stack([action for action in self.actions if action is not None])


def answers(model: Model, number: int, rounds: list[Round]) -> Answers:
    node = Node(number, model)
    given = Answers()
    for one in rounds:
        given.packets.append(node.message(one.readings))
        given.actions.append(node.update(one.readings, one.packets, one.strengths))
    given.dropped = node.dropped
    return given


def recorded_rounds(program: NodeProgram, recording: Recording, node: int) -> list[Round]:
    """Gives a node what it read and heard in the simulator."""
    rounds = []
    for step in range(len(recording.logs)):
        readings = {name: values.numpy() for name, values in recording.readings(step, node).items()}
        for hop in range(len(program.layouts)):
            heard = recording.deliveries(step, hop, node)
            rounds.append(Round(readings, [_packet(program, one) for one in heard], [one.strength for one in heard]))
    return rounds


def unusual_rounds(program: NodeProgram, recording: Recording, node: int) -> list[Round]:
    """Gives a node a step with no neighbours, one with too many, one with every kind of bad packet, and one more."""
    hops = len(program.layouts)
    readings = {name: values.numpy() for name, values in recording.readings(0, node).items()}
    packets: list[list[bytes]] = [[] for _ in range(4 * hops)]
    for hop in range(hops):
        heard = [one for step in range(len(recording.logs)) for one in recording.deliveries(step, hop, node)]
        if not heard:
            continue
        senders = [number for number in range(program.table.slots + TOO_MANY + 1) if number != node]
        for place, sender in enumerate(senders):
            message = heard[place % len(heard)].message
            packets[hops + hop].append(_packet(program, Delivery(sender, hops + hop, message)))
        first = heard[0]
        good, old = (_packet(program, Delivery(first.sender, step * hops + hop, first.message)) for step in (2, 0))
        echo = _packet(program, Delivery(node, 2 * hops + hop, first.message))
        of_another_model = bytes([good[0] ^ 1]) + good[1:]
        packets[2 * hops + hop] = [b"", good[:-1], good + b"\0", of_another_model, echo, good, good, old]
    return [Round(readings, given, [0.0] * len(given)) for given in packets]


def as_lines(model: Model, number: int, rounds: list[Round]) -> Iterator[str]:
    """Writes the calls and the model's answers as check.c reads them. A dash stands for no bytes."""
    given = answers(model, number, rounds)
    for place, (one, packet, action) in enumerate(zip(rounds, given.packets, given.actions, strict=True)):
        yield _line("readings", np.concatenate([one.readings[name] for name in model.description["readings"]]))
        if place == 0:
            yield f"start {number}"
        yield f"message {packet.hex() if packet else '-'}"
        for received, strength in zip(one.packets, one.strengths, strict=True):
            yield f"receive {received.hex() or '-'} {strength:.9g}"
        yield "round" if action is None else _line("action", action)
    yield _line("dropped", np.array(list(given.dropped.values())))


def _line(word: str, numbers: np.ndarray) -> str:
    return " ".join([word, *(f"{number:.9g}" for number in numbers.tolist())])


def _packet(program: NodeProgram, delivery: Delivery) -> bytes:
    layout = program.layouts[delivery.round % len(program.layouts)]
    header = torch.tensor([program.model, delivery.sender, delivery.round])
    return layout.packed(header, layout.numbers(delivery.message), program.packet_bytes).numpy().tobytes()
