"""A city's metrics, and an intersection's readings and action, in words."""

from sim.worlds.descriptions import Metric, Quantity

METRICS = {
    "cost": Metric("delay", "the time that vehicles spent queued or waiting to enter", "vehicle-hours"),
    "delay_per_trip": Metric("delay of a trip", "the time that the average vehicle spent queued or waiting", "s"),
    "entry_delay": Metric("delay at entry", "the part of the delay spent waiting to enter", "vehicle-hours"),
    "trips_ended": Metric("trips ended", "the vehicles that arrived or left the city", "vehicles", better="higher"),
    "spillback": Metric("spillback", "the vehicles held on green by a full road, summed over the steps", "vehicles"),
    "switches": Metric("switches", "the phase changes of the average intersection", "phase changes"),
}

LEGS = "by leg; a leg that it lacks holds 0, or −1 for a number"

QUANTITIES = {
    "queue": Quantity("those at each stop line", "vehicles", LEGS),
    "near": Quantity("those that reach each stop line in this step", "vehicles", LEGS),
    "waiting": Quantity("those that cannot enter each approach", "vehicles", LEGS),
    "sent": Quantity("for each exit in turn, those that reach its end in each of the next 12 steps", "vehicles", LEGS),
    "order": Quantity("the green phase, then the others by their longest queue, then −1"),
    "age": Quantity("the time since the last switch", "steps"),
    "clock": Quantity("the time since the start", "steps"),
    "neighbour": Quantity("the number of the node at the other end", "", LEGS),
    "facing": Quantity("the number that this leg has at that node", "", LEGS),
    "serves": Quantity("the phase in which each approach has green", "", LEGS),
    "saturation": Quantity("the most that cross each stop line", "vehicles a step", LEGS),
    "flow": Quantity("the mean flow on each approach", "vehicles a step", LEGS),
    "storage": Quantity("what each approach holds", "vehicles", LEGS),
    "travel": Quantity("the time that each approach takes", "steps", LEGS),
    "turns": Quantity("for each approach in turn, the share that takes each exit", "", LEGS),
    "distance": Quantity("the time of travel from the city's first intersection", "steps"),
    "action": Quantity("a score for each place in `order`; the highest that is a phase gets green, once it may switch"),
}
