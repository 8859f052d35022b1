"""The expert's search: a plan of phases for every intersection, over the next HORIZON steps.

The intersections are planned in turn, SWEEPS times. Each is given the arrivals that the others' plans send it, the room
that they leave it, and a price on each departure: the delay that one more vehicle then causes at the next signal.
"""

import numpy as np

from agents.kernel import kernel

HORIZON, SWEEPS = 16, 3
DISCOUNT = 0.93  # a step
LEFT_OVER = 2.0  # the steps of delay charged to a vehicle that is still queued when two plans are compared
PRICE = 0.4  # the share of the price that is charged: the next signal will adapt its plan


@kernel
def _best_plan(first, phase, age, queue, arrivals, limits, prices, serves, saturation, lost, locked, departures):  # type: ignore[no-untyped-def]
    """The least cost of one intersection that starts with the phase `first`. Writes that plan's `departures`.

    A dynamic programme, which keeps one partial plan for each phase and step at which it was switched on.
    arrivals, limits, prices and departures are [legs, HORIZON].
    """
    legs, phases = len(queue), serves.max() + 1
    size = 1 + phases * HORIZON
    queues, left, cost = np.empty((size, legs)), np.empty((size, legs, HORIZON)), np.zeros(size)
    green, since, parent, plans = np.empty(size, np.int64), np.empty(size), np.zeros(size, np.int64), 1
    queues[0], green[0], since[0] = queue, first, -age if first == phase else 0.0
    rank, weight = np.zeros(size), 1.0
    for t in range(HORIZON):
        before = plans
        for wanted in range(phases if t else 0):
            best = -1
            for k in range(before):
                if green[k] != wanted and t - since[k] >= locked and (best < 0 or rank[k] < rank[best]):
                    best = k
            if best >= 0:
                for a in range(legs):
                    queues[plans, a] = queues[best, a]
                cost[plans], green[plans], since[plans], parent[plans] = cost[best], wanted, t, best
                plans += 1
        for k in range(plans):
            moving, queued, paid = min(1.0, max(0.0, t + 1 - since[k] - lost)), 0.0, 0.0
            for a in range(legs):
                there = queues[k, a] + arrivals[a, t]
                gone = min(there, saturation[a] * moving, limits[a, t]) if serves[a] == green[k] else 0.0
                queues[k, a], left[k, a, t] = there - gone, gone
                queued, paid = queued + there - gone, paid + gone * prices[a, t]
            cost[k] += weight * (queued + paid)
            rank[k] = cost[k] + weight * LEFT_OVER * queued
        weight *= DISCOUNT
    k = best = np.argmin(rank[:plans])
    for t in range(HORIZON - 1, -1, -1):
        for a in range(legs):
            departures[a, t] = left[k, a, t]
        if since[k] == t:
            k = parent[k]
    return rank[best]


@kernel
def _forecast(i, due, departures, neighbour, facing, turns, travel, starting, through, arrivals):  # type: ignore[no-untyped-def]
    """Writes the arrivals [legs, HORIZON] at intersection i: those on their way, and those yet to set out."""
    for a in range(len(arrivals)):
        j, whole = neighbour[i, a], int(travel[i, a])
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
def _outlook(queue, arrivals, departures, storage, travel, through, room, price):  # type: ignore[no-untyped-def]
    """Writes, for a vehicle that enters one approach at each step, the `room` that it finds and its `price`.

    One more vehicle adds to the delay until the queue next clears. Only the price's distance from its mean counts,
    for a vehicle that is held back must pay it later.
    """
    whole, mean = int(travel + 0.5), 0.0
    for t in range(HORIZON):
        room[t] = storage - queue
        for later in range(t, min(t + whole, HORIZON)):
            room[t] -= arrivals[later]
        queue += arrivals[t] - departures[t]
        price[t] = queue
    delay = LEFT_OVER
    for t in range(HORIZON - 1, -1, -1):
        delay = (1 + DISCOUNT * delay) if price[t] > 1e-6 else 0.0
        price[t], mean = delay, mean + delay / HORIZON
    for t in range(HORIZON):
        price[t] = PRICE * through * DISCOUNT**whole * (price[t + whole] - mean) if t + whole < HORIZON else 0.0


@kernel
def plan(queue, due, phase, age, layout, lost, locked, costs):  # type: ignore[no-untyped-def]
    """Writes `costs` [nodes, phases], that of the best plan which starts with each phase that may be taken now.

    queue is [nodes, legs], due [nodes, legs, HORIZON], phase and age [nodes].
    """
    neighbour, facing, serves, saturation, flow, storage, travel, starting, through, turns = layout
    nodes, legs = queue.shape
    departures, price = np.empty((nodes, legs, HORIZON)), np.zeros((nodes, legs, HORIZON))
    room = np.full((nodes, legs, HORIZON), np.inf)
    for t in range(HORIZON):
        departures[:, :, t] = flow
    arrivals, limits, prices, tried = np.empty((4, legs, HORIZON))
    for _ in range(SWEEPS):
        for i in range(nodes):
            _forecast(i, due, departures, neighbour, facing, turns, travel, starting, through, arrivals)
            limits[:], prices[:] = np.inf, 0.0
            for a in range(legs):
                for b in range(legs):
                    j, c, share = neighbour[i, b], facing[i, b], turns[i, a, b]
                    for t in range(HORIZON if j >= 0 and share > 0 else 0):
                        limits[a, t] = min(limits[a, t], max(0.0, room[j, c, t]) / share)
                        prices[a, t] += share * price[j, c, t]
            least = np.inf
            for first in range(serves[i].max() + 1):
                if first == phase[i] or age[i] >= locked:
                    given = (arrivals, limits, prices, serves[i], saturation[i], lost, locked, tried)
                    costs[i, first] = _best_plan(first, phase[i], age[i], queue[i], *given)
                    if costs[i, first] < least:
                        least, departures[i] = costs[i, first], tried
            for a in range(legs):
                if serves[i, a] >= 0:
                    road = (storage[i, a], travel[i, a], through[i, a], room[i, a], price[i, a])
                    _outlook(queue[i, a], arrivals[a], departures[i, a], *road)
