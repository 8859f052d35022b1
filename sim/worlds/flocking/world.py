"""The physics and the metrics of a flock."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from agents.robot.sensing import ApproachSensing, PaperSensing
from gnn.inbox import Fields
from sim.draws import VALIDATION, Rows
from sim.worlds.flocking.flock import Flock
from sim.worlds.flocking.penalties import proximity, unrest
from sim.worlds.flocking.spec import FlockingSpec
from sim.worlds.flocking.starts import ring_starts
from sim.worlds.partials import Least, Moments
from sim.worlds.world import Penalty, Trajectory, World

CLOSE_CALL = 0.1


class Flocking(Flock, World):
    """Double integrators. The state has one field, `state`: [x, y, vx, vy]."""

    kind = "flocking"
    sensors = ("state",)
    actions = 2
    units = {"cost": "m²/s²", "final_cost": "m²/s²", "min_distance": "m", "close_call": "share of episodes"}
    shown = ("state", 2, "velocity along x (m/s)")

    def __init__(self, spec: FlockingSpec, episodes: int) -> None:
        super().__init__(spec, episodes)
        self.steps, self.speed, self.action_scale = spec.steps, spec.speed, spec.max_acceleration
        self.sensings = {"paper": PaperSensing(spec.dt), "approach": ApproachSensing(spec.dt)}

    def start(self, rows: Rows) -> Fields:
        if self.starts is None or rows.episode[0] >= VALIDATION:  # a file's starts are kept for the test
            return {"state": torch.from_numpy(ring_starts(rows, self.speed))}
        return {"state": torch.from_numpy(self.starts[rows.episode, rows.node])}

    def kinematics(self, state: Fields) -> Tensor:
        return state["state"]

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        coast, push = _dynamics(self.dt, action.dtype)
        return {"state": state["state"].mm(coast).addmm_(self.limited(action), push)}

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-self.action_scale, self.action_scale)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        assert trajectory.gaps is not None
        return {"velocity": Moments.of(trajectory.states["state"][..., 2:]), "gap": Least(trajectory.gaps)}

    def series(self, partials: dict[str, Any]) -> Fields:
        return {"cost": partials["velocity"].variance, "min_distance": partials["gap"].values}

    def score(self, series: Fields) -> Fields:
        nearest = series["min_distance"].amin(0)
        return {
            "cost": series["cost"].sum(0),
            "final_cost": series["cost"][-1],
            "min_distance": nearest,
            "close_call": (nearest < CLOSE_CALL).long(),
        }

    def penalties(self) -> dict[str, Penalty]:
        return {"proximity": proximity, "unrest": unrest}


@cache
def _dynamics(dt: float, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """p ← p + v dt + u dt²/2 and v ← v + u dt, as [p, v] ← [p, v] · coast + u · push."""
    with torch.inference_mode(False):  # training shares these
        coast, push = torch.tensor([[1, 0], [dt, 1]], dtype=dtype), torch.tensor([[dt**2 / 2, dt]], dtype=dtype)
        axes = torch.eye(2, dtype=dtype)
        return torch.kron(coast, axes), torch.kron(push, axes)
