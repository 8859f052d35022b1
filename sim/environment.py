"""Any control world as a PettingZoo environment, with its link faults. Needs the extra `rl`."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv
from torch import Tensor

from agents.observer import Observer
from sim.api import Source
from sim.engines.blocks.block import all_nodes
from sim.engines.nodes import require_finite, unless_down
from sim.engines.plant import Plant
from sim.errors import InputError
from sim.scenario.build import build, build_world
from sim.scenario.loading import load
from sim.scenario.schema import blamed

Observations = dict[str, np.ndarray]


class Environment(ParallelEnv):
    """The scenario's world and links, with an agent on each node in place of its controller.

    An observation is the node's own readings, then the world's `sensing` of the messages that it heard, and then the
    mean of what those neighbours said. An action is the world's, and then the `say` numbers of the next message.
    Every agent's reward is minus the step's cost. `reset(seed)` starts episode 0 of that seed, and `reset()` the next.
    """

    metadata = {"name": "gnn_sim_v0", "render_modes": []}
    render_mode = None
    action: Tensor | None  # the last one taken

    def __init__(self, scenario: Source, sensing: str | None = None, say: int = 0) -> None:
        scenario = load(scenario, {"episodes": 1, "engine": "local", "output": {"record": False}})
        self.world = world = build_world(scenario)
        with blamed(scenario, "world"):
            if world.actions is None:
                raise InputError("has no actions and no cost, so there is nothing to control")
            observer = Observer(world.sensing(sensing), world.sensors, say)
        self.job, self.episode, self.say = build(scenario, world, observer), -1, say
        self.possible_agents, self.agents = list(world.labels), list[str]()
        width, dtype = self._begin(0).shape[1], np.dtype(scenario.dtype).type
        limits = [world.limited(torch.full((world.nodes, world.actions), end)).numpy() for end in (-np.inf, np.inf)]
        low, high = (
            np.column_stack([limit, np.full((world.nodes, say), end)])
            for limit, end in zip(limits, (-1, 1), strict=True)
        )
        self.observation_spaces = {agent: Box(-np.inf, np.inf, (width,), dtype) for agent in self.possible_agents}
        self.action_spaces = {
            agent: Box(low[k].astype(dtype), high[k].astype(dtype), dtype=dtype) for k, agent in enumerate(world.labels)
        }

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, dict[str, dict]]:
        if seed is not None:
            self.job, self.episode = replace(self.job, seed=seed), -1
        self.episode, self.agents = self.episode + 1, list(self.possible_agents)
        return dict(zip(self.agents, self._begin(self.episode), strict=True)), {agent: {} for agent in self.agents}

    @torch.inference_mode()
    def step(self, actions: dict[str, np.ndarray]) -> tuple[Observations, dict, dict, dict, dict]:
        job, world, agents, rows = self.job, self.world, self.agents, self.nodes.rows
        if not agents:
            raise InputError("the episode is over, or has not begun; call reset")
        chosen = torch.from_numpy(np.stack([actions[agent] for agent in agents])).to(job.dtype)
        require_finite(chosen, "action", self.now, rows, job)
        action, self.said = chosen[:, : world.actions], chosen[:, world.actions :].clamp(-1, 1)
        self.action = unless_down(job, rows, self.now, action, self.action) if job.faults.outages else action
        self.plant.act(self.now, self.action, self.nodes.medium.links.gaps)
        cost = world.series(world.measure(self.plant.trajectory()))["cost"].item()
        self.now += 1
        over = self.now == world.steps
        self.agents = [] if over else agents
        flags = dict.fromkeys(agents, -cost), dict.fromkeys(agents, False), dict.fromkeys(agents, over)
        return dict(zip(agents, self._observe(), strict=True)), *flags, {agent: {} for agent in agents}

    @torch.inference_mode()
    def _begin(self, episode: int) -> np.ndarray:
        self.nodes = all_nodes(replace(self.job, episodes=range(episode, episode + 1)))
        self.plant = Plant(self.job, self.nodes.rows)
        self.now, self.said = 0, torch.zeros(self.world.nodes, self.say, dtype=self.job.dtype)
        self.action = None
        return self._observe()

    def _observe(self) -> np.ndarray:
        if self.now < self.world.steps:  # after the last step no message is sent, and the last observation stands
            readings, kinematics = self.plant.sense(self.now)
            self.seen = self.nodes.step(self.now, readings | {"said": self.said}, kinematics).numpy()
            self.nodes.medium.ledger.entries.clear()
        return self.seen.copy()
