"""Reads the part of a power system that is in service, from a MATPOWER file or from PYPOWER."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from sim.readers.files import error
from sim.readers.notes import counted, note
from sim.readers.power.matpower import TABLES, read_matpower

MAX_VALUE = 1e12
LEAST_REACTANCE = 1e-6  # per unit; a stiffer tie would magnify the rounding of its angles into megawatts
VOLTAGE_CONTROLLED, REFERENCE, ISOLATED = 2, 3, 4  # bus types

# The columns that matter to lossless lines at nominal voltage, by their names in MATPOWER's manual.
COLUMNS = {
    "baseMVA": {"baseMVA": 0},
    "bus": {"bus_i": 0, "type": 1, "Pd": 2, "Gs": 4, "Va": 8},
    "gen": {"bus": 0, "Pg": 1, "mBase": 6, "status": 7, "Pmax": 8},
    "branch": {"fbus": 0, "tbus": 1, "x": 3, "ratio": 8, "angle": 9, "status": 10},
}


@dataclass(frozen=True)
class Case:
    """A power system whose line from i to j carries susceptance · sin(θ_i − θ_j − shift). Parallel lines stay apart.

    load, generation, rating  [buses], MW. The rating is that of the bus's generators.
    ends                      [lines, 2]
    susceptance, shift        [lines], MW and radians
    island                    [buses], the number of the connected part that each bus belongs to
    references                [islands], the bus at which each part's angle is given
    reference_angles          [islands], radians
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
    island: np.ndarray
    references: np.ndarray
    reference_angles: np.ndarray

    @property
    def buses(self) -> int:
        return len(self.labels)

    def incidence(self) -> sparse.csr_array:
        """Returns the matrix [lines, buses] that has 1 where a line starts and −1 where it ends."""
        lines = len(self.ends)
        signs = np.tile([1.0, -1.0], lines)
        return sparse.csr_array((signs, (np.arange(lines).repeat(2), self.ends.ravel())), shape=(lines, self.buses))

    def laplacian(self, weights: np.ndarray) -> sparse.csc_array:
        """Returns the Laplacian [buses, buses] of the grid whose lines have these `weights` [lines]."""
        incidence = self.incidence()
        return sparse.csc_array(incidence.T @ sparse.diags_array(weights) @ incidence)


def read_case(source: Path | str) -> Case:
    """Reads a case from a MATPOWER file, or by its name from those that PYPOWER ships."""
    if isinstance(source, Path):
        tables, lines = read_matpower(source)
    else:
        shipped = getattr(import_module(f"pypower.{source}"), source)()
        tables = {name: np.array(shipped[name], np.float64, ndmin=2) for name in TABLES}
        lines = {}
    name = str(source)
    base, bus, gen, branch = (_frame(name, key, tables[key], lines.get(key)) for key in TABLES)
    _refuse(name, base, (base.baseMVA <= 0) | (tables["baseMVA"].size > 1), "baseMVA must be one positive number")
    _refuse(name, bus, bus.bus_i % 1 != 0, "the bus number {bus_i:g} is not whole")
    _refuse(name, bus, bus.bus_i.duplicated(), "bus {bus_i:.0f} is listed twice")
    for frame, column in ((gen, "bus"), (branch, "fbus"), (branch, "tbus")):
        _refuse(name, frame, ~frame[column].isin(bus.bus_i), f"there is no bus {{{column}:.12g}} in the bus table")

    listed_buses = len(bus)
    bus = bus[bus.type != ISOLATED]
    numbers = pd.Index(bus.bus_i)
    gen = gen[(gen.status > 0) & gen.bus.isin(numbers)]
    branch = branch[(branch.status > 0) & branch.fbus.isin(numbers) & branch.tbus.isin(numbers)]
    branch = branch[branch.fbus != branch.tbus]
    reactance = branch.x * branch.ratio.replace(0, 1)
    reason = "the line from {fbus:.0f} to {tbus:.0f} has no reactance; give it a small one, or merge its buses"
    _refuse(name, branch, reactance == 0, reason)
    is_tie = reactance.abs() < LEAST_REACTANCE
    reactance = reactance.mask(is_tie, LEAST_REACTANCE)
    rating = np.maximum(gen.Pmax.where(gen.Pmax < MAX_VALUE, gen.mBase), gen.Pg.abs())
    if not rating.sum() or branch.empty:
        raise error(name, None, f"no {'line' if branch.empty else 'generator with a capacity'} is in service")

    bus = _energized(name, bus.assign(island=_islands(numbers, branch)), gen.bus[rating > 0])
    numbers = pd.Index(bus.bus_i)
    generator_buses = numbers.get_indexer(pd.Index(gen.bus))
    is_live = generator_buses >= 0
    ends = _ends(numbers, branch)
    carries = (ends >= 0).all(axis=1)
    island = pd.factorize(bus.island)[0]
    references = _references(bus, island, gen.bus)
    case = Case(
        name=name,
        base=base.baseMVA.item(),
        labels=[f"{number:.0f}" for number in numbers],
        load=(bus.Pd + bus.Gs).to_numpy(),
        generation=np.bincount(generator_buses[is_live], gen.Pg[is_live], len(bus)),
        rating=np.bincount(generator_buses[is_live], rating[is_live], len(bus)),
        ends=ends[carries],
        susceptance=base.baseMVA.item() / reactance.to_numpy()[carries],
        shift=np.radians(branch.angle.to_numpy()[carries]),
        island=island,
        references=references,
        reference_angles=np.radians(bus.Va.to_numpy()[references]),
    )
    if not carries.any():
        raise error(name, None, "no line in service leads to a generator")
    if isinstance(source, Path):
        note(source, _describe(case, listed_buses, int(is_tie.sum())))
    return case


