"""The generated city: a grid of two-way streets."""

import numpy as np
from scipy import sparse

from sim.draws import WORLD, Rows
from sim.worlds.traffic.city import LANE, SPEED, City

AVENUES = 0.3  # the share of streets with two lanes each way
QUIETEST = 0.6  # a street's traffic for each lane, as a share of the most
ENDING = 0.1  # the share of a block's vehicles that end their trip on it; as many begin one
HEADINGS = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])  # in rows and columns: east, west, south, north


def grid_city(rows: int, columns: int, block: tuple[float, float], turning: float, seed: int) -> City:
    """Each street draws its lanes, its traffic and the metres to the street before it. Every road has its opposite.

    Where two streets cross, the share `turning` of the quieter one's vehicles turn, half each way, and as many
    turn into it. So a street's mean flow is the same all along. Traffic is in proportion only: `load` sets its size.
    """
    draws = Rows.grid(seed, range(1), np.arange(max(rows, columns) + 1))
    lanes, busy, gap = draws.uniform(WORLD - 8, 6).T.reshape(3, 2, -1)  # [along a row or a column, street]
    lanes, gap = 1 + (lanes < AVENUES), block[0] + (block[1] - block[0]) * gap
    traffic = lanes * (QUIETEST + (1 - QUIETEST) * busy)

    nodes = rows * columns
    node, heading = np.divmod(np.arange(4 * nodes), 4)  # road 4 i + h reaches intersection i with heading h
    place, axis, road = np.stack(np.divmod(node, columns), 1), heading // 2, np.arange(4 * nodes)
    street, along = place[road, axis], place[road, 1 - axis]

    def at(places: np.ndarray, side: np.ndarray) -> np.ndarray:
        inside = ((places >= 0) & (places < [rows, columns])).all(1)
        return np.where(inside, places @ [columns, 1], -1 - side)

    tail, ahead = at(place - HEADINGS[heading], heading ^ 1), at(place + HEADINGS[heading], heading)
    leaving = ahead < 0
    onward = np.where(leaving, 4 * nodes + leaving.cumsum() - 1, 4 * ahead + heading)
    flow = traffic[axis, street]
    turn = turning / 2 * np.minimum(flow, flow[road ^ 2])
    moves = np.concatenate([flow - 2 * turn, turn, turn]) * (1 - ENDING)
    pairs = np.tile(road, 3), np.concatenate([onward, onward[road ^ 2], onward[road ^ 3]])

    def with_exits(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros(leaving.sum())])

    metres = gap.cumsum(1)
    return City(
        [f"r{row}c{column}" for row, column in place[::4].tolist()],
        np.column_stack([metres[1, place[::4, 1]], metres[0, rows - 1] - metres[0, place[::4, 0]]]),
        np.concatenate([tail, node[leaving]]),
        np.concatenate([node, ahead[leaving]]),
        with_exits(gap[1 - axis, along + heading % 2] / SPEED),
        with_exits(lanes[axis, street] * LANE),
        with_exits(flow * np.where(tail < 0, 1, ENDING)),
        sparse.coo_array((moves, pairs), shape=(4 * nodes + leaving.sum(),) * 2),
    )
