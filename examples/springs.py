"""A classical controller for the escort: a spring and a damper toward the target, and toward the neighbours."""

from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox


class Springs(Program):
    def __init__(self, stiffness: float = 4.0, damping: float = 3.0) -> None:
        super().__init__()
        self.stiffness = stiffness
        self.damping = damping

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"centre": readings["centre"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        count = inbox.count()
        mean_lead = (inbox.sum("centre") - count * readings["centre"]) / count.clamp(min=1)
        offset, speed = (readings["sighting"] + mean_lead).chunk(2, 1)
        return memory, self.stiffness * offset + self.damping * speed
