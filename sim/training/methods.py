"""The three ways to train. Each gives a loss for an iteration, and a score by which the best network is kept."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import TRAINING, VALIDATION
from sim.engines.blocks.block import all_nodes
from sim.engines.job import Job
from sim.engines.plant import Plant
from sim.errors import InputError, suggestion
from sim.links.linkset import LinkSet
from sim.runs.comparison import expert_job
from sim.scenario.train import TrainSpec
from sim.training.conditions import Conditions
from sim.worlds.world import Trajectory


@dataclass(frozen=True)
class Flight:
    """The episodes of a job, flown in closed loop, with the links of each step."""

    trajectory: Trajectory
    links: list[LinkSet]

    @classmethod
    def of(cls, job: Job, steps: int) -> "Flight":
        nodes, links = all_nodes(job), []
        plant = Plant(job, nodes.rows)
        for step in range(steps):
            plant.act(step, nodes.step(step, *plant.sense(step)), nodes.medium.links.gaps)
            links.append(nodes.medium.links)
        return cls(plant.trajectory(), links)


class Simulate:
    """Differentiates the cost, and the world's penalties, through the simulator."""

    def __init__(self, spec: TrainSpec, conditions: Conditions) -> None:
        self.spec, self.conditions, self.world = spec, conditions, conditions.job.world
        known = self.world.penalties()
        for name in spec.penalties.keys() - known.keys():
            raise InputError(f"penalties: this world has no '{name}'; {suggestion(name, known)}")
        self.penalties = [(weight, known[name]) for name, weight in spec.penalties.items()]

    def loss(self, iteration: int) -> Tensor:
        return self.objective(Flight.of(self.batch(iteration), self.steps(iteration)))

    def cost(self, flight: Flight) -> Tensor:
        """[episodes]"""
        cost = self.world.score(self.world.series(self.world.measure(flight.trajectory))).get("cost")
        if cost is None:
            raise InputError("this world has no cost to lower; a signal gets one from world.target")
        return cost

    def objective(self, flight: Flight) -> Tensor:
        cost = self.cost(flight)
        penalty = sum(weight * penalty(flight.trajectory, flight.links) for weight, penalty in self.penalties)
        return cost.mean() + penalty / len(cost)

    @torch.no_grad()
    def score(self) -> tuple[float, float]:
        """The objective and the cost, on the validation episodes at their full length."""
        episodes, totals = range(VALIDATION, VALIDATION + self.spec.validation.episodes), np.zeros(2)
        for batch in replace(self.conditions.job, episodes=episodes).batches():
            flight = Flight.of(self.conditions.of(batch), self.world.steps)
            totals += len(batch) * self.objective(flight).item(), self.cost(flight).sum().item()
        return tuple((totals / len(episodes)).tolist())

    def batch(self, number: int) -> Job:
        first = TRAINING + number * self.spec.batch
        return self.conditions.of(range(first, first + self.spec.batch))

    def steps(self, iteration: int) -> int:
        """The lengths in `train.steps` share the iterations equally, in order."""
        lengths = self.spec.steps or [self.world.steps]
        return min(self.world.steps, lengths[iteration * len(lengths) // self.spec.iterations])

    def memory(self) -> Fields:
        """What a checkpoint must hold for the method to go on."""
        return {}

    def recall(self, memory: Fields) -> None:
        """Take back what `memory` gave."""


class Supervise(Simulate):
    """Lowers the mean squared distance from the actions to the world's targets."""

    def objective(self, flight: Flight) -> Tensor:
        if "target" not in flight.trajectory.states:
            raise InputError("supervised training needs a world with targets, such as a signal with world.target")
        return (flight.trajectory.actions - flight.trajectory.states["target"]).square().mean()


class Imitate(Simulate):
    """DAgger: learns the expert's actions in the states that the expert, and more and more the network, reach."""

    def __init__(self, spec: TrainSpec, conditions: Conditions) -> None:
        super().__init__(spec, conditions)
        if "expert" not in conditions.scenario.world.controllers:
            raise InputError("imitation needs an expert, and this world has none")
        self.expert = expert_job(conditions.scenario, self.world)
        self.lessons: deque[tuple[int, Fields]] = deque(maxlen=spec.dagger.batches)

    def loss(self, iteration: int) -> Tensor:
        random = np.random.default_rng([self.expert.seed, iteration])
        number, since = divmod(iteration, self.spec.dagger.every)
        if not since:
            self.lessons.append((number, self._collect(number, self.steps(iteration), random)))
        number, lesson = self.lessons[random.integers(len(self.lessons))]
        nodes, actions = all_nodes(self.batch(number)), []
        for step in range(len(lesson["label"])):
            state = {name: values[step] for name, values in lesson.items() if name != "label"}
            actions.append(nodes.step(step, *self.world.sense(state, nodes.rows, step)))
        return (torch.stack(actions) - lesson["label"]).square().mean()

    @torch.no_grad()
    def _collect(self, number: int, steps: int, random: np.random.Generator) -> Fields:
        """The states of a batch, and as `label` the expert's action in each: [steps, rows, width]."""
        job, dagger = self.batch(number), self.spec.dagger
        learner, expert = all_nodes(job), all_nodes(replace(self.expert, episodes=job.episodes))
        led = random.random(len(job.episodes)) < max(dagger.least, dagger.decay**number)
        plant, labels, by_expert = Plant(job, learner.rows), [], torch.from_numpy(led.repeat(self.world.nodes))[:, None]
        for step in range(steps):
            sensed = plant.sense(step)
            labels.append(self.world.limited(expert.step(step, *sensed)))
            plant.act(step, torch.where(by_expert, labels[-1], learner.step(step, *sensed)), None)
        states = {name: values.flatten(1, 2) for name, values in plant.trajectory().states.items()}
        return states | {"label": torch.stack(labels)}

    def memory(self) -> Fields:
        return {f"{number}.{name}": values for number, lesson in self.lessons for name, values in lesson.items()}

    def recall(self, memory: Fields) -> None:
        lessons: dict[int, Fields] = {}
        for key, values in memory.items():
            number, name = key.split(".", 1)
            lessons.setdefault(int(number), {})[name] = values
        self.lessons.extend(sorted(lessons.items()))


METHODS = {"simulate": Simulate, "supervise": Supervise, "imitate": Imitate}
