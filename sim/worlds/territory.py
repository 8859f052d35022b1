"""How the nodes of a world move, where they do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Motion:
    """Nodes that move in the plane, and hear each other within `radius`. `acceleration` bounds its norm."""

    radius: float
    acceleration: float
