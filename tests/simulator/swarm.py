"""A moving world with every option, and a few programs for it."""

import torch

from agents.program import Program
from sim.draws import WORLD
from sim.worlds.partials import Least, Moments
from sim.worlds.shapes import Discs
from sim.worlds.territory import Motion
from sim.worlds.world import World


class Swarm(World):
    """Robots that jump by their action, among drifting spheres. Its kinematics report no velocity at all."""

    sensors = ("place", "heading")
    shared = ("obstacles",)

    def __init__(self, dimensions=2, motion=Motion(1.5), nodes=24, steps=8, coupled=True, lattice=False):  # noqa: B008
        self.dimensions = self.actions = dimensions
        self.motion = motion
        self.nodes = nodes
        self.steps = steps
        self.coupled = coupled
        self.lattice = lattice
        self.contact_range = 0.8

    def start(self, rows):
        place = torch.from_numpy(5 * rows.uniform(WORLD, self.dimensions))
        heading = torch.from_numpy(rows.normal(WORLD - 1, self.dimensions)) / 3
        spheres = torch.from_numpy(rows.shared().uniform(WORLD - 2, 2 * (self.dimensions + 1))).view(
            -1, 2, self.dimensions + 1
        )
        spheres = torch.cat([5 * spheres[..., :-1], 0.3 + 0.5 * spheres[..., -1:]], 2)
        if self.lattice:  # so that many distances tie
            place, heading = place.round(), (3 * heading).round()
        return {"place": place, "heading": heading, "obstacles": spheres}

    def kinematics(self, state):
        return torch.cat([state["place"], 0 * state["place"]], 1)

    def advance(self, state, action, rows, step):
        drift = torch.tensor([0.1] * self.dimensions + [0], dtype=action.dtype)
        return state | {"place": state["place"] + action, "obstacles": state["obstacles"] + drift}

    def contacts(self, state, pairs):
        return {"touching": pairs.count(), "nearest": pairs.min(pairs.distance, 9), "push": pairs.sum(pairs.offset)}

    def measure(self, trajectory):
        return {"touching": Moments.of(trajectory.states["touching"]), "gap": Least(trajectory.gaps)}

    def series(self, partials):
        return {"cost": partials["touching"].mean[..., 0], "gap": partials["gap"].values}

    def draw(self, state):
        return [Discs("rocks", state["obstacles"][:, :-1], state["obstacles"][:, -1])]


class Wander(Program):
    """Keeps its heading whatever it hears, and remembers the sum of the places that it heard."""

    def start(self, readings):
        return {"heard": torch.zeros_like(readings["place"])}

    def message(self, readings, memory):
        return {"place": readings["place"]}

    def update(self, readings, memory, inbox):
        return {"heard": inbox.sum("place")}, readings["heading"]


class Herd(Wander):
    """Also moves toward those that it hears."""

    def update(self, readings, memory, inbox):
        pull = inbox.sum("place") - inbox.count() * readings["place"]
        return memory, readings["heading"] + 0.05 * pull


class Shy(Herd):
    """Speaks only from the lower half of each unit of its first coordinate."""

    def sends(self, readings, memory):
        return readings["place"][:, 0] % 1 < 0.5


def scenario(world, controller=Wander, links=(), **keys):
    return {"dtype": "float64", "episodes": 2, "world": world, "controller": controller, "links": list(links), **keys}
