"""An intersection's readings and its action, as the sheet of an exported node describes them."""

from sim.worlds.quantities import Quantity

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
