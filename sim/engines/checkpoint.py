"""A simulator's state in a form that can be merged across workers, divided anew and written to a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from gnn.inbox import Fields
from sim.columns import Table, interleaved, taken
from sim.draws import Rows
from sim.simulator.buffer import DelayBuffer
from sim.simulator.step import BlockSimulator, State

BY_NODE = ("world", "memory", "buffer")
BY_EPISODE = ("shared", "centre")


@dataclass(frozen=True)
class Checkpoint:
    """A place from which a run can go on: the number of `chunks` that are done, and the `State` after the last.

    Each row of the `tables` names the `episode`, and in those BY_NODE also the `node`, that it belongs to. So they fit
    any division of the nodes. Between two batches of episodes there is no state, and there are no tables.
    """

    chunks: int = 0
    step: int = 0
    round: int = 0
    tables: dict[str, Table] = field(default_factory=dict)

    @classmethod
    def of(cls, state: State, simulator: BlockSimulator, chunks: int) -> "Checkpoint":
        assert state.action is not None
        shared = [name for name in state.world if name in simulator.system.world.shared]
        centre = simulator.system.program.at_centre
        episodes = simulator.rows.shared()
        tables = {
            "world": _table(simulator.plant.rows, state.world, [name for name in state.world if name not in shared]),
            "shared": _table(episodes, state.world, shared),
            "memory": _table(simulator.rows, state.memory, simulator.controller.per_node(state.memory)),
            "centre": _table(episodes, state.memory, centre),
            "buffer": state.buffer.as_table(),
        }
        tables["memory"] |= {"episode": simulator.rows.episode, "node": simulator.rows.node}
        tables["memory"]["action"] = state.action.numpy()
        return cls(chunks, state.step, state.round, tables)

    @classmethod
    def merged(cls, parts: Sequence["Checkpoint"]) -> "Checkpoint":
        """Gives the checkpoint of all workers together."""
        tables = {name: interleaved([part.tables[name] for part in parts], "episode", "node") for name in BY_NODE}
        for name in BY_EPISODE:
            table = interleaved([part.tables[name] for part in parts], "episode")
            tables[name] = taken(table, np.unique(table["episode"], return_index=True)[1]) if table else {}
        return cls(parts[0].chunks, parts[0].step, parts[0].round, tables)

    def for_block(self, owner: np.ndarray, block: int, coupled: bool) -> "Checkpoint":
        """Gives the part that one block needs. The state of a `coupled` world goes whole to the first."""
        tables = {}
        for name, table in self.tables.items():
            if coupled and name in ("world", "shared"):
                tables[name] = table if block == 0 else {}
            elif table and name in BY_NODE:
                tables[name] = taken(table, owner[table["node"]] == block)
            else:
                tables[name] = table
        return Checkpoint(self.chunks, self.step, self.round, tables)

    def state(self, rows: Rows) -> State:
        """Gives the state of these rows, from a checkpoint that holds their nodes and no others."""
        own = dict.fromkeys((*BY_NODE, *BY_EPISODE), Table())
        for name, table in self.tables.items():
            if table:
                own[name] = taken(table, np.isin(table["episode"], rows.shared().episode))
        return State(
            step=self.step,
            round=self.round,
            world=fields_of(own["world"] | own["shared"], rows.device),
            memory=fields_of(own["memory"] | own["centre"], rows.device),
            action=torch.from_numpy(own["memory"]["action"]).to(rows.device),
            buffer=DelayBuffer.from_table(own["buffer"], rows),
        )


def _table(rows: Rows, fields: Fields, names: Iterable[str]) -> Table:
    """Makes a table of the fields. A dot before each name keeps it apart from the columns that say whose it is."""
    columns = {f".{name}": fields[name].numpy() for name in names}
    return {"episode": rows.episode, "node": rows.node} | columns if columns else {}


def fields_of(table: Table, device: str = "cpu") -> Fields:
    return {name[1:]: torch.from_numpy(column).to(device) for name, column in table.items() if name.startswith(".")}
