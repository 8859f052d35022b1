"""A navigation GNN, which steers a robot off its route to keep clear of the others.

    wanted velocity = the route's + unrest · (the network's output, turned from the route's frame into the world's)

That velocity then slides along any obstacle on which it closes too fast. `unrest` is 1 until the robot and all that it
hears are at their goals, and then 0. So no output of the network can steer into a wall, or stir a team at rest.

No network can dodge a robot that it never heard. So a robot also keeps a `doubt` in its links, from how old its near
neighbours' messages are, and cruises more slowly as that grows. This leaves more steps for a message to get through.
"""

import torch
from torch import Tensor

from agents.learned import DelayedGnn, require_delayed
from agents.navigator.body import DT, RADIUS, RAY_LENGTH, TOP_SPEED, action_toward, rays
from agents.navigator.clearance import clear_of_obstacles, offset_of
from agents.navigator.route import HOMING, Route, left_of, no_detour, route
from agents.program import Readings
from agents.saturation import saturated
from agents.sensing import MovingSensing
from gnn.edges import WithEdges
from gnn.inbox import Fields, Heard, Inbox
from gnn.network import Network

AT_GOAL = 0.02  # a robot is at rest within this distance of its goal, and has its full unrest from twice as far
NEAR = 0.25  # a typical distance to a neighbour that matters
HORIZON = 1.0  # seconds; a closest approach is looked for no further ahead
STILL = 1e-2  # added to a squared relative speed, so that a neighbour that keeps pace counts as at its closest now
IN_RANGE = 0.4  # a neighbour within this distance would have been heard in this step, if the links were perfect
DOUBTFUL_AGES = (1.0, 3.0)  # in steps; the mean ages that call for no doubt, and for all
DOUBTFUL_SPEED = 0.45  # m/s along its route, in full doubt
LEARNING = 0.2  # the weight of one step in the doubt


class RouteSensing(MovingSensing):
    """Gives a network a robot's own motion, the obstacles around it and each neighbour, in the frame of its route.

    The frame's axes are ahead, left and, in space, up. So the inputs depend on no place, and hardly on a direction.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__(DT)
        self.dimensions = dimensions
        self.features = 4 * dimensions + 2
        self.edge_features = 4 * dimensions + 6
        self.outputs = dimensions

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """Gives the inputs of a robot that has just started."""
        way = first_route(readings)
        return self.inputs(readings, way, frame_of(way.heading))

    def inputs(self, readings: Readings, way: Route, frame: Tensor) -> Tensor:
        """Gives the speed of the route, the robot's velocity, and how near the obstacles are along each axis."""
        velocity = in_frame(frame, readings["state"].chunk(2, 1)[1])
        along_axes = frame.unflatten(1, (self.dimensions, -1)) @ rays(self.dimensions, frame.dtype).T
        nearness = along_axes * (1 - readings["ranges"] / RAY_LENGTH).square()[:, None]
        speed = way.velocity.norm(dim=1, keepdim=True)
        is_on_detour = way.turn.sign()
        slack = way.heading.abs()  # the top speed is that of each axis, so it depends on the heading
        motion = [speed / TOP_SPEED, velocity / TOP_SPEED, is_on_detour, slack]
        return torch.cat([*motion, 2 * nearness.amax(2), 2 * nearness.amin(2)], 1)

    def seen(self, heard: Heard, state: Tensor, frame: Tensor) -> Tensor:
        """Gives where a sender is, how it moves and means to move, how close it will pass, and how old that news is."""
        position, own_velocity = state.chunk(2, 1)
        offset = offset_of(heard, position)
        velocity = heard["state"].chunk(2, 1)[1]
        relative = velocity - own_velocity
        closing = -(offset * relative).sum(1, keepdim=True)
        time = (closing / (relative.square().sum(1, keepdim=True) + STILL)).clamp(0, HORIZON)
        passing = offset + relative * time
        distance = offset.norm(dim=1, keepdim=True)
        age = heard.age
        vectors = [offset / (distance + RADIUS), passing / NEAR, velocity / TOP_SPEED, heard["route"] / TOP_SPEED]
        numbers = [
            distance / NEAR - 1,
            (2 - distance / (2 * RADIUS)).relu() * 2,
            (1 - passing.norm(dim=1, keepdim=True) / NEAR).relu() * 2,
            2 * time / HORIZON,
            2 * age / (age + 2),
            3 * age / (age + 20),
        ]
        return torch.cat([*(in_frame(frame, vector) for vector in vectors), *numbers], 1)

    def program(self, network: Network) -> "Steering":
        require_delayed(network, "the sensing 'route'")
        return Steering(self, network)


