"""The generated city: a grid of streets."""

import numpy as np
from scipy import sparse

from sim.draws import WORLD, Rows
from sim.worlds.traffic.city import LANE, SPEED, City
from sim.worlds.traffic.spec import StreetsSpec

LANES = (0.6, 0.8)  # the shares of the streets with at most one lane each way, and at most two; the rest have three
QUIETEST = 0.3  # a street's traffic in one direction, for each lane, as a share of the most
ENDING = 0.1  # the share of a block's vehicles that end their trip on it; as many begin one
HEADINGS = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])  # in rows and columns: east, west, south, north


def grid_city(spec: StreetsSpec, seed: int) -> City:
    """Generates a city. Each street draws its lanes, its traffic each way, and the metres to the street before it.

    Where two streets cross, the share `turning` of the quieter one's vehicles turn, half each way, and as many
    turn into it. So a street's mean flow is the same all along. Traffic is in proportion only: `load` sets its size.
    A one-way street has no traffic the other way. At a `three_phase` intersection, the quieter street's directions
    take turns.
    """
    rows = spec.rows
    columns = spec.columns
    nodes = spec.rows * spec.columns
    draws = Rows.grid(seed, range(1), np.arange(nodes + 1)).uniform(WORLD - 8, 11).T
    lanes, gap, one_way, forth, back = draws[:10].reshape(5, 2, -1)  # [along a row or a column, street]
    lanes = 1 + np.digitize(lanes, LANES)
    gap = spec.block[0] + (spec.block[1] - spec.block[0]) * gap
    busy = np.stack([forth, back])
    traffic = lanes * (QUIETEST + (1 - QUIETEST) * busy) * ((one_way >= spec.one_way) | (busy == busy.max(0)))

    # Road 4 i + h reaches intersection i with heading h.
    # So road ^ 1 reaches the same intersection from the opposite side, and road ^ 2 and road ^ 3 cross it there.
    road = np.arange(4 * nodes)
    node, heading = np.divmod(road, 4)
    place = np.column_stack([node // columns, node % columns])
    axis = heading // 2
    street, along = place[road, axis], place[road, 1 - axis]

    def at(places: np.ndarray, side: np.ndarray) -> np.ndarray:
        """Gives the intersection at each place, or for one outside the city a negative number that tells its `side`."""
        inside = ((places >= 0) & (places < [rows, columns])).all(1)
        return np.where(inside, places @ [columns, 1], -1 - side)

    tail = at(place - HEADINGS[heading], heading ^ 1)
    ahead = at(place + HEADINGS[heading], heading)
    leaving = ahead < 0
    onward = np.where(leaving, 4 * nodes + leaving.cumsum() - 1, 4 * ahead + heading)
    flow = traffic[heading % 2, axis, street]
    turns = [spec.turning / 2 * np.minimum(flow, flow[road ^ side]) for side in (2, 3)]
    moves = np.concatenate([flow - sum(turns), *turns]) * (1 - ENDING)
    both_ways = (flow + flow[road ^ 1]) / lanes[axis, street]
    alone = (draws[10, node] < spec.three_phase) & (both_ways < both_ways[road ^ 2])
    pairs = np.tile(road, 3), np.concatenate([onward, onward[road ^ 2], onward[road ^ 3]])

    def with_exits(values: np.ndarray) -> np.ndarray:
        """Adds zeros for the roads that leave the city, which follow all the others."""
        return np.concatenate([values, np.zeros(leaving.sum())])

    metres = gap.cumsum(1)
    row, column = place[::4].T
    return City(
        labels=[f"r{r}c{c}" for r, c in place[::4].tolist()],
        positions=np.column_stack([metres[1, column], metres[0, rows - 1] - metres[0, row]]),
        tail=np.concatenate([tail, node[leaving]]),
        head=np.concatenate([node, ahead[leaving]]),
        seconds=with_exits(gap[1 - axis, along + heading % 2] / SPEED),
        capacity=with_exits(lanes[axis, street] * LANE),
        starting=with_exits(flow * np.where(tail < 0, 1, ENDING)),
        turning=sparse.coo_array((moves, pairs), shape=(4 * nodes + leaving.sum(),) * 2),
        alone=with_exits(alone),
    )
