"""Probes whether a node's action depends on another's readings only through a chain of delivered messages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from gnn.inbox import Fields
from sim.engines.job import Job
from sim.errors import RunError
from sim.simulator.channel import Transmission
from sim.simulator.plant import Plant, Sensed
from sim.simulator.step import BlockSimulator, StepLog

PROBES = 6
PROBE_STEPS = 8
LARGEST_SHRINKING = 0.1
LEAST_CHANGE = {torch.float32: 1e-5, torch.float64: 1e-12}  # of the largest action; less may be rounding


@torch.inference_mode()
def breach_of_locality(job: Job) -> str | None:
    """Describes a case in which a node acted on readings that cannot have reached it, or gives None if none is found.

    For some nodes in turn, the first steps are replayed with every reading changed that no chain of messages brought to
    the node in time. It must act as before.
    """
    job = replace(job, episodes=job.episodes[: min(2, job.batch_size)])
    longest = min(PROBE_STEPS, job.world.steps)
    logs: list[StepLog] = []
    with torch.random.fork_rng(devices=[]):  # so that dropout draws the same in each replay
        simulator = BlockSimulator(job)
        simulator.rollout(simulator.reset(), longest, logs.append)
    for probe, node in enumerate(np.random.default_rng(0).permutation(job.world.nodes)[:PROBES].tolist()):
        probed = logs[: max(1, longest // 2 ** (probe % 3))]  # all of the steps, half or a quarter, in turn
        changed = np.arange(len(probed))[:, None] > _last_step_heard(probed, node)
        actions = _actions_on_changed_readings(job, [log.state.world for log in probed], changed, probe)
        for step, (log, action) in enumerate(zip(probed, actions, strict=False)):
            if (action[node] - log.action[node]).abs().max() > LEAST_CHANGE[job.dtype] * log.action.abs().max():
                label = job.world.labels[node]
                return f"in step {step}, node '{label}' acted on readings that no chain of messages brought it"
    return None


class DisturbedPlant(Plant):
    """Gives the rows in the mask `changed`, which is [steps, rows], a random row's readings, shrunk a little.

    So an index or a probability stays a valid one.
    """

    changed: np.ndarray
    seed: int

    def sense(self, state: Fields, step: int) -> Sensed:
        readings, kinematics, shared = super().sense(state, step)
        random = np.random.default_rng([self.seed, step])
        changed = torch.from_numpy(self.changed[step, :, None])
        others = torch.from_numpy(random.integers(len(changed), size=len(changed)))
        disturbed = {}
        for name, values in readings.items():
            factors = torch.from_numpy(1 - random.uniform(0, LARGEST_SHRINKING, values.shape))
            replacement = (values[others] * factors).to(values.dtype) if values.is_floating_point() else values[others]
            disturbed[name] = torch.where(changed, replacement, values)
        return disturbed, kinematics, shared


def _actions_on_changed_readings(job: Job, worlds: list[Fields], changed: np.ndarray, seed: int) -> list[torch.Tensor]:
    """Gives the actions of each step, up to one in which the controller cannot take the changed readings."""
    simulator = BlockSimulator(job)
    simulator.plant = plant = DisturbedPlant(job, simulator.rows, simulator.plant.partition)
    plant.changed = changed
    plant.seed = seed
    actions = []
    with torch.random.fork_rng(devices=[]), suppress(RunError):
        for log in simulator.replay(worlds):
            actions.append(log.action)
    return actions


def _last_step_heard(logs: Sequence[StepLog], row: int) -> np.ndarray:
    """Gives, for each row, the last step whose readings can reach this `row` within the logs, or −1 if none can.

    It follows the messages backwards. A round's index is step · hops plus its place within the step.
    """
    simulator = logs[0].simulator
    hops = simulator.system.program.hops
    last_step = np.full(len(simulator.rows), -1)
    last_index = np.full(len(simulator.rows), -1)  # by which a message must reach each row, to be passed on in time
    last_step[row] = len(logs)
    last_index[row] = len(logs) * hops - 1
    for step, log in reversed(list(enumerate(logs))):
        for place, transmission in reversed(list(enumerate(log.transmissions))):
            index = step * hops + place
            receiver, sender, delay = _informative_links(log, transmission)
            told = sender[index + delay * hops <= last_index[receiver]]
            last_step[told] = np.maximum(last_step[told], step)
            last_index[told] = np.maximum(last_index[told], index - 1)
    return last_step


def _informative_links(log: StepLog, transmission: Transmission) -> tuple[np.ndarray, np.ndarray, np.ndarray | int]:
    """Gives the receiver, the sender and the delay in steps of each link on which a round passed something on."""
    if log.simulator.controller.may_be_silent:  # silence tells something too, so every link in range counts
        _, receiver, sender = log.in_range.links.on_host()
        return receiver, sender, 0
    post = transmission.post
    _, receiver, sender = post.links.on_host()
    delay = np.broadcast_to(np.asarray(post.delay), len(post))
    delivered = np.ones(len(post), bool)
    for missing in (post.lost, transmission.overdue):
        if missing is not None:
            delivered &= ~missing.numpy()
    return receiver[delivered], sender[delivered], delay[delivered] if log.simulator.channel.delayed else 0
