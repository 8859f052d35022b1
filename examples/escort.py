"""A world in three dimensions: drones keep their stations around a moving target, which only a few scouts can see."""

import numpy as np
import torch
from torch import Tensor

from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Heard, Inbox
from sim.draws import WORLD, Rows
from sim.worlds.descriptions import Metric, Quantity
from sim.worlds.shapes import Marks, Shape
from sim.worlds.territory import Motion
from sim.worlds.world import Trajectory, World


def lead(heard: Heard, own: Tensor) -> Tensor:
    """Gives how far each sender's centre and velocity are ahead of its receiver's, [links, 6]."""
    return heard["centre"] - own


class Relative(Sensing):
    """Gives a GNN what the drone sees of the target, and how far those that it heard are ahead of it on average."""

    shared = ("centre",)
    features = 12

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        mean_lead = inbox.sum(lead, readings["centre"]) / inbox.count().clamp(min=1)
        return torch.cat([readings["sighting"], mean_lead], 1)


class Escort(World):
    """Double integrators in space. Each has a station, which is a fixed offset from the target."""

    dt = 0.1
    actions = 3
    motion = Motion(radius=4.0)
    shared = ("target",)
    sensors = ("centre", "sighting")
    sensings = {"relative": Relative()}
    nouns = ("drone", "drones")
    length_unit = "m"
    metrics = {
        "cost": Metric("tracking error", "The distance of a drone from its station, on average.", "m"),
        "in_place": Metric("share in place", "Drones that end within 0.5 m.", better="higher", is_share=True),
    }
    quantities = {
        "centre": Quantity("The drone's position less its station, then its velocity", "m, m/s", "east, north, up"),
        "sighting": Quantity("The target's position and velocity less `centre`, or zeros", "m, m/s", "east, north, up"),
        "action": Quantity("The acceleration", "m/s²", "east, north, up"),
    }

    def __init__(self, nodes: int = 12, scouts: int = 3, steps: int = 40) -> None:
        self.nodes = nodes
        self.scouts = scouts
        self.steps = steps

    def start(self, rows: Rows) -> Fields:
        station = torch.from_numpy(4 * rows.uniform(WORLD, 3) - 2)
        position = station + torch.from_numpy(0.5 * rows.normal(WORLD - 1, 3))
        target = torch.from_numpy(2 * rows.shared().uniform(WORLD - 2, 6) - 1)
        return {"position": position, "velocity": torch.zeros_like(position), "station": station, "target": target}

    def kinematics(self, state: Fields) -> Tensor:
        return torch.cat([state["position"], state["velocity"]], 1)

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        centre = torch.cat([state["position"] - state["station"], state["velocity"]], 1)
        is_scout = torch.from_numpy(rows.node < self.scouts).unsqueeze(1)
        return {"centre": centre, "sighting": is_scout * (state["target"][rows.batch_index] - centre)}

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-4, 4)

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        velocity = state["velocity"] + self.dt * self.limited(action)
        position = state["position"] + self.dt * velocity
        target_position, target_velocity = state["target"].chunk(2, 1)
        target = torch.cat([target_position + self.dt * target_velocity, target_velocity], 1)
        return state | {"position": position, "velocity": velocity, "target": target}

    def measure(self, trajectory: Trajectory) -> Fields:
        states = trajectory.states
        places = states["target"][:, :, None, :3] + states["station"]
        error = (states["position"] - places).norm(dim=3)  # [steps, episodes, nodes]
        return {"cost": error.mean(2), "in_place": (error < 0.5).double().mean(2)}

    def score(self, series: Fields) -> Fields:
        return {"cost": series["cost"].mean(0), "in_place": series["in_place"][-1]}

    def draw(self, state: dict[str, np.ndarray]) -> list[Shape]:
        return [Marks("stations", state["target"][:3] + state["station"])]
