"""What happens to a grid: load steps and line trips, drawn or scheduled, and the renewables."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import networkx as nx
import numpy as np

from sim.draws import VALIDATION, WORLD, Rows
from sim.errors import InputError
from sim.readers.power.cases import Case
from sim.worlds.grid.buses import Buses
from sim.worlds.grid.spec import GridSpec
from sim.worlds.incidents import Incident

STEP_KEY, HIT_KEY, TRIP_KEY, RENEWABLES_KEY, NOISE_KEY, STIFFNESS_KEY, INERTIA_KEY = range(WORLD, WORLD - 7, -1)
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class DrawnEvents:
    """Holds what happens in a batch of episodes. An event of step k comes just after the readings of step k.

    loads      for each step that has any, the rise of each row's load in MW, [rows]
    opens      [episodes, lines], the step in which each line trips
    stiffness  [episodes, 1], the factor on the lines' susceptances, which is 1 except in training
    inertia    [episodes, buses], M, which is that of the buses except in training
    """

    loads: dict[int, np.ndarray]
    opens: np.ndarray
    stiffness: np.ndarray
    inertia: np.ndarray


class Disturbances:
    """Draws what happens in each episode. `find` gives the numbers of the buses that the scenario's events name."""

    def __init__(self, spec: GridSpec, case: Case, buses: Buses, find: Callable[[Iterable[str]], np.ndarray]) -> None:
        self.spec = spec
        self.case = case
        self.buses = buses
        self.persistence = math.exp(-spec.dt / spec.renewables.time)
        self.spare = _spare_lines(case) if spec.line_trips.count else np.zeros(0, int)
        self.loads: list[tuple[int, int, float]] = []
        self.opens = np.full(len(case.ends), NEVER)
        for number, event in enumerate(spec.events):
            step = math.ceil(event.time / spec.dt - 1e-9)
            try:
                self._schedule(step, find(event.trip or [str(event.bus)]), event.load)
            except InputError as error:
                raise InputError(f"events.{number}: {error}") from None

    def _schedule(self, step: int, buses: np.ndarray, load: float | None) -> None:
        """Notes a rise of `load` at one bus, or with no load a trip of the lines between two."""
        if load is not None:
            self.loads.append((step, buses[0], load))
            return
        lines = (np.sort(self.case.ends) == np.sort(buses)).all(1)
        if not lines.any():
            raise InputError(f"no line in service joins {' and '.join(self.case.labels[bus] for bus in buses)}")
        self.opens[lines] = self.opens[lines].clip(max=step)

    def events(self, rows: Rows) -> DrawnEvents:
        """Gives the events of the whole episodes that these rows make up."""
        if DrawnEvents not in rows.memo:
            episodes = rows[:: self.case.buses].per_episode()
            loads = self._load_steps(rows, episodes)
            rows.memo[DrawnEvents] = DrawnEvents(
                loads, self._trips(episodes), self._stiffness(episodes), self._inertia(episodes)
            )
        return rows.memo[DrawnEvents]

    def incidents(self, rows: Rows) -> list[Incident]:
        """Lists the line trips and then the load steps of the one episode that these rows make up."""
        events = self.events(rows)
        (opens,) = events.opens
        trips = [
            Incident("line trip", opens[line], links=[self.case.ends[line]], is_random=opens[line] != self.opens[line])
            for line in np.flatnonzero(opens != NEVER)
        ]
        scheduled = {step for step, _, _ in self.loads}
        loads = [
            Incident("load step", step, step + 1, np.flatnonzero(rise).tolist(), is_random=step not in scheduled)
            for step, rise in sorted(events.loads.items())
            if rise.any()
        ]
        return trips + loads

    def inertia(self, rows: Rows) -> np.ndarray:
        """Gives the inertia M of each row's bus, [rows]."""
        return self.events(rows).inertia.ravel()

    def gust(self, rows: Rows, step: int) -> np.ndarray:
        """Gives the w [rows] of r ← persistence · r + w, which samples each bus's Ornstein–Uhlenbeck process."""
        spread = self.buses.fluctuation[rows.node] * math.sqrt(1 - self.persistence**2)
        return spread * rows.normal(RENEWABLES_KEY, round=step)[:, 0]

    def _load_steps(self, rows: Rows, episodes: Rows) -> dict[int, np.ndarray]:
        spec = self.spec.load_steps
        shape = (len(episodes), self.case.buses)
        loads: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(shape))
        for number in range(spec.count):
            when, size = episodes.uniform(STEP_KEY, 2, number).T
            hit = rows.uniform(HIT_KEY, round=number).reshape(shape) < spec.share
            rise = hit * abs(self.case.load) * (spec.size * (2 * size[:, None] - 1))
            for episode, step in enumerate((when * spec.within / self.spec.dt).astype(int).tolist()):
                loads[step][episode] += rise[episode]
        for step, bus, load in self.loads:
            loads[step][:, bus] += load
        return {step: rise.ravel() for step, rise in loads.items()}

    def _trips(self, episodes: Rows) -> np.ndarray:
        spec = self.spec.line_trips
        opens = np.tile(self.opens, (len(episodes), 1))
        if not len(self.spare):
            return opens
        for number in range(spec.count):
            when, which, chance = episodes.uniform(TRIP_KEY, 3, number).T
            line = np.arange(len(episodes)), self.spare[(which * len(self.spare)).astype(int)]
            step = np.where(chance < spec.p, (when * spec.within / self.spec.dt).astype(int), NEVER)
            opens[line] = np.minimum(opens[line], step)
        return opens

    def _stiffness(self, episodes: Rows) -> np.ndarray:
        spec = self.spec.stiffer_in_training
        chance, exponent = episodes.uniform(STIFFNESS_KEY, 2).T
        is_changed = (chance < spec.p) & (episodes.episode >= VALIDATION)
        return np.where(is_changed, spec.factor**exponent, 1.0)[:, None]

    def _inertia(self, episodes: Rows) -> np.ndarray:
        spec = self.spec.inertia_in_training
        chance, exponent = episodes.uniform(INERTIA_KEY, 2).T
        constant = spec.low * (spec.high / spec.low) ** exponent
        other = 2 * constant[:, None] * self.case.rating / self.spec.frequency
        is_changed = (chance < spec.p) & (episodes.episode >= VALIDATION)
        return np.where(is_changed[:, None], other, self.buses.inertia)


def _spare_lines(case: Case) -> np.ndarray:
    """Gives the lines whose loss, alone, leaves the grid in one piece."""
    bridges = set(map(frozenset, nx.bridges(nx.MultiGraph(case.ends.tolist()))))
    return np.flatnonzero([frozenset(ends) not in bridges for ends in case.ends.tolist()])
