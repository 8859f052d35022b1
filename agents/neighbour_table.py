"""Each message that a node heard, apart, in a table with a fixed number of slots."""

import torch
from torch import Tensor

from agents.located import PositionReading
from agents.program import Readings
from gnn.inbox import Fields, Heard, Inbox

FACTS = ("mask", "age", "sender")  # the first columns of a slot; the message follows


class NeighbourTable:
    """Fills `slots` slots with the messages that matter most, in that order, and leaves the other slots at zero.

    Where messages hold their sender's `position`, the nearest matter most, and otherwise those on the heaviest links.
    Ties go to the newer message, and then to the lower node number.
    """

    def __init__(self, slots: int, position: PositionReading | None) -> None:
        self.slots = slots
        self.position = position

    def __call__(self, readings: Readings, inbox: Inbox, fields: list[str]) -> Tensor:
        """Gives [rows, slots, 3 + width]: the FACTS about each message, and then its `fields` side by side."""
        rows = len(readings["node"])

        def fill(heard: Heard, row: Tensor) -> Fields:
            order = heard.sender.argsort(stable=True)
            for key in (heard.age[:, 0], self._remoteness(readings, heard, row, fields), row):
                order = order[key[order].argsort(stable=True)]
            slot = torch.arange(len(row), device=row.device) - torch.searchsorted(row, row)
            fits = slot < self.slots

            facts = [torch.ones_like(heard.age), heard.age, heard.sender[:, None]]
            entries = torch.cat([*facts, *(heard[field] for field in fields)], 1)
            table = entries.new_zeros(rows, self.slots, entries.shape[1])
            table[row[fits], slot[fits]] = entries[order[fits]]
            return {"table": table}

        return inbox.reduce(fill)["table"]

    def _remoteness(self, readings: Readings, heard: Heard, row: Tensor, fields: list[str]) -> Tensor:
        position = self.position
        if position is None or position.name not in fields:
            return -heard.weight[:, 0].abs()
        return (heard[position.name][:, : position.width] - position(readings)[row]).norm(dim=1)
