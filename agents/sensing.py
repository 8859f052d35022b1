"""How a node turns its readings, and its neighbours', into the input of a GNN."""

from torch import Tensor

from agents.program import Readings
from gnn.inbox import Fields, Inbox


class Sensing:
    """The world's own front end of a GNN controller. It gives `features` numbers a node."""

    features: int
    shared: tuple[str, ...] = ()  # the readings that a node must hear from its neighbours first

    def message(self, readings: Readings) -> Fields:
        return {name: readings[name] for name in self.shared}

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """[rows, features]. Where nothing is `shared` there may be no inbox."""
        raise NotImplementedError


class OwnSignal(Sensing):
    """The node's own reading `signal`, as it is."""

    def __init__(self, features: int) -> None:
        self.features = features

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        return readings["signal"]
