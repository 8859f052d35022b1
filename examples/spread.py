"""A moving world of one's own: robots spread over goals, and any robot may take any goal. Each hears its 3 nearest."""

import numpy as np
import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox
from sim.draws import WORLD, Rows
from sim.worlds.shapes import Marks, Shape
from sim.worlds.territory import Motion, NearPairs
from sim.worlds.world import Trajectory, World


class Spread(World):
    """Double integrators in a square. Every robot has a map of the goals, and knows where it is itself."""

    sensors = ("position", "velocity", "map")
    shared = ("goals",)
    actions = 2
    dt = 0.05
    motion = Motion(neighbours=3)
    contact_range = 0.1

    def __init__(self, nodes: int = 12, steps: int = 200, side: float = 4.0) -> None:
        self.nodes = nodes
        self.steps = steps
        self.side = side

    def start(self, rows: Rows) -> Fields:
        position = torch.from_numpy(self.side * rows.uniform(WORLD, 2))
        goals = torch.from_numpy(self.side * rows.shared().uniform(WORLD - 1, 2 * self.nodes))
        return {"position": position, "velocity": torch.zeros_like(position), "goals": goals.view(-1, self.nodes, 2)}

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        own_map = state["goals"].flatten(1)[rows.batch_index]
        return {"position": state["position"], "velocity": state["velocity"], "map": own_map}

    def kinematics(self, state: Fields) -> Tensor:
        return torch.cat([state["position"], state["velocity"]], 1)

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-3, 3)

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        velocity = state["velocity"] + self.dt * self.limited(action)
        return state | {"position": state["position"] + self.dt * velocity, "velocity": velocity}

    def contacts(self, state: Fields, pairs: NearPairs) -> Fields:
        return {"touching": pairs.count()}

    def measure(self, trajectory: Trajectory) -> Fields:
        states = trajectory.states
        offsets = states["goals"].unsqueeze(3) - states["position"].unsqueeze(2)  # [steps, episodes, goal, robot, 2]
        to_nearest_robot = offsets.norm(dim=4).amin(3)
        covered = (to_nearest_robot < 0.1).double().mean(2)
        return {"cost": to_nearest_robot.mean(2), "covered": covered, "touching": states["touching"].sum((2, 3)) / 2}

    def score(self, series: Fields) -> Fields:
        return {"cost": series["cost"].sum(0), "covered": series["covered"][-1], "touching": series["touching"].sum(0)}

    def draw(self, state: dict[str, np.ndarray]) -> list[Shape]:
        return [Marks("goals", state["goals"])]


class Auction(Program):
    """Each robot bids more for a nearer goal, and passes on the highest bid for each goal that it has heard of."""

    def __init__(self, stiffness: float = 4.0, damping: float = 4.0) -> None:
        super().__init__()
        self.gains = torch.nn.Parameter(torch.tensor([stiffness, damping]))

    def start(self, readings: Readings) -> Fields:
        offsets = readings["map"].unflatten(1, (-1, 2)) - readings["position"].unsqueeze(1)
        bids = 1 / (1 + offsets.norm(dim=2))
        return {"bids": bids, "highest": torch.zeros_like(bids)}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"highest": memory["highest"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        bids = memory["bids"]
        highest = torch.maximum(memory["highest"], inbox.max("highest"))
        bid, goal = (bids * (bids >= highest)).max(1, keepdim=True)  # the best goal for which nobody bid more
        target = readings["map"].gather(1, 2 * goal + torch.arange(2))
        stiffness, damping = self.gains
        action = stiffness * (target - readings["position"]) - damping * readings["velocity"]
        return {"bids": bids, "highest": highest.scatter_reduce(1, goal, bid, "amax")}, action
