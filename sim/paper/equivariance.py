"""The experiment on permutation equivariance, Φ(PᵀX; PᵀSP) = PᵀΦ(X; S)."""

from pathlib import Path

import numpy as np
import pandas as pd

from agents.learned import Gnn
from sim.draws import Rows
from sim.engines.job import Job
from sim.errors import InputError
from sim.graph import Graph
from sim.paper.claims import Equivariance, Findings
from sim.paper.playback import Playback, run_passes
from sim.progress import Progress
from sim.scenario.schema import Scenario


def examine(spec: Equivariance, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
    """Checks that relabelling the nodes only relabels the output.

    As a control, each permutation is also applied to the signal alone, which should change the output.
    """
    graph = job.world.graph
    random = np.random.default_rng(job.seed)
    assert graph is not None and isinstance(job.program, Gnn)
    if job.program.schedule != "rounds":
        raise InputError("this claim needs the schedule 'rounds'")
    x = job.world.start(Rows.grid(job.seed, range(1), np.arange(graph.nodes)))["signal"].numpy()
    orders = np.array([random.permutation(graph.nodes) for _ in range(spec.permutations)])
    relabelled = (Graph(graph.labels, graph.matrix[order][:, order].sorted_indices()) for order in orders)
    swaps = [{"kind": "swap", "graph": other, "new_links": True} for other in relabelled]
    # A step for the original, then one for each relabelled graph, and then one for each control on the original graph.
    conditions = [None, *swaps, *[None] * len(orders)]
    signals = np.concatenate([x[None], x[orders], x[orders]])
    world = Playback(graph, signals[:, None], len(conditions))
    outputs = run_passes(scenario, world, job.program.network, conditions=conditions, progress=progress)[:, 0]
    expected = outputs[0][orders]
    both, signal_alone = np.split(outputs[1:], 2)
    found = {"graph and signal relabelled": both, "signal alone relabelled": signal_alone}
    shown = {"original": outputs[0, :, 0], "was": orders[0]} | {name: y[0, :, 0] for name, y in found.items()}
    pd.DataFrame(shown).to_csv(folder / "equivariance.csv", index_label="number")
    return {name: {"largest_error": float(abs(y - expected).max())} for name, y in found.items()}
