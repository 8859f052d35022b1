"""The expert's search: a plan of phases for every intersection, over the next HORIZON steps.

The intersections are planned in turn, SWEEPS times. Each is given the arrivals that the others' plans send it, the room
that they leave it, and a price on each departure: the delay that one more vehicle then causes at the next signal.
"""

import numpy as np
from numpy import ndarray as Array

from gnn.kernels.compiling import kernel

MAP = ("neighbour", "facing", "serves", "saturation", "flow", "storage", "travel", "starting", "through", "turns")
HORIZON = 16
SWEEPS = 3
DISCOUNT = 0.98  # a step
PRICE = 0.6  # the share of the price that is charged: the next signal will adapt its plan
ON_GREEN, ON_RED = 1.0, 3.0  # the steps that the head of a queue is taken to wait, when partial plans are compared


@kernel
def _still_owed(queue: Array, green: int, serves: Array, saturation: Array) -> float:
    """Estimates the delay that these queues will yet suffer, if the phase `green` comes next."""
    delay = 0.0
    for a in range(len(queue)):
        if serves[a] >= 0:
            delay += queue[a] * ((ON_GREEN if serves[a] == green else ON_RED) + queue[a] / (2 * saturation[a]))
    return delay


@kernel
def _best_plan(
    first: int, age: float, queue: Array, outlook: Array, signal: tuple[Array, Array, float, int], departures: Array
) -> float:
    """Gives the least cost of one intersection whose phase `first` has this `age`. Writes that plan's `departures`.

    A dynamic programme, which keeps one partial plan for each phase and step at which it was switched on.
    `outlook` holds the arrivals, and the limits and prices of departures; each is [legs, HORIZON], as `departures` is.
    """
    serves, saturation, lost, locked = signal
    legs = len(queue)
    phases = serves.max() + 1
    size = 1 + phases * HORIZON
    queues = np.empty((size, legs))
    left = np.empty((size, legs, HORIZON))
    cost = np.zeros(size)
    green = np.empty(size, np.int64)
    since = np.empty(size)
    parent = np.zeros(size, np.int64)
    queues[0] = queue
    green[0] = first
    since[0] = -age
    plans = 1
    weight = 1.0
    for t in range(HORIZON):
        before = plans
        for wanted in range(phases if t else 0):
            best = -1
            least = np.inf
            for k in range(before):
                if green[k] != wanted and t - since[k] >= locked:
                    rank = cost[k] + weight * _still_owed(queues[k], wanted, serves, saturation)
                    if rank < least:
                        best, least = k, rank
            if best >= 0:
                for a in range(legs):
                    queues[plans, a] = queues[best, a]
                cost[plans] = cost[best]
                green[plans] = wanted
                since[plans] = t
                parent[plans] = best
                plans += 1
        for k in range(plans):
            moving = min(1.0, max(0.0, t + 1 - since[k] - lost))
            for a in range(legs):
                there = queues[k, a] + outlook[0, a, t]
                gone = min(there, saturation[a] * moving, outlook[1, a, t]) if serves[a] == green[k] else 0.0
                queues[k, a] = there - gone
                left[k, a, t] = gone
                cost[k] += weight * (there - gone + gone * outlook[2, a, t])
        weight *= DISCOUNT
    for k in range(plans):
        cost[k] += weight * _still_owed(queues[k], green[k], serves, saturation)
    best = int(np.argmin(cost[:plans]))
    least = cost[best]
    for t in range(HORIZON - 1, -1, -1):
        for a in range(legs):
            departures[a, t] = left[best, a, t]
        if since[best] == t:
            best = parent[best]
    return least


