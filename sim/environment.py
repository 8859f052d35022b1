"""Any control world as a PettingZoo environment, with its link faults. It needs the extra `rl`."""

import secrets
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, MultiBinary, Space
from pettingzoo import ParallelEnv
from torch import Tensor

from agents.neighbour_table import FACTS, NeighbourTable
from agents.observer import Observer
from sim.api import Source
from sim.draws import TRAINING
from sim.errors import InputError, RunError, blame_own_code
from sim.reports.snapshot import snapshot
from sim.scenario.build import build, build_world
from sim.scenario.loading import load
from sim.scenario.readings import position_reading, reading_widths
from sim.scenario.schema import blamed
from sim.simulator.plant import copied, described
from sim.simulator.step import BlockSimulator, State
from sim.torch_state import default_torch_modes
from sim.worlds.world import World

HUGE = 1e12  # an action that no actuator can apply

Observations = dict[str, Any]  # for each agent an array, or with `neighbours` a dict of arrays


class Environment(ParallelEnv):
    """The scenario's world and links, with an agent on each node in place of its controller.

    An observation is the node's own readings, then the world's `sensing` of the messages that it heard, and then the
    mean of what those neighbours said. An action is the world's, and then the `say` numbers of the next message.

    `reward` is "own" for the world's `rewards`, or "shared" for minus the step's cost. By default it is the former,
    unless the world has none, or says that it `shares_reward`.

    With a number of `neighbours`, an observation is a dict. That vector is its `own`. `messages` [neighbours, width]
    has each message apart, with its `mask`, `age` and `sender`. `message_columns` says where each field lies in it.

    `reset(seed)` starts episode 0 of that seed, and `reset()` the next one. An environment that was never given a seed
    draws one, and plays training episodes, which no test has.

    The agents choose between the two halves of the simulator's step. So `step` is the second half of one step, and then
    the first half of the next.
    """

    metadata = {"name": "gnn_sim_v0", "render_modes": ["rgb_array"], "render_fps": 20}
    last_action: Tensor | None

    @default_torch_modes()
    def __init__(
        self,
        scenario: Source,
        sensing: str | None = None,
        say: int = 0,
        render_mode: str | None = None,
        *,
        reward: Literal["own", "shared"] | None = None,
        neighbours: int | None = None,
    ) -> None:
        if reward not in (None, "own", "shared"):
            raise InputError(f"reward: must be None, 'own' or 'shared', not {reward!r}")
        if neighbours is not None and (not isinstance(neighbours, int | np.integer) or neighbours < 1):
            raise InputError(f"neighbours: must be None or a whole number from 1 up, not {neighbours!r}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode: must be None or 'rgb_array', not {render_mode!r}")
        self.render_mode = render_mode
        self.neighbours = neighbours
        scenario = load(scenario, {"engine": "local", "output": {"record": False}})
        self.world = world = build_world(scenario)
        with blamed(scenario, "world"):
            if world.actions is None:
                raise InputError("has no actions and no cost, so there is nothing to control")
            if reward == "own" and type(world).rewards is World.rewards:
                raise InputError("has no method `rewards`, so its agents can only share a reward")
            table = NeighbourTable(neighbours, position_reading(world, reading_widths(world))) if neighbours else None
            chosen = world.sensing(sensing) if sensing or world.sensings else None
            observer = Observer(chosen, world.sensors, say, table)
        self.shares_reward = reward == "shared" or (reward is None and world.shares_reward)
        self.job = replace(build(scenario, world, observer), seed=secrets.randbits(62))
        self.episode = TRAINING - 1
        self.possible_agents = list(world.labels)
        self.agents: list[str] = []

        example = self._begin(TRAINING)
        dtype = example.dtype.type
        self.message_columns = self._message_columns()
        if neighbours and not self.message_columns:
            raise InputError("neighbours: this sensing sends no messages; let the agents `say` something")
        loudest = np.ones((world.nodes, say))
        low = np.column_stack([_action_limits(world, -1), -loudest]).astype(dtype)
        high = np.column_stack([_action_limits(world, 1), loudest]).astype(dtype)
        self.observation_spaces = {agent: self._observation_space(example[0]) for agent in world.labels}
        self.action_spaces = {agent: Box(low[k], high[k], dtype=dtype) for k, agent in enumerate(world.labels)}
        self.state_space = Box(-np.inf, np.inf, self.state().shape, dtype)

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, dict[str, dict]]:
        if seed is not None:
            self.job = replace(self.job, seed=seed)
        self.episode = self.episode + 1 if seed is None else 0
        self.agents = list(self.possible_agents)
        return self._by_agent(self._begin(self.episode)), {agent: {} for agent in self.agents}

    @default_torch_modes()
    @torch.inference_mode()
    def step(self, actions: dict[str, np.ndarray]) -> tuple[Observations, dict, dict, dict, dict]:
        agents = self.agents
        if not agents:
            raise InputError("the episode is over, or has not begun; call reset")
        chosen = torch.from_numpy(np.stack([actions[agent] for agent in agents])).to(self.job.dtype)
        action = chosen[:, : self.world.actions]
        said = chosen[:, self.world.actions :].clamp(-1, 1)
        self.last_action = self.simulator.controller.applied(self.log.state.step, action, self.last_action)
        state = self.simulator.advance(self.log, self.last_action)
        rewards = self._rewards(state, self.last_action)
        is_over = state.step == self.world.steps
        if is_over:
            self.agents = []
            state = replace(state, step=state.step - 1)  # a world need not have readings for a step beyond its last
        observations = self._observe(replace(state, memory={"said": said} if state.memory else {}))
        return (
            self._by_agent(observations),
            dict(zip(agents, rewards, strict=True)),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, is_over),
            {agent: {} for agent in agents},
        )

    def state(self) -> np.ndarray:
        """Gives the world's true state as one vector, for a centralized critic."""
        return torch.cat([values.flatten() for values in self.log.state.world.values()]).numpy()

    def render(self) -> np.ndarray | None:
        """Gives a picture [height, width, 3] of the nodes and their last messages, if there is a `render_mode`."""
        return snapshot(self.log) if self.render_mode else None

    @default_torch_modes()
    @torch.inference_mode()
    def _begin(self, episode: int) -> np.ndarray:
        self.simulator = BlockSimulator(replace(self.job, episodes=range(episode, episode + 1)))
        self.last_action = None
        return self._observe(self.simulator.reset())

    def _observe(self, state: State) -> np.ndarray:
        self.log = self.simulator.control(state)
        return self.log.action.numpy().copy()  # an observer's action is what its node knows

    def _rewards(self, after: State, action: Tensor) -> list[float]:
        """Gives each agent's reward for the step of the present log, which led to the state `after`."""
        world = self.world
        try:
            own = None if self.shares_reward else world.rewards(copied(after.world), action.clone())
        except Exception as error:
            blame_own_code(error, f"step {self.log.state.step}")
        if own is None:
            return [-replace(self.log, action=action).metrics["cost"].item()] * world.nodes
        if not isinstance(own, Tensor) or own.shape != (world.nodes,):
            raise RunError(f"{type(world).__name__}.rewards gave {described(own)}, and must give [{world.nodes}]")
        return own.double().tolist()

    def _message_columns(self) -> dict[str, slice]:
        """Gives the columns that each field of a message takes in the table."""
        (widths,) = self.job.program.layouts(self.simulator.controller.readings(self.log.readings))
        ends = np.cumsum(list(widths.values())).tolist()
        return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends, strict=True)}

    def _by_agent(self, observed: np.ndarray) -> Observations:
        return {agent: self._observation(row) for agent, row in zip(self.possible_agents, observed, strict=True)}

    def _observation(self, row: np.ndarray) -> Any:
        """Takes the table, if there is one, out of the last columns of what the observer gave a node."""
        if not self.neighbours:
            return row
        width = len(FACTS) + max(columns.stop for columns in self.message_columns.values())
        own, slots = np.split(row, [-self.neighbours * width])
        table = slots.reshape(self.neighbours, width)
        mask, age, sender = table[:, : len(FACTS)].T
        return {
            "own": own,
            "messages": table[:, len(FACTS) :].copy(),
            "mask": mask.astype(np.int8),
            "age": age.copy(),
            "sender": np.where(mask, sender, -1).astype(np.int64),
        }

    def _observation_space(self, example: np.ndarray) -> Space:
        dtype = example.dtype.type
        if not self.neighbours:
            return Box(-np.inf, np.inf, example.shape, dtype)
        parts = self._observation(example)
        spaces: dict[str, Space] = {
            name: Box(-np.inf, np.inf, parts[name].shape, dtype) for name in ("own", "messages")
        }
        spaces["mask"] = MultiBinary(self.neighbours)
        spaces["age"] = Box(0, np.inf, (self.neighbours,), dtype)
        spaces["sender"] = Box(-1, self.world.nodes - 1, (self.neighbours,), np.int64)
        return Dict(spaces)


def _action_limits(world: World, sign: int) -> np.ndarray:
    """Gives the furthest that each node can push each of its actions alone, [nodes, actions], in one direction."""
    pushes = sign * HUGE * torch.eye(world.actions or 0, dtype=torch.float64)
    limits = np.column_stack([world.limited(push.repeat(world.nodes, 1))[:, k] for k, push in enumerate(pushes)])
    return np.where(abs(limits) < HUGE, limits, sign * np.inf)
