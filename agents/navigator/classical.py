"""The navigation controllers that need no training."""

from dataclasses import dataclass

import torch
from torch import Tensor

from agents.navigator.body import ACCELERATION, DT, TOP_SPEED, action_toward, rays
from agents.navigator.clearance import allowed_closing, offset_of
from agents.navigator.route import direction_of, left_of, no_detour, route
from agents.program import Program, Readings
from gnn.inbox import Fields, Heard, Inbox

POSITION_GAIN = 1.5850302
VELOCITY_GAIN = 1.7060038
LARGEST_ERROR = 0.5
ACTIONS_AN_AXIS = {2: 9, 3: 5}
VIOLATION = 100.0  # m/s; what closing 1 m/s too fast costs, against the squared distance from the wanted velocity
STALLED = 0.3  # the share of its wanted speed below which a robot makes no progress
MOST_SWERVE = 2.5  # radians


def direct(readings: Readings) -> Tensor:
    """Gives the action of a linear-quadratic regulator toward the goal, whose error is limited in size."""
    position, velocity = readings["state"].chunk(2, 1)
    error = torch.cat([readings["goal"] - position, -velocity], 1)
    error = error * LARGEST_ERROR / error.norm(dim=1, keepdim=True).clamp(min=LARGEST_ERROR)
    position_error, velocity_error = error.chunk(2, 1)
    return (POSITION_GAIN * position_error + VELOCITY_GAIN * velocity_error).clamp(-1, 1)


class Direct(Program):
    """Heads for its goal, blind to all else, and says nothing."""

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        return memory, direct(readings)


@dataclass(frozen=True)
class BarrierRule:
    """Holds the settings of a `Barrier`. It closes on a neighbour no faster than

    gain · (distance − margin − caution · age) + trust · (the speed at which that one moves away)

    speed   the fastest that it goes, in any direction
    swerve  the radians by which it turns further to the right in each step without progress
    listen  the steps for which it waits for its neighbours' first messages
    """

    gain: float
    margin: float
    caution: float
    trust: float
    speed: float
    swerve: float
    listen: int


class Barrier(Program):
    """Takes the reachable velocity nearest to that of its route, of those that close on nothing too fast."""

    def __init__(self, dimensions: int, rule: BarrierRule) -> None:
        super().__init__()
        self.rule = rule
        axis = torch.linspace(-1, 1, ACTIONS_AN_AXIS[dimensions], dtype=torch.float64)
        self.actions: Tensor
        self.register_buffer("actions", torch.cartesian_prod(*[axis] * dimensions).T, persistent=False)

    def start(self, readings: Readings) -> Fields:
        zero = torch.zeros_like(readings["state"][:, :1])
        return {"detour": no_detour(readings), "swerve": zero, "steps": zero}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"state": readings["state"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        position, velocity = readings["state"].chunk(2, 1)
        way = route(readings, memory["detour"], self.rule.speed)
        preferred = way.velocity * (memory["steps"] >= self.rule.listen)
        speed = preferred.norm(dim=1, keepdim=True)
        swerve = memory["swerve"]
        wanted = swerve.cos() * preferred - swerve.sin() * speed * left_of(way.heading)

        actions = torch.cat([action_toward(wanted, velocity)[..., None], self.actions.expand(len(wanted), -1, -1)], 2)
        reachable = (velocity[..., None] + ACCELERATION * DT * actions).clamp(-TOP_SPEED, TOP_SPEED)
        on_robots = inbox.max(self._too_fast, position, reachable.flatten(1))
        violation = torch.maximum(on_robots, _too_fast_on_rays(readings["ranges"], reachable)).relu()
        cost = (reachable - wanted[..., None]).square().sum(1) + VIOLATION * violation
        chosen = reachable.take_along_dim(cost.argmin(1)[:, None, None], 2)[..., 0]

        is_stalled = (chosen * wanted).sum(1, keepdim=True) < STALLED * speed.square()
        swerve = (swerve + self.rule.swerve * torch.where(is_stalled, 1, -1 / 2)).clamp(0, MOST_SWERVE)
        return {"detour": way.detour, "swerve": swerve, "steps": memory["steps"] + 1}, action_toward(chosen, velocity)

    def _too_fast(self, heard: Heard, position: Tensor, reachable: Tensor) -> Tensor:
        """Gives by how much each reachable velocity closes too fast on the sender, [links, velocities]."""
        rule = self.rule
        offset = offset_of(heard, position)
        toward = direction_of(offset)
        room = offset.norm(dim=1, keepdim=True) - rule.margin - rule.caution * heard.age
        moves_away = (heard["state"].chunk(2, 1)[1] * toward).sum(1, keepdim=True)
        closing = (reachable.unflatten(1, (offset.shape[1], -1)) * toward[..., None]).sum(1)
        return closing - (rule.gain * room + rule.trust * moves_away)


def _too_fast_on_rays(ranges: Tensor, reachable: Tensor) -> Tensor:
    """Gives by how much each velocity [rows, dimensions, velocities] closes too fast on an obstacle, if it does."""
    dimensions = reachable.shape[1]
    allowed = allowed_closing(ranges)
    directions = rays(dimensions, ranges.dtype)
    if torch.compiler.is_compiling():  # no shape may then depend on the values
        return (directions @ reachable - allowed[..., None]).amax(1)
    is_near = allowed.amin(1) < TOP_SPEED * dimensions**0.5  # few rows are, and only they can be too fast
    excess = torch.zeros_like(reachable[:, 0])
    excess[is_near] = (directions @ reachable[is_near] - allowed[is_near, :, None]).amax(1)
    return excess


class NavigationExpert(Barrier):
    """Follows the same rule, on every robot's true state. Robots that are out of range are too far to matter to it."""

    global_information = ("messages that no link fault reaches",)
    centralized = True