@kernel
def _forecast(i: int, due: Array, departures: Array, layout: tuple[Array, ...], arrivals: Array) -> None:
    """Writes the arrivals [legs, HORIZON] at intersection i: those on their way, and those yet to set out."""
    neighbour, facing, _, _, _, _, travel, starting, through, turns = layout
    for a in range(len(arrivals)):
        j = neighbour[i, a]
        whole = int(travel[i, a])
        late = travel[i, a] - whole
        for t in range(HORIZON):
            arrivals[a, t] = due[i, a, t]
        for t in range(HORIZON - whole):
            entering = starting[i, a]
            for b in range(len(arrivals) if j >= 0 else 0):
                entering += departures[j, b, t] * turns[j, b, facing[i, a]]
            arrivals[a, t + whole] += through[i, a] * entering * (1 - late)
            if t + whole + 1 < HORIZON:
                arrivals[a, t + whole + 1] += through[i, a] * entering * late


@kernel
def _entry_terms(
    queue: float, arrivals: Array, departures: Array, road: tuple[float, float, float], room: Array, price: Array
) -> None:
    """Writes, for a vehicle that enters one approach at each step, the `room` that it finds and its `price`.

    One more vehicle adds to the delay until the queue next clears. Only the price's distance from its mean counts,
    for a vehicle that is held back must pay it later.
    """
    storage, travel, through = road
    whole = int(travel + 0.5)
    mean = 0.0
    delay = (ON_GREEN + ON_RED) / 2
    for t in range(HORIZON):
        room[t] = storage - queue
        for later in range(t, min(t + whole, HORIZON)):
            room[t] -= arrivals[later]
        queue += arrivals[t] - departures[t]
        price[t] = queue
    for t in range(HORIZON - 1, -1, -1):
        delay = (1 + DISCOUNT * delay) if price[t] > 1e-6 else 0.0
        price[t] = delay
        mean = mean + delay / HORIZON
    for t in range(HORIZON):
        price[t] = PRICE * through * DISCOUNT**whole * (price[t + whole] - mean) if t + whole < HORIZON else 0.0


@kernel
def plan(
    queue: Array,
    due: Array,
    phase: Array,
    age: Array,
    layout: tuple[Array, ...],
    lost: float,
    locked: int,
    costs: Array,
) -> None:
    """Writes `costs` [nodes, phases]: for each phase that may be taken now, that of the best plan to start with it.

    queue is [nodes, legs], due [nodes, legs, HORIZON], phase and age [nodes]. `layout` has the arrays of MAP.
    """
    neighbour, facing, serves, saturation, flow, storage, travel, _, through, turns = layout
    nodes, legs = queue.shape
    departures = np.empty((nodes, legs, HORIZON))
    price = np.zeros((nodes, legs, HORIZON))
    room = np.full((nodes, legs, HORIZON), np.inf)
    for t in range(HORIZON):
        departures[:, :, t] = flow
    outlook = np.empty((3, legs, HORIZON))
    tried = np.empty((legs, HORIZON))
    arrivals = outlook[0]
    limits = outlook[1]
    prices = outlook[2]
    for _ in range(SWEEPS):
        for i in range(nodes):
            _forecast(i, due, departures, layout, arrivals)
            limits[:] = np.inf
            prices[:] = 0.0
            for a, b in np.ndindex(legs, legs):
                j = neighbour[i, b]
                c = facing[i, b]
                share = turns[i, a, b]
                for t in range(HORIZON if j >= 0 and share > 0 else 0):
                    limits[a, t] = min(limits[a, t], max(0.0, room[j, c, t]) / share)
                    prices[a, t] += share * price[j, c, t]
            least = np.inf
            signal = (serves[i], saturation[i], lost, locked)
            for first in range(serves[i].max() + 1):
                if first == phase[i] or age[i] >= locked:
                    held = age[i] if first == phase[i] else 0.0
                    costs[i, first] = _best_plan(first, held, queue[i], outlook, signal, tried)
                    if costs[i, first] < least:
                        least = costs[i, first]
                        for a, t in np.ndindex(legs, HORIZON):
                            departures[i, a, t] = tried[a, t]
            for a in range(legs):
                if serves[i, a] >= 0:
                    road = storage[i, a], travel[i, a], through[i, a]
                    _entry_terms(queue[i, a], arrivals[a], departures[i, a], road, room[i, a], price[i, a])
