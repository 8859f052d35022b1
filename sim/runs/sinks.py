"""Writers that take a run's chunks as they come, so that memory does not grow with its length."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from sim.columns import Table, taken
from sim.engines.chunks import Chunk
from sim.engines.job import Job, Selection
from sim.graph import Graph, linked_pairs
from sim.runs.drawings import drawings_of, has_drawings
from sim.runs.reader import to_cells
from sim.simulator.channel import FATES
from sim.simulator.message_log import in_words

RECORD_LINKS = 1_000_000  # a graph with more is not kept, since no figure could show it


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
    """Adds rows at the end of one CSV file."""

    def __init__(self, path: Path, job: Job) -> None:
        self.path = path
        self.job = job
        self.labels = to_cells(job.world.labels)
        self.size = 0
        path.touch()

    def append(self, columns: Table) -> None:
        os.truncate(self.path, self.size)  # an interrupted attempt may have written more
        pd.DataFrame(columns).to_csv(self.path, mode="a", header=not self.size, index=False)
        self.size = self.path.stat().st_size

    def save(self) -> Table:
        return {"size": np.array(self.size)}

    def restore(self, saved: Table) -> None:
        self.size = int(saved["size"])


class Outputs(Appender):
    """Writes outputs.csv, with what the world makes of the actions in episode 0."""

    def __call__(self, chunk: Chunk) -> None:
        if chunk.episodes.start == 0:
            columns = self.job.world.outputs(taken(chunk.states, chunk.states["episode"] == 0))
            self.append(columns | {"node": self.labels[columns["node"]]})


class MessageLog(Appender):
    """Writes messages.csv, with a row for every message that was sent."""

    def __call__(self, chunk: Chunk) -> None:
        self.append(in_words(chunk.fates, self.labels, list(to_cells(self.job.faults.names))))


class Recorder(Sink):
    """Writes record/: for each chunk, a file of each kind of table with its rows in the `selection`.

    It also keeps what a figure needs of a fixed graph, and the shapes that the world and the link models draw.
    `is_full` says whether some round has reached the selection's limit on messages.
    """

    def __init__(self, folder: Path, job: Job, selection: Selection) -> None:
        self.folder = folder / "record"
        self.job = job
        self.selection = selection
        self.number = 0
        self.is_full = False
        self.folder.mkdir(exist_ok=True)
        graph = job.world.graph
        if graph is not None and selection.steps:
            self._save_graph(graph)

    def __call__(self, chunk: Chunk) -> None:
        fates = self.selection.limited(self._selected(chunk, chunk.fates, "receiver", self.job.fates))
        self.is_full = self.is_full or self._reaches_limit(fates)
        tables = {
            "states": self._selected(chunk, chunk.states, "node", self.job.states),
            "shared": self._selected(chunk, chunk.shared, "node", self.job.states),
            "fates": fates,
        }
        for name, table in tables.items():
            if table:
                np.savez(self.folder / f"{name}-{self.number:06}.npz", allow_pickle=False, **table)
        if tables["states"] and has_drawings(self.job):
            drawings = drawings_of(self.job, tables["states"], tables["shared"])
            (self.folder / f"drawings-{self.number:06}.json").write_text(json.dumps(drawings))
        self.number += 1

    def save(self) -> Table:
        return {"number": np.array(self.number), "is_full": np.array(self.is_full)}

    def restore(self, saved: Table) -> None:
        self.number = int(saved["number"])
        self.is_full = bool(saved["is_full"])

    def _reaches_limit(self, fates: Table) -> bool:
        limit = self.selection.messages
        if limit is None or not fates or len(fates["round"]) < limit:
            return False
        firsts, lasts = slice(len(fates["round"]) - limit + 1), slice(limit - 1, None)
        is_same_round = fates["round"][firsts] == fates["round"][lasts]
        return bool((is_same_round & (fates["episode"][firsts] == fates["episode"][lasts])).any())

    def _selected(self, chunk: Chunk, table: Table, node: str, streamed: Selection) -> Table:
        """Cuts a table of the `streamed` rows down to the selection. `node` names its column of nodes."""
        if table and streamed is not self.selection:
            steps = [step for step in chunk.steps if step in self.selection.steps]
            table = taken(
                table, self.selection.covers(table["episode"], table.get(node)) & np.isin(table["step"], steps)
            )
        return table if table and len(table["step"]) else {}

    def _save_graph(self, graph: Graph) -> None:
        (self.folder / "labels.json").write_text(json.dumps(list(graph.labels)))
        if graph.positions is not None:
            np.save(self.folder / "positions.npy", graph.positions)
        nodes = np.arange(graph.nodes) if self.selection.nodes is None else np.unique(self.selection.nodes)
        among_recorded = graph.matrix[nodes][:, nodes]
        if among_recorded.nnz <= RECORD_LINKS:
            np.save(self.folder / "links.npy", nodes[linked_pairs(among_recorded)].astype(np.int32))


class Components(Sink):
    """Counts the groups into which each step's delivered messages join the nodes, whichever way they went."""

    def __init__(self, job: Job) -> None:
        self.nodes = job.world.nodes
        self.episodes = len(job.episodes)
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
        _, first_nodes = np.unique(component, return_index=True)
        self.mean[chunk.steps.start : chunk.steps.stop] += np.bincount(first_nodes // size) / self.episodes

    def save(self) -> Table:
        return {"mean": self.mean}

    def restore(self, saved: Table) -> None:
        self.mean = saved["mean"]
