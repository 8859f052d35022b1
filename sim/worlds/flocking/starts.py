"""Where the robots start, unless a file says: on jittered rings."""

import numpy as np

from sim.draws import WORLD, Rows

SPACING, JITTER = 1.05, 0.475


def ring_starts(rows: Rows, speed: float) -> np.ndarray:
    """[rows, 4]. Ring m = 1, 2, ... has radius 1.05 m and ⌊2πm⌋ places, filled from the inside."""
    places = np.floor(2 * np.pi * np.arange(1, int(rows.node.max() ** 0.5) + 3))
    filled = places.cumsum()
    ring = np.searchsorted(filled, rows.node, side="right")
    radius = SPACING * (ring + 1)
    angle = 2 * np.pi * (rows.node - filled[ring] + places[ring]) / places[ring]
    own = 2 * rows.uniform(WORLD, 4) - 1
    shared = 2 * rows.per_episode().uniform(WORLD, 2) - 1
    angle, radius = angle + JITTER * own[:, 0] / radius, radius + JITTER * own[:, 1]
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), speed * (own[:, 2:] + shared)])
