"""The physics, the readings and the metrics of a power grid."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from agents.bus.scheduling import GainSensing
from agents.bus.sensing import FrequencySensing, PowerSensing
from gnn.inbox import Fields
from sim.draws import Rows
from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.readers.notes import counted, note
from sim.readers.power.cases import Case, read_case
from sim.worlds.descriptions import Metric, Quantity
from sim.worlds.grid.buses import Buses
from sim.worlds.grid.disturbances import NOISE_KEY, Disturbances
from sim.worlds.grid.flow import dispatch, steady_angles
from sim.worlds.grid.spec import GridSpec
from sim.worlds.grid.swing import Swing
from sim.worlds.incidents import Incident
from sim.worlds.partials import Least, Moments
from sim.worlds.world import Penalty, Trajectory, World

COSTLY_ERROR = 0.02  # Hz; at `effort: 1` this error everywhere costs as much as using the whole reserve
LEAST_COST = 0.01  # keeps the logarithm of a cost finite
EPISODES = "share of episodes"
STATE = ("angle", "frequency", "power", "control", "load", "renewable", "since_event")


class Grid(World):
    """Simulates a power grid. An action is the share of its limit that a bus injects. The state starts at zero:

    angle, frequency          rad and Hz, from the steady state
    power                     MW beyond the schedule that the lines and the bus's own load draw from its machine
    control, load, renewable  MW beyond the schedule, as held during the last step
    since_event               seconds since the episode's last load step or line trip
    """

    kind = "grid"
    needs_cpu = True
    sensors = ("frequency", "power", "control", "limit", "inertia", "damping")
    actions = 1
    coupled = True
    shares_reward = True
    quantities = {
        "frequency": Quantity("the frequency at the bus", "Hz", "above the nominal one"),
        "power": Quantity("what the lines and the bus's own load draw from its machine", "MW", "beyond the schedule"),
        "control": Quantity("what it injected during the last step", "MW", "beyond the schedule"),
        "limit": Quantity("the most that it may inject, or 0 if it is not controllable", "MW"),
        "inertia": Quantity("the power that changes its machine's frequency by 1 Hz in a second", "MW·s/Hz"),
        "damping": Quantity("the power that opposes an error of frequency", "MW/Hz"),
        "action": Quantity("what it injects for one step; from −1 to 1", "shares of its limit", "beyond the schedule"),
    }
    shown = ("frequency", 0, "frequency error (Hz)")
    nouns = ("bus", "buses")
    metrics = {
        "cost": Metric("cost", "the integral of the control effort and of (frequency error / 0.02 Hz)²", "p.u.²·s"),
        "frequency_rms": Metric("frequency error", "the root mean square over the buses and the steps", "Hz"),
        "effort": Metric("control effort", "the mean squared share of the reserve that was used", "p.u.²"),
        "nadir": Metric("frequency nadir", "the lowest frequency error at any bus", "Hz", better="higher"),
        "zenith": Metric("frequency zenith", "the highest frequency error at any bus", "Hz"),
        "rocof": Metric("rate of change of frequency", "the fastest change at the centre of inertia", "Hz/s"),
        "settling_time": Metric(
            "settling time", "the time from the last event until all buses stay within the band", "s"
        ),
        "settled": Metric(
            "settling rate",
            "the episodes that end with all buses within the band",
            EPISODES,
            better="higher",
            is_share=True,
        ),
        "lost_synchrony": Metric(
            "loss of synchrony", "the episodes in which the angle across a line passed 180°", EPISODES, is_share=True
        ),
    }

    def __init__(self, spec: GridSpec, seed: int) -> None:
        self.case = read_case(spec.case)
        self.spec = spec
        self.nodes = self.case.buses
        self.steps = spec.steps
        self.dt = spec.dt
        self.graph = communication_graph(spec.graph, self.case, seed)
        self.angles = steady_angles(self.case, dispatch(self.case, spec.balance))
        self.buses, self.swing = _stable_dynamics(spec, self.case, self.angles)
        self.disturbances = Disturbances(spec, self.case, self.buses, self.find)
        self.sensings = {"power": PowerSensing(), "frequency": FrequencySensing(), "gains": GainSensing(spec.dt)}

    def start(self, rows: Rows) -> Fields:
        return {name: torch.zeros(len(rows), 1) for name in STATE}

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        noise = rows.normal(NOISE_KEY, 2, step)
        like = state["frequency"]
        return {
            "frequency": state["frequency"] + _column(self.spec.noise.frequency * noise[:, 0], like),
            "power": state["power"] + _column(self.spec.noise.power * self.buses.size[rows.node] * noise[:, 1], like),
            "control": state["control"],
            "limit": _column(self.buses.limit[rows.node], like),
            "inertia": _column(self.disturbances.inertia(rows), like),
            "damping": _column(self.buses.damping[rows.node], like),
        }

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        disturbances = self.disturbances
        events = disturbances.events(rows)
        rise = events.loads.get(step, np.zeros(len(rows)))
        load = state["load"] + _column(rise, action)
        renewable = disturbances.persistence * state["renewable"] + _column(disturbances.gust(rows, step), action)
        control = self.limited(action) * _column(self.buses.limit[rows.node], action)
        surplus = renewable - load
        now = torch.stack([state["angle"], math.tau * state["frequency"], surplus + control]).view(3, -1, self.nodes)
        strength = events.stiffness * (step < events.opens)
        angle, speed, export = self.swing(now, strength, events.inertia).view(3, -1, 1)
        struck = rise.reshape(-1, self.nodes).any(1) | (events.opens == step).any(1)
        since_event = state["since_event"] * _column(~struck.repeat(self.nodes), action) + self.dt
        return {
            "angle": angle,
            "frequency": speed / math.tau,
            "power": export - surplus,
            "control": control,
            "load": load,
            "renewable": renewable,
            "since_event": since_event,
        }

    def limited(self, action: Tensor) -> Tensor:
        return action.clamp(-1, 1)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        frequency = trajectory.states["frequency"]
        reserve = _column(_over_mean(self.buses.limit), frequency)
        inertia = _column(_over_mean(self.buses.inertia), frequency)
        angle = trajectory.states["angle"].detach()[..., 0]
        start, end = self.case.ends.T
        across = angle[..., start] - angle[..., end] + torch.from_numpy(self.swing.across)
        return {
            "frequency": Moments.of(frequency),
            "centre": Moments.of(frequency * inertia),
            "effort": Moments.of(self.limited(trajectory.actions) * reserve.sqrt()),
            "lowest": Least(frequency.amin((2, 3))),
            "highest": Least(-frequency.amax((2, 3))),
            "across": Least(-across.abs().amax(2)),
            "since_event": Least(trajectory.states["since_event"][:, :, 0, 0]),
        }

    def series(self, partials: dict[str, Any]) -> Fields:
        error = partials["frequency"].mean_square
        effort = partials["effort"].mean_square
        return {
            "cost": self._cost(error, effort),
            "squared_error": error,
            "effort": effort,
            "frequency": partials["centre"].mean[..., 0],
            "lowest_frequency": partials["lowest"].values.double(),
            "highest_frequency": -partials["highest"].values.double(),
            "line_angle": -partials["across"].values.rad2deg(),
            "since_event": partials["since_event"].values.double(),
        }

    def score(self, series: Fields) -> Fields:
        centre = series["frequency"]
        lowest, highest = series["lowest_frequency"], series["highest_frequency"]
        outside = torch.maximum(highest, -lowest) > self.spec.band
        steps_within = (outside.flip(0).cumsum(0) == 0).sum(0, dtype=torch.float64)
        since_event = (series["since_event"][-1] / self.dt).round()
        return {
            "cost": series["cost"].sum(0),
            "frequency_rms": series["squared_error"].mean(0).sqrt(),
            "effort": series["effort"].mean(0),
            "nadir": lowest.amin(0),
            "zenith": highest.amax(0),
            "rocof": centre.diff(dim=0, prepend=centre[:1]).abs().amax(0) / self.dt,
            "settling_time": self.dt * (since_event - steps_within).clamp(min=0),
            "settled": (~outside[-1]).long(),
            "lost_synchrony": (series["line_angle"].amax(0) > 180).long(),
        }

    def rewards(self, state: Fields, action: Tensor) -> Tensor:
        """Gives minus the cost of each bus's own error and effort."""
        reserve = _column(np.resize(_over_mean(self.buses.limit), len(action)), action)
        return -self._cost(state["frequency"].square(), reserve * self.limited(action).square())[:, 0]

    def penalties(self) -> dict[str, Penalty]:
        return {"log_cost": self._log_cost}

    def incidents(self, rows: Rows) -> list[Incident]:
        return self.disturbances.incidents(rows)

    def _cost(self, squared_error: Tensor, effort: Tensor) -> Tensor:
        return self.dt * (squared_error / COSTLY_ERROR**2 + self.spec.effort * effort)

    def _log_cost(self, trajectory: Trajectory) -> Tensor:
        """Sums the logarithms of the episodes' costs, so that a mild episode teaches as much as a severe one."""
        cost = self.series(self.measure(trajectory))["cost"].sum(0)
        return (cost + LEAST_COST).log().sum()


