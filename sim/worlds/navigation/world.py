"""The physics and the metrics of navigation: the double-integrator task of GCBF+ (Zhang, So, Garg and Fan)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.navigator.body import ACCELERATION, DT, RADIUS, TOP_SPEED
from agents.navigator.steering import RouteSensing
from agents.saturation import saturated
from gnn.inbox import Fields
from sim.draws import VALIDATION, Rows
from sim.worlds.descriptions import AXES, Metric, Quantity
from sim.worlds.navigation.obstacles import NearObstacles, corners
from sim.worlds.navigation.spec import NavigationSpec
from sim.worlds.navigation.starts import Layouts, drawn_layouts, read_layouts, require_room
from sim.worlds.partials import Moments
from sim.worlds.shapes import Discs, Marks, Polygons, Shape
from sim.worlds.territory import Motion, NearPairs
from sim.worlds.world import Penalty, Trajectory, World

NODES = 64
REACHED = 2 * RADIUS
TOUCH = 100.0  # m; a step in contact costs as much as one at this distance from the goal
NEAR_ROBOT = 0.17  # the penalties begin at these distances
NEAR_OBSTACLE = 0.075
ROBOTS = "share of robots"
SERIES = ("cost", "safe", "reached", "success")


class Navigation(World):
    """Double integrators of limited speed, each with a goal. The fields of the state are:

    state      [x, y, vx, vy], or the same in space
    goal       where the robot is to go
    obstacles  shared; see `sim.worlds.navigation.obstacles`

    A robot's velocity already fixes where its next move will end. The other fields describe that next place:

    distance   to the goal
    clearance  the distance to the nearest obstacle, if that is within a ray's length
    gap        the distance to the nearest other robot, up to NEAR_ROBOT
    reached    1 if the robot has been at its goal, there or earlier
    collided   1 if it has touched a robot or an obstacle, there or earlier
    """

    kind = "navigation"
    dt = DT
    sensors = ("state", "goal", "ranges")
    shared = ("obstacles",)
    coupled = False
    contact_range = NEAR_ROBOT + 2 * TOP_SPEED * 3**0.5 * DT
    metrics = {
        "success": Metric(
            "success rate",
            "the robots that reached their goal and touched nothing",
            ROBOTS,
            better="higher",
            is_share=True,
        ),
        "safe": Metric(
            "safety rate",
            "the robots that touched no other robot and no obstacle",
            ROBOTS,
            better="higher",
            is_share=True,
        ),
        "reached": Metric(
            "arrival rate", "the robots that came within 0.1 m of their goal", ROBOTS, better="higher", is_share=True
        ),
        "time": Metric(
            "time to the goal", "the mean over the robots; one that never arrives takes the whole episode", "s"
        ),
        "cost": Metric("cost", "the mean distance from the goals over time, where a contact counts as 100 m", "m·s"),
    }
    quantities = {
        "state": Quantity("its position along each axis, and then its velocity", "m, m/s", AXES),
        "goal": Quantity("the position that it is to reach", "m", AXES),
        "ranges": Quantity(
            "the distance to an obstacle along each ray, at most 0.5, and all 0 inside one. In the plane, ray k has the"
            " angle −π + 2πk/32 from x toward y. In space, it has the height 1 − (2k + 1)/64 and the angle kπ(3 − √5)",
            "m",
            f"from its centre, along {AXES}",
        ),
        "action": Quantity("its acceleration along each axis, held for one step; from −1 to 1", "10 m/s²", AXES),
    }
    shown = ("distance", 0, "distance to the goal (m)")
    nouns = ("robot", "robots")
    length_unit = "m"

    def __init__(self, spec: NavigationSpec, episodes: int) -> None:
        self.spec = spec
        self.given: Layouts | None = None
        if spec.starts is None:
            self.nodes = spec.nodes or NODES
            require_room(spec, self.nodes)
        else:
            self.given = read_layouts(spec.starts, episodes, spec.nodes, spec.dimensions)
            self.nodes = self.given.positions.shape[1]
        self.steps = spec.steps
        self.actions = spec.dimensions
        self.motion = Motion(spec.radius)
        self.sensings = {"route": RouteSensing(spec.dimensions)}

    def start(self, rows: Rows) -> Fields:
        episodes = range(rows.episode[0], rows.episode[-1] + 1)
        if self.given is not None and self.given.is_single and episodes.start < VALIDATION:
            layouts, first = self.given.repeated(len(episodes)), episodes.start
        elif self.given is None or episodes.start >= len(self.given.positions):  # so training never meets a file's
            layouts, first = drawn_layouts(self.spec, self.nodes, rows.seed, episodes), episodes.start
        else:
            layouts, first = self.given, 0
        position = torch.from_numpy(layouts.positions[rows.episode - first, rows.node])
        never = torch.zeros_like(position[:, :1])
        state = {
            "state": torch.cat([position, torch.zeros_like(position)], 1),
            "goal": torch.from_numpy(layouts.goals[rows.episode - first, rows.node]),
            "obstacles": torch.tensor(layouts.obstacles[episodes.start - first : episodes.stop - first]),
        }
        return _looking_ahead(state | {"reached": never, "collided": never}, rows)

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        position, _ = state["state"].chunk(2, 1)
        ranges = _near_obstacles(rows).ranges(position, state["obstacles"])
        return {"state": state["state"], "goal": state["goal"], "ranges": ranges}

    def kinematics(self, state: Fields) -> Tensor:
        return state["state"]

    def limited(self, action: Tensor) -> Tensor:
        return saturated(action, 1.0)

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        position, velocity = state["state"].chunk(2, 1)
        position = position + velocity * DT
        velocity = saturated(velocity + ACCELERATION * DT * self.limited(action), TOP_SPEED)
        return _looking_ahead(state | {"state": torch.cat([position, velocity], 1)}, rows)

    def contacts(self, state: Fields, pairs: NearPairs) -> Fields:
        distance = (pairs.offset + pairs.velocity * DT).norm(dim=1, keepdim=True)
        gap = pairs.min(distance.clamp(max=NEAR_ROBOT), NEAR_ROBOT)
        return {"gap": gap, "collided": torch.maximum(state["collided"], _touches(state | {"gap": gap}))}

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        states = trajectory.states
        safe = 1 - states["collided"]
        return {"robots": Moments.of(torch.cat([_cost(states), safe, states["reached"], safe * states["reached"]], 3))}

    def series(self, partials: dict[str, Any]) -> Fields:
        return dict(zip(SERIES, partials["robots"].mean.unbind(2), strict=True))

    def score(self, series: Fields) -> Fields:
        shares = {name: series[name][-1] for name in ("success", "safe", "reached")}
        return shares | {"time": DT * (1 - series["reached"]).sum(0), "cost": series["cost"].sum(0)}

    def rewards(self, state: Fields, action: Tensor) -> Tensor:
        return -_cost(state)[:, 0]

    def penalties(self) -> dict[str, Penalty]:
        return {"proximity": proximity, "grazing": grazing}

    def draw(self, state: dict[str, np.ndarray]) -> Sequence[Shape]:
        obstacles = state["obstacles"]
        position = state["state"][:, : self.actions]
        if self.actions == 2:
            solid: Shape = Polygons("obstacle", corners(obstacles))
        else:
            solid = Discs("obstacle", obstacles[:, :3], obstacles[:, 3])
        collided = Discs("has collided", position[state["collided"][:, 0] > 0], 3 * RADIUS)
        return [Marks("goal", state["goal"]), collided, solid]


def build(spec: NavigationSpec, seed: int, episodes: int, inputs: int | None) -> Navigation:
    return Navigation(spec, episodes)


def proximity(trajectory: Trajectory) -> Tensor:
    """Sums a squared hinge of the gap over the steps, per robot. It is 0 from NEAR_ROBOT up, and 1 at contact."""
    return _squared_hinge(trajectory.states["gap"], NEAR_ROBOT, 2 * RADIUS)


def grazing(trajectory: Trajectory) -> Tensor:
    """Sums the same hinge as `proximity` for the clearance from the obstacles. It is 0 from NEAR_OBSTACLE up."""
    return _squared_hinge(trajectory.states["clearance"], NEAR_OBSTACLE, RADIUS)


def _squared_hinge(distance: Tensor, near: float, contact: float) -> Tensor:
    return ((near - distance).relu() / (near - contact)).square().mean(2).sum()


def _looking_ahead(state: Fields, rows: Rows) -> Fields:
    """Adds the fields that follow from a robot's next place alone. `contacts` then adds those that need the others."""
    position, velocity = state["state"].chunk(2, 1)
    place = position + velocity * DT
    distance = (state["goal"] - place).norm(dim=1, keepdim=True)
    clearance = _near_obstacles(rows).clearance(place, state["obstacles"])
    reached = torch.maximum(state["reached"], (distance < REACHED).to(distance.dtype))
    return state | {"distance": distance, "clearance": clearance, "reached": reached}


def _near_obstacles(rows: Rows) -> NearObstacles:
    if NearObstacles not in rows.memo:
        rows.memo[NearObstacles] = NearObstacles(rows.batch_index)
    return rows.memo[NearObstacles]


def _touches(state: Fields) -> Tensor:
    return ((state["gap"] < 2 * RADIUS) | (state["clearance"] < RADIUS)).to(state["gap"].dtype)


def _cost(state: Fields) -> Tensor:
    """Gives each robot's cost of a step."""
    return DT * (state["distance"] + TOUCH * _touches(state))
