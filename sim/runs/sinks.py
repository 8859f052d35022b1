"""Writers that take a run's chunks as they come, so that memory does not grow with its length."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from sim.engines.chunk import FATES, LOG, Chunk, Table, taken
from sim.engines.job import Job
from sim.engines.selection import Selection
from sim.runs.reader import to_cells


class Sink:
    """Takes every chunk of a run, in order. What it `save`s at a checkpoint lets a new one go on from there."""

    saves_within_a_batch = True

    def __call__(self, chunk: Chunk) -> None:
        raise NotImplementedError

    def save(self) -> Table:
        raise NotImplementedError

    def restore(self, saved: Table) -> None:
        raise NotImplementedError


class Appender(Sink):
    """Writes on at the end of one CSV file."""

    def __init__(self, path: Path, job: Job) -> None:
        self.path, self.cells = path, to_cells(job.world.labels)
        path.touch()

    def append(self, columns: dict[str, np.ndarray]) -> None:
        pd.DataFrame(columns).to_csv(self.path, mode="a", header=not self.path.stat().st_size, index=False)

    def save(self) -> Table:
        return {"size": np.array(self.path.stat().st_size)}

    def restore(self, saved: Table) -> None:
        os.truncate(self.path, int(saved["size"]))


class Recorder(Sink):
    """record/: the selected states and fates, a file of each for each chunk, and what a plot needs of the nodes."""

    def __init__(self, folder: Path, job: Job, selection: Selection) -> None:
        self.folder, self.job, self.selection, self.number = folder / "record", job, selection, 0
        self.folder.mkdir(exist_ok=True)
        if (graph := job.world.graph) is not None:
            (self.folder / "labels.json").write_text(json.dumps(list(graph.labels)))
            if graph.positions is not None:
                np.save(self.folder / "positions.npy", graph.positions)

    def __call__(self, chunk: Chunk) -> None:
        parts = (("states", chunk.states, "node", self.job.states), ("fates", chunk.fates, "receiver", self.job.fates))
        for name, table, node, streamed in parts:
            if table and streamed is not self.selection:
                kept = self.selection.covers(table["episode"], table[node])
                table = taken(
                    table, kept & np.isin(table["step"], [s for s in chunk.steps if s in self.selection.steps])
                )
            if table and len(table["step"]):
                np.savez(self.folder / f"{name}-{self.number:06}.npz", allow_pickle=False, **table)
        self.number += 1

    def save(self) -> Table:
        return {"number": np.array(self.number)}

    def restore(self, saved: Table) -> None:
        self.number = int(saved["number"])


class Outputs(Appender):
    """outputs.csv: what the world makes of the actions in episode 0."""

    def __init__(self, folder: Path, job: Job) -> None:
        super().__init__(folder / "outputs.csv", job)
        self.world = job.world

    def __call__(self, chunk: Chunk) -> None:
        if chunk.episodes.start == 0:
            columns = self.world.outputs(taken(chunk.states, chunk.states["episode"] == 0))
            self.append(columns | {"node": self.cells[columns["node"]]})


class MessageLog(Appender):
    """messages.csv: a row for every message sent."""

    def __init__(self, folder: Path, job: Job, kinds: list[str]) -> None:
        super().__init__(folder / "messages.csv", job)
        self.names = {
            "sender": self.cells,
            "receiver": self.cells,
            "fate": to_cells(FATES),
            "cause": to_cells([*kinds, ""]),
        }

    def __call__(self, chunk: Chunk) -> None:
        fates = chunk.fates or dict.fromkeys(LOG, np.zeros(0, int))
        times = {name: fates[name] for name in ("episode", "step", "round")}
        self.append(
            times | {name: names[fates[name]] for name, names in self.names.items()} | {"delay": fates["delay"]}
        )


class Components(Sink):
    """The number of groups into which each step's delivered messages join the nodes, whichever way they went."""

    def __init__(self, job: Job) -> None:
        self.nodes, self.episodes = job.world.nodes, len(job.episodes)
        self.mean = np.zeros(job.world.steps)

    def __call__(self, chunk: Chunk) -> None:
        size = len(chunk.episodes) * self.nodes
        pairs = np.zeros((2, 0), np.int64)
        if chunk.fates:
            fates = taken(chunk.fates, chunk.fates["fate"] == FATES.index("delivered"))
            first = (fates["step"] - chunk.steps.start) * size + (fates["episode"] - chunk.episodes.start) * self.nodes
            pairs = np.stack([first + fates["receiver"], first + fates["sender"]])
        graph = sparse.coo_array((np.ones(pairs.shape[1], bool), pairs), shape=(size * len(chunk.steps),) * 2)
        _, component = csgraph.connected_components(graph, directed=False)
        _, founders = np.unique(component, return_index=True)
        self.mean[chunk.steps.start : chunk.steps.stop] += np.bincount(founders // size) / self.episodes

    def save(self) -> Table:
        return {"mean": self.mean}

    def restore(self, saved: Table) -> None:
        self.mean = saved["mean"]
