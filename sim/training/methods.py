"""The three ways to train. Each gives the losses of an iteration, and a score by which the best network is kept."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import TRAINING, VALIDATION
from sim.engines.job import Job, part_of
from sim.errors import InputError, RunError, suggestion
from sim.runs.comparison import expert_job
from sim.scenario.train import TrainSpec
from sim.simulator.plant import described
from sim.simulator.step import BlockSimulator
from sim.training.conditions import Conditions
from sim.training.replicas import Replicas
from sim.training.rollouts import closed_loop, windows
from sim.worlds.world import Trajectory, World

LABEL = "_label"  # the field of a replay buffer's batch that holds the expert's actions


def _penalty(world: World, name: str, trajectory: Trajectory) -> Tensor:
    """Gives one of the world's penalties, which must be a single number."""
    value = world.penalties()[name](trajectory)
    if isinstance(value, Tensor) and value.numel() != 1:
        wanted = "one number, summed over the episodes"
        raise RunError(f"{type(world).__name__}.penalties: '{name}' gave {described(value)}, and must give {wanted}")
    return value


class Simulate:
    """Differentiates the cost, and the world's penalties, through the simulator.

    Training and validation take turns at the `others`. If there are none, they have the scenario's own `conditions`.
    """

    can_be_replicated = True

    def __init__(self, spec: TrainSpec, conditions: Conditions, others: Sequence[Conditions] = ()) -> None:
        self.spec = spec
        self.conditions = conditions
        self.turns = others or [conditions]
        self.world = conditions.job.world
        self.replicas = Replicas()
        known = self.world.penalties()
        for name in spec.penalties:
            if name not in known:
                raise InputError(f"penalties: this world has no '{name}'; {suggestion(name, known)}")

    def losses(self, iteration: int) -> Iterator[Tensor]:
        """Gives the loss of each of an iteration's windows. The weights may move before the next is asked for."""
        job = self.batch(iteration)
        for trajectory in windows(job, self.steps(iteration), self.spec.gradients):
            yield self.objective(job.world, trajectory)

    def cost(self, world: World, trajectory: Trajectory) -> Tensor:
        """Gives the cost of each episode."""
        cost = world.score(world.series(world.measure(trajectory))).get("cost")
        if cost is None:
            advice = "a signal gets one from world.target" if world.kind == "signal" else "`score` must give one"
            raise InputError(f"this world has no metric 'cost' to lower; {advice}")
        if cost.shape != trajectory.actions.shape[1:2]:
            raise RunError(f"{type(world).__name__}.score: 'cost' is {described(cost)}, and must be [episodes]")
        return cost

    def objective(self, world: World, trajectory: Trajectory) -> Tensor:
        cost = self.cost(world, trajectory)
        penalty = sum(weight * _penalty(world, name, trajectory) for name, weight in self.spec.penalties.items())
        return cost.mean() + penalty / len(cost)

    @torch.no_grad()
    def score(self) -> tuple[float, float]:
        """Gives the mean objective and cost of the validation episodes, at their full length, in equal turns."""
        total = self.spec.validation.episodes
        objective = cost = 0.0
        turns = self.turns[:total]
        for turn, conditions in enumerate(turns):
            episodes = part_of(range(VALIDATION, VALIDATION + total), turn, len(turns))
            world = conditions.job.world
            for batch in replace(conditions.job, episodes=self.replicas.share(episodes)).batches():
                trajectory = closed_loop(conditions.of(batch), world.steps)
                objective += len(batch) * self.objective(world, trajectory).item()
                cost += self.cost(world, trajectory).sum().item()
        objective, cost = self.replicas.summed({"scores": np.array([objective, cost])})["scores"].tolist()
        return objective / total, cost / total

    def batch(self, number: int) -> Job:
        first = TRAINING + number * self.spec.batch
        return self.turns[number % len(self.turns)].of(self.replicas.share(range(first, first + self.spec.batch)))

    def steps(self, iteration: int) -> int:
        """Gives the length of an iteration's episodes. Those in `train.steps` take equal turns, in order."""
        most = self.turns[iteration % len(self.turns)].job.world.steps
        lengths = self.spec.steps or [most]
        return min(most, lengths[iteration * len(lengths) // self.spec.iterations])

    def state_dict(self) -> Fields:
        """Gives what a checkpoint must hold for the method to go on."""
        return {}

    def load_state_dict(self, saved: Fields) -> None:
        """Takes back what `state_dict` gave."""


class Supervise(Simulate):
    """Lowers the mean squared distance from the actions to the field `target` of the world's state."""

    def objective(self, world: World, trajectory: Trajectory) -> Tensor:
        if "target" not in trajectory.states:
            raise InputError("supervised training needs a world with targets, such as a signal with world.target")
        return (trajectory.actions - trajectory.states["target"]).square().mean()


class Imitate(Simulate):
    """DAgger: learns the expert's actions in the states that the expert, and more and more the network, reach.

    The `replay_buffer` holds the latest batches by their number: each field of their states, [steps, rows, width].
    """

    can_be_replicated = False  # a checkpoint would hold the replay buffer of only one

    def __init__(self, spec: TrainSpec, conditions: Conditions, others: Sequence[Conditions] = ()) -> None:
        super().__init__(spec, conditions, others)
        if "expert" not in conditions.scenario.world.controllers:
            raise InputError("imitation needs an expert, and this world has none")
        self.expert = expert_job(conditions.scenario, self.world).placed()
        self.replay_buffer: deque[tuple[int, Fields]] = deque(maxlen=spec.dagger.batches)

    def losses(self, iteration: int) -> Iterator[Tensor]:
        random = np.random.default_rng([self.expert.seed, iteration])
        number, since = divmod(iteration, self.spec.dagger.every)
        if not since:
            self.replay_buffer.append((number, self._collect(number, self.steps(iteration), random)))
        number, batch = self.replay_buffer[random.integers(len(self.replay_buffer))]
        labels = batch[LABEL]
        worlds = ({name: batch[name][step] for name in batch if name != LABEL} for step in range(len(labels)))
        actions = [log.action for log in BlockSimulator(self.batch(number)).replay(worlds)]
        yield (torch.stack(actions) - labels).square().mean()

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