class Steering(DelayedGnn):
    """Steers by the equation above. A message holds the network's part, the robot's state and its route's velocity."""

    sensing: RouteSensing

    def start(self, readings: Readings) -> Fields:
        way = first_route(readings)
        return super().start(readings) | {
            "detour": way.detour,
            "route": way.velocity,
            "doubt": torch.ones_like(way.turn),
        }

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return super().message(readings, memory) | {"route": memory["route"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        state = readings["state"]
        doubt = _doubt(memory["doubt"], state.chunk(2, 1)[0], inbox)
        fastest = TOP_SPEED * self.sensing.dimensions**0.5
        cruise = fastest + doubt * (DOUBTFUL_SPEED - fastest)
        way = route(readings, memory["detour"], cruise)
        frame = frame_of(way.heading)
        inputs = self.sensing.inputs(readings, way, frame)
        with_edges = WithEdges(inbox, self.sensing.seen, state, frame)
        registers, output = self.network.step(inputs, memory, with_edges, readings["node"])

        unrest = torch.maximum(_unrest(way.velocity), inbox.max(lambda heard: _unrest(heard["route"])))
        wanted = way.velocity + unrest * TOP_SPEED * out_of_frame(frame, output)
        wanted = wanted - way.heading * ((wanted * way.heading).sum(1, keepdim=True) - cruise).relu()
        wanted = clear_of_obstacles(saturated(wanted, TOP_SPEED), readings["ranges"])
        wanted = wanted * TOP_SPEED / wanted.detach().abs().amax(1, keepdim=True).clamp(min=TOP_SPEED)
        own = {"detour": way.detour, "route": way.velocity, "doubt": doubt}
        return registers | own, action_toward(wanted, state.chunk(2, 1)[1])


def first_route(readings: Readings) -> Route:
    """Gives the way of a robot that is on no detour yet, and has no reason yet to trust its links."""
    return route(readings, no_detour(readings), DOUBTFUL_SPEED)


def frame_of(ahead: Tensor) -> Tensor:
    """Gives the axes ahead, left and, in space, up, side by side: [rows, dimensions²]."""
    left = left_of(ahead)
    return torch.cat([ahead, left] if ahead.shape[1] == 2 else [ahead, left, ahead.cross(left, 1)], 1)


def in_frame(frame: Tensor, vectors: Tensor) -> Tensor:
    """Turns vectors [rows, dimensions] from the world's axes into those of each row's frame."""
    return (frame.unflatten(1, (vectors.shape[1], -1)) * vectors[:, None]).sum(2)


def out_of_frame(frame: Tensor, vectors: Tensor) -> Tensor:
    """Reverses `in_frame`."""
    return (frame.unflatten(1, (vectors.shape[1], -1)) * vectors[..., None]).sum(1)


@torch.no_grad()
def _doubt(before: Tensor, position: Tensor, inbox: Inbox) -> Tensor:
    """Moves the doubt toward what this step's messages call for. It stays as it was if no neighbour is in range."""

    def near_and_age(heard: Heard, own: Tensor) -> Tensor:
        is_near = offset_of(heard, own).norm(dim=1, keepdim=True) < IN_RANGE
        return is_near * torch.cat([torch.ones_like(heard.age), heard.age], 1)

    count, ages = inbox.sum(near_and_age, position).split(1, 1)
    least, most = DOUBTFUL_AGES
    called_for = ((ages / count.clamp(min=1) - least) / (most - least)).clamp(0, 1)
    return before + LEARNING * (count > 0) * (called_for - before)


def _unrest(route_velocity: Tensor) -> Tensor:
    """Gives 0 for a robot at its goal, rising to 1 further out. Near its goal, a route's speed tells the distance."""
    return (route_velocity.norm(dim=1, keepdim=True) / (HOMING * AT_GOAL) - 1).clamp(0, 1)
