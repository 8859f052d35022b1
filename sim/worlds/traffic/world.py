"""The physics and the metrics of a city, and how an action becomes a green phase."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.intersection.legs import FORECAST, PHASES, Timing
from agents.intersection.sensing import LegSensing
from gnn.inbox import Fields
from sim.draws import Rows
from sim.worlds.partials import Moments
from sim.worlds.traffic import chance
from sim.worlds.traffic.city import City
from sim.worlds.traffic.descriptions import METRICS, QUANTITIES
from sim.worlds.traffic.layout import lay_out
from sim.worlds.traffic.long_roads import NEAR_STEPS, FarStretches, far_steps
from sim.worlds.traffic.spec import TrafficSpec
from sim.worlds.traffic.streets import grid_city
from sim.worlds.traffic.tntp import tntp_city
from sim.worlds.world import Trajectory, World

LAYOUT = ("neighbour", "facing", "serves", "saturation", "flow", "storage", "travel", "turns", "distance")
FALLBACK_SECONDS = 20.0


class Traffic(World):
    """Vehicles are a fluid. They travel a road at free speed, and queue at its end, first in, first out.

    transit               [legs · slots], those on each approach that reach its stop line in each of the next steps
    queue, waiting        [legs], those at the stop line, and those that have yet to enter
    green                 [legs], the part of the last step in which each approach could move
    order, age, neighbour as the readings; the last is here for the plots
    standing              [1], the sum of `queue` and `waiting`
    began, ended, held    [1], in the last step: trips begun and ended, and vehicles held on green by a full road

    A city with long roads also has `far` [legs], those not yet in `transit`, and the shared `far_stretches`.
    """

    kind = "traffic"
    needs_cpu = True
    shares_reward = True
    coupled = True
    differentiable = False  # a choice of phase has no gradient
    actions = PHASES
    sensors = ("queue", "near", "waiting", "sent", "order", "age", "clock", *LAYOUT)
    quantities = QUANTITIES
    shown = ("standing", 0, "vehicles queued or waiting")
    nouns = ("intersection", "intersections")
    metrics = METRICS

    def __init__(self, spec: TrafficSpec, city: City) -> None:
        self.steps = spec.steps
        self.dt = spec.dt
        self.variation = spec.variation
        self.random = spec.random
        self.length_unit = "" if spec.tntp else "m"
        locked = max(1, math.ceil((spec.lost_time + spec.min_green) / spec.dt - 1e-9))
        self.timing = Timing(spec.dt, spec.lost_time / spec.dt, locked)
        self.layout = lay_out(city, spec.dt, spec.load)
        self.graph = city.graph()
        self.nodes, self.legs = self.layout["flow"].shape
        travel = self.layout["travel"]
        self.slots = max(FORECAST, min(NEAR_STEPS, math.ceil(travel.max())))
        self.far = FarStretches(travel) if travel.max() > NEAR_STEPS else None
        self.shared = ("far_stretches",) if self.far else ()
        self.sensings = {"approaches": LegSensing()}

    def start(self, rows: Rows) -> Fields:
        """The roads carry their mean flow, nobody queues, and the first phase is green."""
        fixed = self._fixed(rows, torch.float64)
        flow = torch.minimum(fixed["entering"], fixed["saturation"])
        none = flow.new_zeros(len(rows), 1)
        empty = torch.zeros_like(flow)
        under_way = (fixed["near_travel"][:, :, None] - torch.arange(self.slots)).clamp(0, 1)
        far = self._far_fields(self.far.start(flow), flow) if self.far else {}
        return far | {
            "transit": (flow[:, :, None] * under_way).flatten(1),
            "neighbour": fixed["neighbour"].double(),
            "order": ordered(none, empty, fixed["member"]),
            "age": none + self.timing.locked,
            **dict.fromkeys(("queue", "waiting", "green"), empty),
            **dict.fromkeys(("standing", "began", "ended", "held"), none),
        }

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        fixed = self._fixed(rows, state["queue"].dtype)
        due = state["transit"].view(len(rows), self.legs, -1)[..., :FORECAST] * fixed["through"][:, :, None]
        sent = due.flatten(0, 1).index_select(0, fixed["across"]).view_as(due) * fixed["inside"][:, :, None]
        seen = {"near": due[..., 0].contiguous(), "sent": sent.flatten(1), "clock": torch.full_like(state["age"], step)}
        known = state | fixed | seen
        return {name: known[name] for name in self.sensors}

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        fixed = self._fixed(rows, action.dtype)
        phase, age = switched(state["order"], state["age"], action, self.timing)
        began, turns = self._drawn(rows, step, action.dtype)
        transit = state["transit"].view(len(rows), self.legs, -1)
        arriving = transit[..., 0] * fixed["through"]
        queue = state["queue"] + arriving
        waiting = state["waiting"] + began  # the trips that have yet to enter their first road

        def across(by_leg: Tensor) -> Tensor:
            """Moves values from each approach to the neighbour's exit that is the same road, and the other way."""
            return by_leg.flatten().index_select(0, fixed["across"]).view_as(by_leg) * fixed["inside"]

        # Those that want a road share its room in proportion, and an approach stops with its most blocked exit.
        green = (fixed["serves"] == phase) * (age + 1 - self.timing.lost).clamp(0, 1)
        ready = torch.minimum(queue, green * fixed["saturation"])
        eager = torch.minimum(waiting, fixed["saturation"])
        room = (fixed["storage"] - state["queue"] - transit.sum(2) - state.get("far", 0)).clamp(min=0)
        wanted = across((ready[:, :, None] * turns).sum(1)) + eager
        refused = (wanted - room).clamp(min=0) / wanted.clamp(min=1e-30)
        crossing = ready * (1 - (across(refused)[:, None] * (turns > 0)).amax(2))
        admitted = eager * (1 - refused)
        exits = (crossing[:, :, None] * turns).sum(1)

        # Every vehicle on a road moves a step nearer to its stop line, and those that enter join at the back.
        entering = across(exits) + admitted
        far = {}
        if self.far:
            stretches, entering = self.far.advance(state["far_stretches"], entering)
            far = self._far_fields(stretches, entering)
        moved = torch.nn.functional.pad(transit[..., 1:], (0, 1))
        moved.scatter_add_(2, fixed["slot"], entering[:, :, None] * fixed["part"])
        ended = transit[..., 0] - arriving + exits * (1 - fixed["inside"])
        queue = queue - crossing
        waiting = waiting - admitted
        counts = {"standing": queue + waiting, "began": began, "ended": ended, "held": ready - crossing}
        return far | {
            "transit": moved.flatten(1),
            "order": ordered(phase, queue + moved[..., 0] * fixed["through"], fixed["member"]),
            "age": age + 1,
            "green": green,
            "neighbour": state["neighbour"],
            "queue": queue,
            "waiting": waiting,
            **{name: values.sum(1, keepdim=True) for name, values in counts.items()},
        }

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        states = trajectory.states
        counts = {name: states[name].sum(3, keepdim=True) for name in ("queue", "waiting", "transit", "began", "ended")}
        if self.far:
            counts["transit"] = counts["transit"] + states["far"].sum(3, keepdim=True)
        counts |= {"held": states["held"], "switches": states["age"] == 1}
        return {name: Moments.of(values) for name, values in counts.items()}

    def series(self, partials: dict[str, Any]) -> Fields:
        total = {name: moments.mean[..., 0] * moments.count for name, moments in partials.items()}
        return {"cost": (total["queue"] + total["waiting"]) * self.dt / 3600} | total

    def score(self, series: Fields) -> Fields:
        total = {name: values.sum(0) for name, values in series.items()}
        vehicles = series["transit"][0] + total["began"]
        return {
            "cost": total["cost"],
            "delay_per_trip": 3600 * total["cost"] / vehicles.clamp(min=1e-9),
            "entry_delay": total["waiting"] * self.dt / 3600,
            "trips_ended": total["ended"],
            "spillback": total["held"],
            "switches": total["switches"] / self.nodes,
        }

    def rewards(self, state: Fields, action: Tensor) -> Tensor:
        """Gives minus the hours that vehicles stand at each intersection, times the nodes, so the mean is the cost."""
        return -self.nodes * (state["queue"] + state["waiting"]).sum(1) * self.dt / 3600

    def _far_fields(self, stretches: Tensor, by_approach: Tensor) -> Fields:
        """Gives the fields of the state that describe the far stretches, with `far` shaped as `by_approach`."""
        assert self.far is not None
        return {"far_stretches": stretches, "far": self.far.vehicles(stretches, by_approach)}

    def _drawn(self, rows: Rows, step: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Draws the trips that begin in this step [rows, legs], and its turning shares [rows, approach, exit]."""
        exact = self._fixed(rows, torch.float64)
        began = exact["starting"].numpy() * chance.demand(rows, self.legs, step * self.dt, self.variation)
        turns = exact["turns"].numpy().reshape(-1, self.legs, self.legs)
        if self.random:
            began = chance.poisson(rows, step, began)
            turns = chance.scattered(rows, step, turns, exact["saturation"].numpy())
        return torch.from_numpy(began).to(dtype), torch.from_numpy(turns).to(dtype)

    def _fixed(self, rows: Rows, dtype: torch.dtype) -> Fields:
        """Gives the layout with a row for each of `rows`, which are whole cities. It adds:

        inside       [rows, legs], 1 where a leg leads to another intersection
        across       [rows · legs], the place of the same leg at that intersection, among all legs of all rows
        member       [rows, PHASES, legs], whether each phase serves each approach
        near_travel  [rows, legs], the steps of travel that `transit` holds
        slot, part   [rows, legs, 2], the two slots of `transit` that entering vehicles join, and the share of each
        """
        if ("layout", dtype) not in rows.memo:
            fixed = {name: values[rows.node].reshape(len(rows), -1) for name, values in self.layout.items()}
            inside = fixed["neighbour"] >= 0
            near_travel = fixed["travel"] - far_steps(fixed["travel"])
            late, whole = np.modf(near_travel)
            other_row = (np.arange(len(rows)) - rows.node)[:, None] + fixed["neighbour"]
            fixed |= {
                "inside": inside.astype(float),
                "across": np.where(inside, other_row * self.legs + fixed["facing"], 0).ravel(),
                "member": fixed["serves"][:, None] == np.arange(PHASES)[:, None],
                "slot": np.stack([whole - 1, np.ceil(near_travel) - 1], 2).astype(int),
                "near_travel": near_travel,
                "part": np.stack([1 - late, late], 2),
            }
            tensors = {name: torch.from_numpy(values) for name, values in fixed.items()}
            rows.memo["layout", dtype] = {k: t.to(dtype) if t.is_floating_point() else t for k, t in tensors.items()}
        return rows.memo["layout", dtype]


def build(spec: TrafficSpec, seed: int, episodes: int, inputs: int | None) -> Traffic:
    if spec.tntp:
        return Traffic(spec, tntp_city(spec.tntp))
    assert spec.grid is not None
    return Traffic(spec, grid_city(spec.grid, seed if spec.grid.seed is None else spec.grid.seed))


def switched(order: Tensor, age: Tensor, action: Tensor, timing: Timing) -> tuple[Tensor, Tensor]:
    """Gives the phase that is green in this step, and its age, each [rows, 1].

    A signal that gets no action, all zeros, gives each phase FALLBACK_SECONDS of green in turn.
    """
    phase = order[:, :1]
    phases = (order >= 0).sum(1, keepdim=True).clamp(min=1)
    asked = order.gather(1, action.masked_fill(order < 0, -torch.inf).argmax(1, keepdim=True))
    timer = torch.where(age >= timing.lost + FALLBACK_SECONDS / timing.dt, (phase + 1) % phases, phase)
    asked = torch.where(action.any(1, keepdim=True), asked, timer)
    switch = (asked != phase) & (age >= timing.locked)
    return torch.where(switch, asked, phase), age.masked_fill(switch, 0)


def ordered(phase: Tensor, queue: Tensor, member: Tensor) -> Tensor:
    """Orders each row's phases: `phase` first, the others by their longest queue, and then −1.

    `member` [rows, PHASES, legs] says which approaches each phase serves.
    """
    longest = queue[:, None].masked_fill(~member, -1).amax(2).scatter(1, phase.long(), torch.inf)
    longest, order = longest.sort(dim=1, descending=True, stable=True)
    return order.masked_fill(longest < 0, -1).to(queue.dtype)
