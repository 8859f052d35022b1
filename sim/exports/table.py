"""A node's table of neighbours, and the rules by which a packet enters it or is dropped.

The table is these fields of the node's state, each with a row for each slot. All zeros make an empty table.

    senders    the node's number
    sequences  the round in which its last packet was sent, by its own count
    sent       the same, but no later than now, and now if the sender's count is far behind
    expires    the first round in which the message is no longer used
    values, weights, strengths    its numbers, the weight of its link, and its strength in dBm
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.exports.packets import HEADER_BYTES, padded

DROPS = ("wrong_length", "other_model", "stranger", "repeated", "out_of_order", "no_room")
REMEMBERED = 64  # steps; a sender that was not heard for so long after its message expired may start its count anew
WRAP = 2**32  # of a packet's sequence number


@dataclass(frozen=True)
class Arrival:
    """Holds a packet that has just arrived. All but its `numbers` have one entry.

    has_model   whether it names the node's own model
    has_length  whether it has the length of this model's packets
    weight      that of the link from its sender, or 0 if the graph has no such link
    """

    length: Tensor
    has_length: Tensor
    has_model: Tensor
    sender: Tensor
    sequence: Tensor
    numbers: Tensor
    weight: Tensor
    strength: Tensor


@dataclass(frozen=True)
class NeighbourSlots:
    """Keeps the newest message of each of up to `slots` senders, for `hold` steps beyond that of its arrival.

    width   the most numbers in a message
    oldest  the most steps that a packet takes. One that seems older is from a node that has yet to catch up its count.
    """

    slots: int
    width: int
    hold: int
    hops: int
    oldest: int

    def empty(self) -> Fields:
        wholes = {
            name: torch.zeros(self.slots, dtype=torch.int64) for name in ("senders", "sequences", "sent", "expires")
        }
        reals = {name: torch.zeros(self.slots) for name in ("weights", "strengths")}
        counts = torch.zeros(len(DROPS), dtype=torch.int64)
        return wholes | reals | {"values": torch.zeros(self.slots, self.width), "dropped": counts}

    def entered(self, state: Fields, arrival: Arrival, position: slice | None) -> Fields:
        """Gives the fields of the state that a packet changes. `position` finds the sender's among its numbers."""
        ahead = (arrival.sequence - state["round"] + WRAP // 2) % WRAP - WRAP // 2
        sequence = state["round"] + ahead
        is_own_slot = (state["senders"] == arrival.sender) & (state["expires"] > 0)
        faults = self._faults(state, arrival, ahead, is_own_slot)
        is_sound = ~_any(torch.cat(faults))

        # A node that is more than a step behind a neighbour's count catches up, so that all come to agree on ages.
        round = state["round"] + is_sound * (ahead - self.hops).clamp(min=0)
        sent = torch.where(ahead < -self.oldest, round, torch.minimum(sequence, round))

        # The sender keeps its slot. A new one takes that which expired first, or else that of a more remote sender.
        if position is None:
            remoteness, own_remoteness = -state["sent"], -sent
        else:
            remoteness = (state["values"][:, position] - state["position"]).square().sum(1)
            own_remoteness = (arrival.numbers[position] - state["position"]).square().sum(0, keepdim=True)
        has_slot = _any(is_own_slot)
        is_free = _any(state["expires"] <= round)
        other = torch.where(is_free, state["expires"].argmin(), remoteness.argmax())
        takes_other = ~has_slot & (is_free | _any(remoteness > own_remoteness))
        slot = is_sound & (is_own_slot | (takes_other & (torch.arange(self.slots) == other)))

        new = {"senders": arrival.sender, "sequences": sequence, "sent": sent, "expires": round + 1 + self.hold}
        new |= {"weights": arrival.weight, "strengths": arrival.strength}
        table = {name: torch.where(slot, entry, state[name]) for name, entry in new.items()}
        table["values"] = torch.where(slot[:, None], padded(arrival.numbers, self.width), state["values"])
        causes = torch.cat([*faults, ~has_slot & ~is_free]).long()
        is_first_cause = (causes.cumsum(0) == 1) * causes
        return table | {"round": round, "dropped": state["dropped"] + is_first_cause}

    def _faults(self, state: Fields, arrival: Arrival, ahead: Tensor, is_own_slot: Tensor) -> list[Tensor]:
        """Says whether a packet is to be dropped for each of the DROPS but the last."""
        is_remembered = is_own_slot & (state["round"] < state["expires"] + REMEMBERED * self.hops)
        since_last = state["round"] + ahead - state["sequences"]
        return [
            (arrival.length < HEADER_BYTES) | (arrival.has_model & ~arrival.has_length),
            ~arrival.has_model,
            arrival.weight == 0,
            _any(is_remembered & (since_last == 0)),
            _any(is_remembered & (since_last < 0)) | (ahead % self.hops != 0),
        ]


def _any(mask: Tensor) -> Tensor:
    return mask.long().sum(0, keepdim=True) > 0
