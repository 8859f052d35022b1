"""What a world's nodes read, for a controller that must know that before the run."""

import numpy as np
import torch

from agents.located import PositionReading
from agents.program import Program
from sim.draws import Rows
from sim.errors import blame_own_code
from sim.links.faults import Faults
from sim.simulator.plant import Plant
from sim.simulator.system import System
from sim.simulator.transport import Partition
from sim.worlds.world import World


def reading_widths(world: World) -> dict[str, int]:
    """Gives the width of each reading, from a look at the start of an episode."""
    system = System(world=world, program=Program(), faults=Faults(), seed=0, episodes=range(1), dtype=torch.float64)
    plant = Plant(system, Rows.grid(0, system.episodes, np.arange(world.nodes)), Partition.whole(world.nodes))
    try:
        readings, _, _ = plant.sense(plant.start(), 0)
    except Exception as error:
        blame_own_code(error, "at the start")
    return {name: values.shape[1] for name, values in readings.items()}


def position_reading(world: World, widths: dict[str, int]) -> PositionReading | None:
    """Finds a node's own position: the reading `position`, or where nodes move, the first half of `state`."""
    if "position" in widths:
        return PositionReading("position", widths["position"])
    if "state" in widths and world.motion is not None:
        return PositionReading("state", widths["state"] // 2)
    return None
