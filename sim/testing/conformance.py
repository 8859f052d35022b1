"""The checks. They run the scenario in float64, with at most two episodes; keep its world small."""

import numpy as np
import torch

from sim.api import Source
from sim.draws import Rows
from sim.engines.central import Central
from sim.engines.chunk import FATES, Table, taken
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.testing.runners import Run, assert_same_run, on_engine, on_threads, watched

MOST_BLOCKS, PROBES, PROBE_STEPS = 16, 6, 8


def check_all(scenario: Source, ray: bool = False) -> None:
    check_repeatable(scenario)
    check_locality(scenario)
    check_engines_agree(scenario, ray)


def check_repeatable(scenario: Source) -> None:
    """The same seed gives the same run, and an episode is the same however many are run beside it."""
    first, again, alone = (on_engine(_job(scenario, episodes), "local") for episodes in (2, 2, 1))
    assert_same_run(again, first, 0, "two runs with the same seed differ")
    states, fates = (table and taken(table, table["episode"] == 0) for table in first)
    assert_same_run(alone, (states, fates), what="episode 0 depends on the episodes beside it")


def check_engines_agree(scenario: Source, ray: bool = False) -> None:
    """`central`, `local` and the actors' code, with a block for each of up to 16 nodes, agree to 1e-9.

    With `ray`, so do two real actors.
    """
    job = _job(scenario)
    central, blocks = on_engine(job, "central"), min(MOST_BLOCKS, job.world.nodes)
    assert_same_run(on_engine(job, "local"), central, what="local and central differ")
    assert_same_run(on_threads(job, blocks), central, what=f"{blocks} blocks and one differ")
    if ray:
        assert_same_run(on_engine(job, "ray", min(2, blocks)), central, what="ray and central differ")


def check_locality(scenario: Source) -> None:
    """A node's action depends on another's readings only through a chain of messages that were delivered.

    For some nodes in turn, the first steps are replayed with every reading changed that no such chain brought to the
    node in time. It must act exactly as before.
    """
    job = _job(scenario, 2)
    if job.global_information:
        raise AssertionError(f"the controller declares global information: {'; '.join(job.global_information)}")
    run, random = on_engine(job, "central"), np.random.default_rng(0)
    longest, rows = min(PROBE_STEPS, job.world.steps), len(job.episodes) * job.world.nodes
    plain = _replayed(job, run, np.zeros((longest, rows), bool))
    for probe, node in enumerate(random.permutation(job.world.nodes)[:PROBES].tolist()):
        steps = max(1, longest >> probe % 3)
        changed = _replayed(job, run, np.arange(steps)[:, None] > _last_heard(job, run[1], node, steps))
        for step, _ in np.argwhere(changed[:, node] != plain[:steps, node])[:1]:
            label = job.world.labels[node]
            raise AssertionError(
                f"in step {step}, node '{label}' acted on readings that no chain of messages brought it"
            )


def _job(scenario: Source, episodes: int = 2) -> Job:
    return watched(build(load(scenario, {"dtype": "float64", "episodes": episodes, "engine": "local", "output": {}})))


@torch.inference_mode()
def _replayed(job: Job, run: Run, changed: np.ndarray) -> np.ndarray:
    """[steps, rows, width], the actions on a run's states, with the readings of `changed` [steps, rows] disturbed."""
    rows, actions, random = Rows.grid(job.seed, job.episodes, np.arange(job.world.nodes)), [], np.random.default_rng(0)
    nodes, fields = Nodes(job, Central(job, rows)), list(job.world.start(rows))
    for step, mask in enumerate(changed):
        state = {name: torch.from_numpy(run[0][name][run[0]["step"] == step]) for name in fields}
        readings, kinematics = job.world.sense(state, rows, step)
        factors = {
            name: 1 + mask[:, None] * random.uniform(-0.1, 0.1, values.shape) for name, values in readings.items()
        }
        readings = {name: values * torch.from_numpy(factors[name]) for name, values in readings.items()}
        actions.append(nodes.step(step, readings, kinematics).numpy())
    return np.stack(actions)


def _last_heard(job: Job, fates: Table, node: int, steps: int) -> np.ndarray:
    """[rows], the last step whose readings can reach this node of episode 0 within `steps` steps, or −1."""
    last_step, last_round = np.full((2, len(job.episodes) * job.world.nodes), -1)  # of readings, and of the inbox
    last_step[node], last_round[node] = steps, 2**31
    if fates:
        delay = fates["delay"] * (job.program.schedule == "delayed")
        useful = (fates["episode"] == 0) & (fates["fate"] == FATES.index("delivered")) & (fates["step"] + delay < steps)
        fates = taken(fates | {"arrival": fates["round"] + delay}, useful)
        for round in np.unique(fates["round"])[::-1]:
            told = taken(fates, (fates["round"] == round) & (fates["arrival"] <= last_round[fates["receiver"]]))
            np.maximum.at(last_step, told["sender"], told["step"])
            np.maximum.at(last_round, told["sender"], round - 1)
    return last_step