def _stable_dynamics(spec: GridSpec, case: Case, angles: np.ndarray) -> tuple[Buses, Swing]:
    """Gives the buses and their swing equations, under which the steady `angles` are stable.

    The angle of a damped bus runs away from a negative reactance that outweighs its other lines, as a series capacitor
    does. That comes from the model of loads and not from the grid, so the loads at such lines then add no damping.
    """
    buses = Buses.of(spec, case)
    swing = Swing(case, buses, angles, dt=spec.dt, physics_dt=spec.physics_dt)
    if swing.is_stable:
        return buses, swing
    ends = case.ends[case.susceptance < 0]
    undamped = Buses.of(spec, case, ends.ravel().tolist())
    swing = Swing(case, undamped, angles, dt=spec.dt, physics_dt=spec.physics_dt)
    if not swing.is_stable:
        is_dynamic = (undamped.inertia + undamped.damping)[ends] > 0
        line = " to ".join(case.labels[end] for end in ends[is_dynamic.sum(1).argmax()])
        reason = f"negative reactances, such as that from {line}, make the steady state unstable"
        advice = "a series capacitor must be smaller than its line, with no machine and no damping between the two"
        raise InputError(f"{case.name}: {reason}; {advice}")
    changed = counted(int((undamped.damping != buses.damping).sum()), "bus", "buses")
    note(Path(case.name), [f"load damping left out beside negative reactances: {changed}"])
    return undamped, swing


