"""Compiled sums of the link functions in `neighbours`.

Row i heard the rows `sender[starts[i]:starts[i + 1]]` of `table`. `age` has an entry a link, or one for all.
"""

import numpy as np

from gnn.kernels.compiling import kernel

RANGES = ((0.2, 0.15), (0.25, 0.4), (0.5, 0.3))  # (reach, horizon) of a threat
STILL = 1e-2  # added to ‖w‖², so that neighbours that keep pace count as at their closest now
HEAD_ON = 1e-4  # added to ‖d‖², so that the direction of a dodge is continuous


@kernel
def _lag(link: int, age: np.ndarray, dt: np.floating) -> np.floating:
    """Gives the seconds since a link's message was sent."""
    return dt * type(dt)(age[link * np.uint64(len(age) > 1)])


@kernel
def _relative(link: int, sender: np.ndarray, age: np.ndarray, table: np.ndarray, own: tuple) -> tuple:
    j = np.uint32(sender[link])
    lag = _lag(link, age, own[4])
    vx, vy = table[j, 2], table[j, 3]
    return own[0] - (table[j, 0] + vx * lag), own[1] - (table[j, 1] + vy * lag), own[2] - vx, own[3] - vy


@kernel
def features(
    starts: np.ndarray, sender: np.ndarray, age: np.ndarray, dt: float, table: np.ndarray, own: np.ndarray
) -> np.ndarray:
    real = own.dtype.type
    sums = np.empty((len(own), 6), own.dtype)
    for i in range(len(own)):
        me = (own[i, 0], own[i, 1], own[i, 2], own[i, 3], real(dt))
        a = b = c = d = e = f = real(0)
        for link in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            x, y, wx, wy = _relative(link, sender, age, table, me)
            inverse = real(1) / (x * x + y * y)
            x, y = x * inverse, y * inverse
            a = a + wx
            b = b + wy
            c = c + x * inverse
            d = d + y * inverse
            e = e + x
            f = f + y
        sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3], sums[i, 4], sums[i, 5] = a, b, c, d, e, f
    return sums


@kernel
def features_backward(
    starts: np.ndarray,
    sender: np.ndarray,
    age: np.ndarray,
    dt: float,
    table: np.ndarray,
    own: np.ndarray,
    by_sums: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Turns the gradient by the summed `features` into those by the table and by the rows' own states."""
    real = own.dtype.type
    by_table = np.zeros(table.shape, own.dtype)
    by_own = np.empty(own.shape, own.dtype)
    for i in range(len(own)):
        me = (own[i, 0], own[i, 1], own[i, 2], own[i, 3], real(dt))
        a, b, c, d, e, f = by_sums[i, 0], by_sums[i, 1], by_sums[i, 2], by_sums[i, 3], by_sums[i, 4], by_sums[i, 5]
        total_x = total_y = real(0)
        for link in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            x, y, _, _ = _relative(link, sender, age, table, me)
            inverse = real(1) / (x * x + y * y)
            radial = real(2) * inverse * inverse * (real(2) * inverse * (c * x + d * y) + e * x + f * y)
            by_x = (c * inverse + e) * inverse - radial * x
            by_y = (d * inverse + f) * inverse - radial * y
            total_x += by_x
            total_y += by_y
            j = np.uint32(sender[link])
            lag = _lag(link, age, me[4])
            by_table[j, 0] -= by_x
            by_table[j, 1] -= by_y
            by_table[j, 2] -= a + lag * by_x
            by_table[j, 3] -= b + lag * by_y
        heard = real(starts[i + 1] - starts[i])
        by_own[i, 0], by_own[i, 1], by_own[i, 2], by_own[i, 3] = total_x, total_y, heard * a, heard * b
    return by_table, by_own


@kernel
def repulsion(
    starts: np.ndarray, sender: np.ndarray, age: np.ndarray, dt: float, table: np.ndarray, own: np.ndarray
) -> np.ndarray:
    real = own.dtype.type
    sums = np.empty((len(own), 2), own.dtype)
    for i in range(len(own)):
        me = (own[i, 0], own[i, 1], own[i, 2], own[i, 3], real(dt))
        a = b = real(0)
        for link in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            x, y, _, _ = _relative(link, sender, age, table, me)
            squared = x * x + y * y
            inverse = real(squared < 1) / squared
            strength = real(2) * (inverse * inverse + inverse)
            a, b = a + x * strength, b + y * strength
        sums[i, 0], sums[i, 1] = a, b
    return sums


@kernel
def threat(
    starts: np.ndarray, sender: np.ndarray, age: np.ndarray, dt: float, table: np.ndarray, own: np.ndarray
) -> np.ndarray:
    real = own.dtype.type
    sums = np.zeros((len(own), 2 * len(RANGES)), own.dtype)
    widest = RANGES[-1][0]
    for i in range(len(own)):
        me = (own[i, 0], own[i, 1], own[i, 2], own[i, 3], real(dt))
        for link in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            x, y, wx, wy = _relative(link, sender, age, table, me)
            time = max(real(0), -(x * wx + y * wy) / (wx * wx + wy * wy + real(STILL)))
            x, y = x + wx * time, y + wy * time
            squared = x * x + y * y + real(HEAD_ON)
            if squared < widest * widest:
                miss = np.sqrt(squared)
                for k, (reach, horizon) in enumerate(RANGES):
                    urgency = max(0, 1 - miss / reach) * max(0, 1 - time / horizon) / miss
                    sums[i, 2 * k] += x * urgency
                    sums[i, 2 * k + 1] += y * urgency
    return sums
