"""Holds together all that a simulator needs to know."""

from dataclasses import dataclass

import torch

from agents.program import Program
from sim.links.faults import Faults
from sim.worlds.world import World


@dataclass(frozen=True, kw_only=True)
class System:
    """A world and a controller in closed loop, with the faults of the links between the nodes.

    device  where the program's parameters are, and so where the steps are taken
    scale   what the shift is divided by, or None for its spectral radius at each step
    hold    the further rounds for which a receiver uses a neighbour's last message, on the `delayed` schedule
    wait    the further rounds for which each hop waits, on the `rounds` schedule
    """

    world: World
    program: Program
    faults: Faults
    seed: int
    episodes: range
    dtype: torch.dtype
    device: str = "cpu"
    scale: float | None = 1.0
    hold: int = 0
    wait: int = 0

    @property
    def global_information(self) -> list[str]:
        spectral = ["the largest eigenvalue of the shift, at each step"] if self.scale is None else []
        return [*self.program.global_information, *spectral]
