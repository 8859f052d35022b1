"""The three ways to train. Each gives a loss for an iteration, and a score by which the best network is kept."""

from collections import deque
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import TRAINING, VALIDATION
from sim.engines.job import Job
from sim.errors import InputError, suggestion
from sim.runs.comparison import expert_job
from sim.scenario.train import TrainSpec
from sim.simulator.step import BlockSimulator
from sim.training.conditions import Conditions
from sim.worlds.world import Trajectory

LABEL = "_label"  # the field of a replay buffer's batch that holds the expert's actions


def closed_loop(job: Job, steps: int) -> Trajectory:
    """Runs the first steps of the job's episodes."""
    simulator = BlockSimulator(job)
    trajectory = simulator.rollout(simulator.reset(), steps).trajectory
    assert trajectory is not None
    return trajectory


class Simulate:
    """Differentiates the cost, and the world's penalties, through the simulator."""

    def __init__(self, spec: TrainSpec, conditions: Conditions) -> None:
        self.spec = spec
        self.conditions = conditions
        self.world = conditions.job.world
        known = self.world.penalties()
        for name in spec.penalties:
            if name not in known:
                raise InputError(f"penalties: this world has no '{name}'; {suggestion(name, known)}")
        self.penalties = [(weight, known[name]) for name, weight in spec.penalties.items()]

    def loss(self, iteration: int) -> Tensor:
        return self.objective(closed_loop(self.batch(iteration), self.steps(iteration)))

    def cost(self, trajectory: Trajectory) -> Tensor:
        """Gives the cost of each episode."""
        cost = self.world.score(self.world.series(self.world.measure(trajectory))).get("cost")
        if cost is None:
            raise InputError("this world has no cost to lower; a signal gets one from world.target")
        return cost

    def objective(self, trajectory: Trajectory) -> Tensor:
        cost = self.cost(trajectory)
        return cost.mean() + sum(weight * penalty(trajectory) for weight, penalty in self.penalties) / len(cost)

    @torch.no_grad()
    def score(self) -> tuple[float, float]:
        """Gives the objective and the cost, on the validation episodes at their full length."""
        episodes = range(VALIDATION, VALIDATION + self.spec.validation.episodes)
        objective = cost = 0.0
        for batch in replace(self.conditions.job, episodes=episodes).batches():
            trajectory = closed_loop(self.conditions.of(batch), self.world.steps)
            objective += len(batch) * self.objective(trajectory).item()
            cost += self.cost(trajectory).sum().item()
        return objective / len(episodes), cost / len(episodes)

    def batch(self, number: int) -> Job:
        first = TRAINING + number * self.spec.batch
        return self.conditions.of(range(first, first + self.spec.batch))

    def steps(self, iteration: int) -> int:
        """Gives the length of an iteration's episodes. Those in `train.steps` take equal turns, in order."""
        lengths = self.spec.steps or [self.world.steps]
        return min(self.world.steps, lengths[iteration * len(lengths) // self.spec.iterations])

    def state_dict(self) -> Fields:
        """Gives what a checkpoint must hold for the method to go on."""
        return {}

    def load_state_dict(self, saved: Fields) -> None:
        """Takes back what `state_dict` gave."""


class Supervise(Simulate):
    """Lowers the mean squared distance from the actions to the field `target` of the world's state."""

    def objective(self, trajectory: Trajectory) -> Tensor:
        if "target" not in trajectory.states:
            raise InputError("supervised training needs a world with targets, such as a signal with world.target")
        return (trajectory.actions - trajectory.states["target"]).square().mean()


class Imitate(Simulate):
    """DAgger: learns the expert's actions in the states that the expert, and more and more the network, reach.

    The `replay_buffer` holds the latest batches by their number: each field of their states, [steps, rows, width].
    """

    def __init__(self, spec: TrainSpec, conditions: Conditions) -> None:
        super().__init__(spec, conditions)
        if "expert" not in conditions.scenario.world.controllers:
            raise InputError("imitation needs an expert, and this world has none")
        self.expert = expert_job(conditions.scenario, self.world)
        self.replay_buffer: deque[tuple[int, Fields]] = deque(maxlen=spec.dagger.batches)

    def loss(self, iteration: int) -> Tensor:
        random = np.random.default_rng([self.expert.seed, iteration])
        number, since = divmod(iteration, self.spec.dagger.every)
        if not since:
            self.replay_buffer.append((number, self._collect(number, self.steps(iteration), random)))
        number, batch = self.replay_buffer[random.integers(len(self.replay_buffer))]
        labels = batch[LABEL]
        worlds = ({name: batch[name][step] for name in batch if name != LABEL} for step in range(len(labels)))
        actions = [log.action for log in BlockSimulator(self.batch(number)).replay(worlds)]
        return (torch.stack(actions) - labels).square().mean()

    @torch.no_grad()
    def _collect(self, number: int, steps: int, random: np.random.Generator) -> Fields:
        """Runs a batch, some episodes under the expert and the rest under the network, and labels each state."""
        job = self.batch(number)
        dagger = self.spec.dagger
        learner = BlockSimulator(job)
        expert = BlockSimulator(replace(self.expert, episodes=job.episodes))
        expert_acts = random.random(len(job.episodes)) < max(dagger.least, dagger.decay**number)
        by_expert = torch.from_numpy(expert_acts.repeat(self.world.nodes))[:, None]
        state, expert_state = learner.reset(), expert.reset()
        labelled = []
        for _ in range(steps):
            expert_state, expert_log = expert.follow(expert_state, state.world)
            label = self.world.limited(expert_log.action)
            labelled.append(state.world | {LABEL: label})
            log = learner.control(state)
            state = learner.advance(log, torch.where(by_expert, label, log.action))
        return {name: torch.stack([one[name] for one in labelled]) for name in labelled[0]}

    def state_dict(self) -> Fields:
        return {f"{number}.{name}": values for number, batch in self.replay_buffer for name, values in batch.items()}

    def load_state_dict(self, saved: Fields) -> None:
        batches: dict[int, Fields] = {}
        for key, values in saved.items():
            number, name = key.split(".", 1)
            batches.setdefault(int(number), {})[name] = values
        self.replay_buffer.extend(sorted(batches.items()))


METHODS = {"simulate": Simulate, "supervise": Supervise, "imitate": Imitate}
