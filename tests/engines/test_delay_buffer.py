"""Delayed and held messages, in the corners that random stacks of link models seldom reach."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

import sim
from agents.program import Program
from sim.runs.checkpoint import CheckpointFile
from sim.runs.execute import execute
from sim.scenario.build import build
from tests.support import assert_same_run, flock_scenario, job_of, on_engine, on_threads, random_layers


class Seldom(Program):
    """Speaks in every third step, and steers by whatever reaches it."""

    def start(self, readings):
        return {"clock": torch.zeros_like(readings["state"][:, :1])}

    def message(self, readings, memory):
        return {} if memory["clock"][0] % 3 else {"state": readings["state"]}

    def update(self, readings, memory, inbox):
        heard = inbox.sum("state")[:, 2:] if inbox.count().any() else torch.zeros_like(readings["state"][:, 2:])
        return {"clock": memory["clock"] + 1}, heard


@pytest.mark.parametrize("hold", [0, 2])
def test_messages_arrive_in_steps_when_nothing_is_said(hold):
    job = job_of(flock_scenario("local", [{"kind": "delay", "rounds": 1, "jitter": 2}], engine={"checkpoint": 7}))
    job = replace(job, program=Seldom(), hold=hold)
    central = on_engine(job, "central")
    assert central[0]["action"][central[0]["step"] % 3 == 1].any()
    assert_same_run(on_engine(job, "local"), central)
    assert_same_run(on_threads(job, 3), central)


def test_a_run_resumes_exactly_after_weighted_links_have_gone(random, tmp_path):
    layers = random_layers(random, (7, 4, 1))
    graph = nx.random_geometric_graph(12, 0.5, seed=0)
    scenario = {
        "world": {"kind": "sensor", "graph": graph, "steps": 40},
        "controller": {"kind": "gnn", "layers": layers, "shift": "mean", "hold": 2},
        "links": [{"kind": "add", "count": 2, "weight": 2, "until": 5}, {"kind": "delay", "jitter": 2}],
        "engine": {"checkpoint": 10},
    }
    job = build(sim.load(scenario))
    job.world.graph.matrix.data[:] = 1

    checkpoint = CheckpointFile(tmp_path / "checkpoint", "")
    whole = execute(job, checkpoint_file=checkpoint)
    np.testing.assert_array_equal(execute(job, checkpoint_file=checkpoint).steps, whole.steps)
