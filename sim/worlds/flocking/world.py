"""The physics and the metrics of a flock, and the penalties for what its cost does not see."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.robot.scheduling import FlockGainSensing
from agents.robot.sensing import ApproachSensing, PaperSensing
from gnn import activations
from gnn.dense import dense_stack
from gnn.inbox import Fields
from sim.draws import Rows
from sim.neighbours import pairs_in
from sim.worlds.descriptions import AXES, Metric, Quantity
from sim.worlds.flocking.spec import FlockingSpec
from sim.worlds.flocking.starts import read_starts, ring_starts
from sim.worlds.partials import Least, Moments
from sim.worlds.territory import Motion
from sim.worlds.world import Penalty, Trajectory, World

CLOSE_CALL = 0.1
TOO_NEAR = 0.2


class Flocking(World):
    """Double integrators. The state has one field, `state`: [x, y, vx, vy].

    `starts` is [episodes, nodes, 4] where a file gives them.
    """

    kind = "flocking"
    sensors = ("state",)
    actions = 2
    coupled = False
    compiles = True
    shares_reward = True
    weights_hold = {"dt": 2, "speed": 2}
    metrics = {
        "cost": Metric("cost", "the variance of the velocities, summed over the steps", "m²/s²"),
        "final_cost": Metric("final cost", "the variance of the velocities in the last step", "m²/s²"),
        "min_distance": Metric("least distance", "the closest that any two robots came", "m", better="higher"),
        "close_call": Metric(
            "close-call rate", "the episodes in which two robots came within 0.1 m", "share of episodes", is_share=True
        ),
    }
    quantities = {
        "state": Quantity("its position x, y, and then its velocity along x, y", "m, m/s", AXES),
        "action": Quantity("its acceleration along x, y, held for one step", "m/s²", AXES),
    }
    shown = ("state", 2, "velocity along x (m/s)")
    nouns = ("robot", "robots")
    length_unit = "m"

    def __init__(self, spec: FlockingSpec, episodes: int) -> None:
        self.starts = None if spec.starts is None else read_starts(spec.starts, episodes, spec.nodes)
        self.nodes = (spec.nodes or 0) if self.starts is None else self.starts.shape[1]
        self.steps = spec.steps
        self.dt = spec.dt
        self.motion = Motion(spec.radius, neighbours=spec.neighbours)
        self.speed = spec.speed
        self.action_scale = spec.max_acceleration
        self.sensings = {
            "paper": PaperSensing(spec.dt),
            "approach": ApproachSensing(spec.dt),
            "gains": FlockGainSensing(spec.dt, spec.max_acceleration),
        }

    def start(self, rows: Rows) -> Fields:
        if self.starts is None or rows.episode[0] >= len(self.starts):  # so training never meets a file's starts
            return {"state": torch.from_numpy(ring_starts(rows, self.speed))}
        return {"state": torch.from_numpy(self.starts[rows.episode, rows.node])}

    def kinematics(self, state: Fields) -> Tensor:
        return state["state"]

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        key = "dynamics", self.dt, action.dtype
        if key not in rows.memo:
            rows.memo[key] = _dynamics(self.dt, action)
        _, moved = dense_stack([state["state"], self.limited(action)], [(rows.memo[key], None, activations.none)])
        return {"state": moved}

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-self.action_scale, self.action_scale)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        return {"velocity": Moments.of(trajectory.states["state"][..., 2:]), "gap": Least(trajectory.gaps)}

    def series(self, partials: dict[str, Any]) -> Fields:
        cost = {"cost": partials["velocity"].variance}
        return cost | {"min_distance": partials["gap"].values} if self.nodes > 1 else cost

    def score(self, series: Fields) -> Fields:
        costs = {"cost": series["cost"].sum(0), "final_cost": series["cost"][-1]}
        if self.nodes == 1:  # a lone robot has no distance to another
            return costs | {"close_call": torch.zeros_like(costs["cost"]).long()}
        nearest = series["min_distance"].amin(0)
        return costs | {"min_distance": nearest, "close_call": (nearest < CLOSE_CALL).long()}

    def rewards(self, state: Fields, action: Tensor) -> Tensor:
        """Gives −‖v_i − mean v‖², whose mean over the robots is minus the cost of this state."""
        velocity = state["state"][:, 2:].unflatten(0, (-1, self.nodes))
        return -(velocity - velocity.mean(1, keepdim=True)).square().sum(2).flatten()

    def penalties(self) -> dict[str, Penalty]:
        return {"proximity": proximity, "unrest": unrest}


def _dynamics(dt: float, like: Tensor) -> Tensor:
    """Gives the matrix that takes [p, v, u] to the next [p, v], which is p + v dt + u dt²/2 and v + u dt."""
    along_an_axis = [[1, dt, dt**2 / 2], [0, 1, dt]]
    with torch.inference_mode(False):  # the same rows may later be stepped with gradients
        return torch.tensor(np.kron(along_an_axis, np.eye(2)), dtype=like.dtype, device=like.device)


def build(spec: FlockingSpec, seed: int, episodes: int, inputs: int | None) -> Flocking:
    return Flocking(spec, episodes)


def proximity(trajectory: Trajectory) -> Tensor:
    """Sums (1 − d/TOO_NEAR)² over the steps and the pairs at a distance d below TOO_NEAR, per robot."""
    positions = trajectory.states["state"][..., :2].flatten(0, 1)
    first, second = positions.flatten(0, 1)[torch.stack(pairs_in(positions, TOO_NEAR))]
    return (1 - (first - second).norm(dim=1) / TOO_NEAR).square().sum() / (2 * positions.shape[1])


def unrest(trajectory: Trajectory) -> Tensor:
    """Averages ‖u‖² over an episode's last tenth, since the cost does not see a flock that accelerates in step."""
    actions = trajectory.actions
    return actions[len(actions) * 9 // 10 :].square().sum(3).mean((0, 2)).sum()