def _over_mean(values: np.ndarray) -> np.ndarray:
    """Divides the values by their mean. All zeros stay zeros."""
    return values * len(values) / (values.sum() or 1)


def _column(values: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(values[:, None]).to(like.dtype)


def build(spec: GridSpec, seed: int, episodes: int, inputs: int | None) -> Grid:
    return Grid(spec, seed)


def communication_graph(spec: GraphSpec | None, case: Case, seed: int) -> Graph:
    """Says who hears whom: by default the buses that a line joins. A bus that a user's graph omits hears nobody."""
    if spec is None:
        joined = case.laplacian(np.ones(len(case.ends))) < 0
        return Graph(case.labels, sparse.csr_array(joined, dtype=np.float64).sorted_indices())
    graph = read_graph(spec, seed)
    numbers = {label: bus for bus, label in enumerate(case.labels)}
    if unknown := [label for label in graph.labels if label not in numbers]:
        numbers = {str(bus): bus for bus in range(case.buses)}  # a generator or a bare matrix counts from 0
        if set(graph.labels) != numbers.keys():
            advice = f"name its nodes by bus number, or give it all {case.buses} buses, counted from 0"
            raise InputError(f"graph: its node '{unknown[0]}' is no bus of {case.name}; {advice}")
    bus = np.array([numbers[label] for label in graph.labels])
    links = graph.matrix.tocoo()
    matrix = sparse.csr_array((links.data, (bus[links.row], bus[links.col])), shape=(case.buses,) * 2)
    placed = graph.positions if graph.nodes == case.buses else None
    positions = None if placed is None else placed[np.argsort(bus)]
    return Graph(case.labels, matrix.sorted_indices(), positions, graph.unit_km)
