"""What a case file does not say of each bus: the defaults, and the user's own table over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim.errors import InputError
from sim.readers.power.bus_table import read_bus_table
from sim.readers.power.cases import Case
from sim.worlds.grid.spec import GridSpec

# The published inertia constants of the 39-bus New England system, buses 30 to 39, in seconds on 100 MVA.
NEW_ENGLAND = dict(zip(map(str, range(30, 40)), (42, 30.3, 35.8, 28.6, 26, 34.8, 26.4, 24.3, 34.5, 500), strict=True))
TYPICAL_INERTIA = 5.0


@dataclass(frozen=True)
class Buses:
    """Holds the constants of the buses, each [buses]. `limit` is zero where a bus is not controllable."""

    inertia: np.ndarray  # M, in MW per Hz/s
    damping: np.ndarray  # D, in MW per Hz
    limit: np.ndarray  # MW
    fluctuation: np.ndarray  # the standard deviation of the renewables, MW
    size: np.ndarray  # the generators' rating, or else the load, MW

    @classmethod
    def of(cls, spec: GridSpec, case: Case, undamped: Sequence[int] = ()) -> "Buses":
        """Takes each constant from the scenario's per-bus table, or else from the case and the scenario's defaults.

        The loads of the `undamped` buses add no damping.
        """
        given = {} if spec.buses is None else read_bus_table(spec.buses, case.labels)
        load = abs(case.load)
        size = np.where(case.rating > 0, case.rating, load)

        def column(name: str, default: np.ndarray) -> np.ndarray:
            return np.where(np.isnan(given[name]), default, given[name]) if name in given else default

        constant = column("inertia", _stored_energy(spec, case) / case.base)
        damped_load = np.where(np.isin(np.arange(case.buses), undamped), 0, load)
        damping = column("damping", (spec.damping * case.rating + spec.load_damping * damped_load) / spec.frequency)
        limited = column("limit", case.rating) > 0
        controllable = column("controllable", limited) > 0
        limit = column("limit", spec.reserve * size)
        if not constant.any():
            raise InputError(f"{spec.buses}: no bus is left with any inertia")
        lacks_limit = controllable & (size == 0) & ~limited
        if lacks_limit.any():
            label = case.labels[lacks_limit.argmax()]
            raise InputError(f"{spec.buses}: bus {label} has no generator or load, so it needs a limit")
        limit = limit * controllable
        fluctuation = column("fluctuation", spec.renewables.size * load)
        return cls(
            inertia=2 * constant * case.base / spec.frequency,
            damping=damping,
            limit=limit,
            fluctuation=fluctuation,
            size=np.maximum(size, limit),
        )


def _stored_energy(spec: GridSpec, case: Case) -> np.ndarray:
    """Gives H times the rating, [buses], in MW s."""
    machines = {label for label, rating in zip(case.labels, case.rating, strict=True) if rating}
    if spec.inertia is None and case.buses == 39 and machines == NEW_ENGLAND.keys():
        return np.array([100.0 * NEW_ENGLAND.get(label, 0) for label in case.labels])
    return (spec.inertia or TYPICAL_INERTIA) * case.rating