def _ends(numbers: pd.Index, branch: pd.DataFrame) -> np.ndarray:
    """Returns the places in `numbers` of each line's two buses, [lines, 2], with −1 for a bus that is not there."""
    return np.column_stack([numbers.get_indexer(pd.Index(branch[end])) for end in ("fbus", "tbus")])


def _islands(numbers: pd.Index, branch: pd.DataFrame) -> np.ndarray:
    """Numbers the parts of the grid that no line joins, and returns the part of each bus."""
    start, end = _ends(numbers, branch).T
    joined = sparse.csr_array((np.ones(len(start)), (start, end)), shape=(len(numbers),) * 2)
    return csgraph.connected_components(joined, directed=False)[1]


def _energized(source: str, bus: pd.DataFrame, generator_buses: pd.Series) -> pd.DataFrame:
    """Returns the buses whose island has a generator. A load on any other island is refused, not dropped."""
    is_fed = bus.island.isin(bus.island[bus.bus_i.isin(generator_buses)])
    reason = "no line in service joins bus {bus_i:.0f} and its load to a generator; give it type 4 to leave it out"
    _refuse(source, bus, ~is_fed & (bus.Pd + bus.Gs != 0), reason)
    return bus[is_fed]


def _references(bus: pd.DataFrame, island: np.ndarray, generator_buses: pd.Series) -> np.ndarray:
    """Returns each island's reference bus. As in MATPOWER, it needs a generator in service.

    It is the first such bus of type 3, or else of type 2, or else of any type.
    """
    has_generator = bus.bus_i.isin(generator_buses)
    order = np.lexsort((bus.type != VOLTAGE_CONTROLLED, bus.type != REFERENCE, ~has_generator, island))
    return order[np.unique(island[order], return_index=True)[1]]


def _describe(case: Case, listed_buses: int, ties: int) -> list[str]:
    """Lists the facts on what was kept of a file's `listed_buses`, and what was changed."""
    facts = [f"{counted(case.buses, 'bus', 'buses')}, {counted(len(case.ends), 'line')}"]
    facts.append(f"load: {case.load.sum():,.6g} MW")
    if len(case.references) > 1:
        facts.append(f"islands: {len(case.references)}")
    facts.append(f"reference: bus {', '.join(case.labels[bus] for bus in case.references[:20])}")
    if listed_buses > case.buses:
        facts.append(f"isolated buses left out: {listed_buses - case.buses}")
    if ties:
        facts.append(f"reactances raised to {LEAST_REACTANCE:g} per unit: {ties}")
    return facts


def _frame(source: str, name: str, table: np.ndarray, lines: list[int] | None) -> pd.DataFrame:
    """Returns the COLUMNS of the table `name`, indexed by the file's lines, after checking their range."""
    columns = COLUMNS[name]
    lines = lines or [0] * len(table)  # PYPOWER's cases have no lines to name
    if table.shape[1] <= (last := max(columns.values())):
        raise error(source, lines[0], f"{name} has {table.shape[1]} columns, and needs at least {last + 1}")
    frame = pd.DataFrame({column: table[:, number] for column, number in columns.items()}, index=lines)
    for column in columns:
        is_valid = frame[column].abs() < MAX_VALUE
        if column == "Pmax":
            is_valid |= frame[column] > 0  # Inf stands for no limit
        reason = f"{name}: {column} is {{{column}:g}}, and must be a number within ±{MAX_VALUE:g}"
        _refuse(source, frame, ~is_valid, reason)
    return frame


def _refuse(source: str, frame: pd.DataFrame, wrong: pd.Series | np.ndarray, reason: str) -> None:
    """Refuses the first `wrong` row, whose columns fill the braces of `reason`."""
    if wrong.any():
        row = int(np.argmax(wrong))
        raise error(source, frame.index[row], reason.format_map(frame.iloc[row]))
