"""A power system, from a MATPOWER file or from PYPOWER: what is in service, in megawatts and radians."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from sim.readers.files import error
from sim.readers.power.matpower import TABLES, read_matpower

LARGEST = 1e12
REFERENCE, ISOLATED = 3, 4  # bus types

# The columns that matter to lossless lines at nominal voltage, by their names in MATPOWER's manual.
COLUMNS = {
    "baseMVA": {"baseMVA": 0},
    "bus": {"bus_i": 0, "type": 1, "Pd": 2, "Gs": 4, "Va": 8},
    "gen": {"bus": 0, "Pg": 1, "mBase": 6, "status": 7, "Pmax": 8},
    "branch": {"fbus": 0, "tbus": 1, "x": 3, "ratio": 8, "angle": 9, "status": 10},
}


@dataclass(frozen=True)
class Case:
    """The line from i to j carries susceptance · sin(θ_i − θ_j − shift). Parallel lines stay apart.

    load, generation, rating  [buses], MW. The rating is that of the bus's generators.
    ends                      [lines, 2]
    susceptance, shift        [lines], MW and radians
    """

    name: str
    base: float
    labels: list[str]
    load: np.ndarray
    generation: np.ndarray
    rating: np.ndarray
    ends: np.ndarray
    susceptance: np.ndarray
    shift: np.ndarray
    reference: int
    reference_angle: float

    @property
    def buses(self) -> int:
        return len(self.labels)

    def incidence(self) -> sparse.csr_array:
        """[lines, buses], 1 where a line starts and −1 where it ends."""
        lines = len(self.ends)
        entries = np.tile([1.0, -1.0], lines), (np.arange(lines).repeat(2), self.ends.ravel())
        return sparse.csr_array(entries, shape=(lines, self.buses))

    def laplacian(self, weights: np.ndarray) -> sparse.csc_array:
        incidence = self.incidence()
        return sparse.csc_array(incidence.T @ sparse.diags_array(weights) @ incidence)


def read_case(source: Path | str) -> Case:
    """`source` is a file, or the name of one of PYPOWER's cases."""
    if isinstance(source, Path):
        tables, lines = read_matpower(source)
    else:
        shipped = getattr(import_module(f"pypower.{source}"), source)()
        tables, lines = {name: np.array(shipped[name], np.float64, ndmin=2) for name in TABLES}, {}
    name = str(source)
    base, bus, gen, branch = (_frame(name, key, tables[key], lines.get(key)) for key in TABLES)
    _refuse(name, base, (base.baseMVA <= 0) | (tables["baseMVA"].size > 1), "baseMVA must be one positive number")
    _refuse(name, bus, bus.bus_i % 1 != 0, "the bus number {bus_i:g} is not whole")
    _refuse(name, bus, bus.bus_i.duplicated(), "bus {bus_i:.0f} is listed twice")
    for frame, column in ((gen, "bus"), (branch, "fbus"), (branch, "tbus")):
        _refuse(name, frame, ~frame[column].isin(bus.bus_i), f"there is no bus {{{column}:.12g}} in the bus table")

    bus = bus[bus.type != ISOLATED]
    numbers = pd.Index(bus.bus_i)
    gen = gen[(gen.status > 0) & gen.bus.isin(numbers)]
    branch = branch[(branch.status > 0) & branch.fbus.isin(numbers) & branch.tbus.isin(numbers)]
    branch = branch[branch.fbus != branch.tbus]
    reactance = branch.x * branch.ratio.replace(0, 1)
    reason = "the line from {fbus:.0f} to {tbus:.0f} has no reactance; give it a small one, or merge its buses"
    _refuse(name, branch, reactance.abs() < 1e-9, reason)
    rating = np.maximum(gen.Pmax.where(gen.Pmax < LARGEST, gen.mBase), gen.Pg.abs())
    if not rating.sum() or branch.empty:
        raise error(name, None, f"no {'line' if branch.empty else 'generator with a capacity'} is in service")

    at, reference = numbers.get_indexer(pd.Index(gen.bus)), int(np.argmax(bus.type == REFERENCE))
    case = Case(
        name,
        base.baseMVA.item(),
        [f"{number:.0f}" for number in numbers],
        (bus.Pd + bus.Gs).to_numpy(),
        np.bincount(at, gen.Pg, len(bus)),
        np.bincount(at, rating, len(bus)),
        np.column_stack([numbers.get_indexer(pd.Index(branch[end])) for end in ("fbus", "tbus")]),
        base.baseMVA.item() / reactance.to_numpy(),
        np.radians(branch.angle.to_numpy()),
        reference,
        np.radians(bus.Va.iloc[reference]),
    )
    _, island = csgraph.connected_components(abs(case.laplacian(np.ones(len(branch)))))
    reason = "no line in service joins bus {bus_i:.0f} to the rest of the grid; give it type 4 to leave it out"
    _refuse(name, bus, island != np.bincount(island).argmax(), reason)
    return case


def _frame(source: str, name: str, table: np.ndarray, lines: list[int] | None) -> pd.DataFrame:
    """The columns that we use, indexed by the file's lines."""
    columns, lines = COLUMNS[name], lines or [0] * len(table)
    if table.shape[1] <= (last := max(columns.values())):
        raise error(source, lines[0], f"{name} has {table.shape[1]} columns, and needs at least {last + 1}")
    frame = pd.DataFrame({column: table[:, number] for column, number in columns.items()}, index=lines)
    for column in columns:
        unlimited = (frame[column] > 0) & (column == "Pmax")
        reason = f"{name}: {column} is {{{column}:g}}, and must be a number within ±{LARGEST:g}"
        _refuse(source, frame, ~(frame[column].abs() < LARGEST) & ~unlimited, reason)
    return frame


def _refuse(source: str, frame: pd.DataFrame, wrong: pd.Series | np.ndarray, reason: str) -> None:
    """Raise at the first `wrong` row, whose columns fill the braces of `reason`."""
    for row in np.flatnonzero(wrong)[:1]:
        raise error(source, frame.index[row], reason.format_map(frame.iloc[row]))
