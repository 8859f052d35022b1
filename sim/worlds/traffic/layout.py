"""A city laid out by intersection and leg, as its signals see it."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from agents.intersection.legs import PHASES
from sim.errors import InputError
from sim.worlds.traffic.city import LANE, SPACING, SPEED, City
from sim.worlds.traffic.long_roads import NEAR_STEPS

MAX_LEGS = 16
MAX_CELLS = 50_000_000


def lay_out(city: City, dt: float, load: float | None) -> dict[str, np.ndarray]:
    """Gives the fixed readings of `agents.intersection.legs`, [nodes, legs, ...], in vehicles and steps, and also:

    starting  the trips that begin on each approach
    entering  all the vehicles that enter it
    through   the share of its vehicles that go on past its stop line

    With a `load`, all traffic is scaled until the busiest intersection needs that share of the time as green.
    """
    nodes = len(city.labels)
    # Each road stands here twice: as its head sees it, and as its tail does. Each distinct pair of ends is a leg.
    ends = np.stack([[city.head, city.tail], [city.tail, city.head]], 1).reshape(2, -1)
    pairs, pair = np.unique(ends, axis=1, return_inverse=True)
    leg = np.arange(pairs.shape[1]) - np.searchsorted(pairs[0], pairs[0])
    approach, exit_ = leg[pair].reshape(2, -1)
    legs = int(leg[pairs[0] >= 0].max()) + 1
    travel = np.maximum(city.seconds / dt, 1)
    if legs > MAX_LEGS:
        label = city.labels[int(np.bincount(pairs[0, pairs[0] >= 0]).argmax())]
        raise InputError(f"node {label} has roads to or from {legs} others, and the limit is {MAX_LEGS}")
    _require_memory(nodes, legs, travel)

    def by_approach(values: np.ndarray, empty: float = 0.0) -> np.ndarray:
        table = np.full((nodes, legs), empty)
        inside = city.head >= 0
        table[city.head[inside], approach[inside]] = values[inside]
        return table

    neighbour = np.full((nodes, legs), -1)
    facing = np.zeros((nodes, legs), int)
    inside = (ends >= 0).all(0)
    here = ends[0, inside], leg[pair][inside]
    neighbour[here] = ends[1, inside]
    facing[here] = np.concatenate([exit_, approach])[inside]

    turning = city.turning
    moves = np.zeros((nodes, legs, legs))
    hourly = dt / 3600
    np.add.at(moves, (city.head[turning.row], approach[turning.row], exit_[turning.col]), turning.data * hourly)
    flow = moves.sum(2)
    saturation = by_approach(city.capacity * hourly)
    entering = by_approach((city.starting + turning.sum(0)) * hourly)
    alone = np.zeros_like(flow) if city.alone is None else by_approach(city.alone)
    serves = np.array(list(map(_phases, moves, alone)))
    ratios = _share(flow, saturation)[:, None] * (serves[:, None] == np.arange(PHASES)[:, None])
    busiest = ratios.max(2).sum(1).max()
    scale = load / busiest if load is not None and busiest else 1.0
    return {
        "neighbour": neighbour,
        "facing": facing,
        "serves": serves,
        "saturation": saturation,
        "flow": scale * flow,
        "storage": by_approach(city.capacity / LANE * travel * dt * SPEED / SPACING),
        "travel": by_approach(travel, 1.0),
        "turns": _share(moves, flow[:, :, None]),
        "distance": _distances(neighbour, by_approach(travel)),
        "starting": scale * by_approach(city.starting * hourly),
        "through": _share(flow, entering).clip(max=1),
        "entering": scale * entering,
    }


def _require_memory(nodes: int, legs: int, travel: np.ndarray) -> None:
    """Refuses a city whose state would hold more than MAX_CELLS numbers. `travel` [roads] is in steps."""
    near_cells = nodes * legs * (legs + min(travel.max(), NEAR_STEPS))
    far_cells = np.count_nonzero(travel > NEAR_STEPS) * travel.max()
    if near_cells + far_cells > MAX_CELLS:
        size = f"{nodes:,} nodes of up to {legs} legs, with roads of up to {travel.max():,.0f} steps"
        fix = "raise dt, or check time_unit"
        raise InputError(f"{size}, need more than the limit of {MAX_CELLS:,} numbers a step; {fix}")


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def _phases(moves: np.ndarray, alone: np.ndarray) -> list[int]:
    """Gives the phase of each approach from the flows [approach, exit], or −1 if nothing crosses from it.

    The two legs between which most traffic passes are one street, and share a phase; then the next two, and so on.
    """
    between = (moves + moves.T).tolist()
    used = np.flatnonzero(moves.any(1)).tolist()
    street = {a: a for a in used if alone[a]}
    for a, b in sorted(combinations(used, 2), key=lambda pair: -between[pair[0]][pair[1]]):
        if between[a][b] > 0 and a not in street and b not in street:
            street[a] = street[b] = a
    streets = sorted({street.get(a, a) for a in used})
    return [streets.index(street.get(a, a)) % PHASES if a in used else -1 for a in range(len(moves))]


def _distances(neighbour: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """Gives the steps from the first intersection to each, [nodes, 1], or 0 where there is no way."""
    node, leg = np.nonzero((neighbour >= 0) & (travel > 0))
    roads = sparse.csr_array((travel[node, leg], (neighbour[node, leg], node)), shape=(len(neighbour),) * 2)
    return np.nan_to_num(csgraph.dijkstra(roads, indices=0), posinf=0)[:, None]
