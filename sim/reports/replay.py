"""The data of the report's replay."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from sim.reports.film import STATES, Film, centre, half_width
from sim.runs.reader import RunFolder

MOST_FRAMES, MOST_MESSAGES = 400, 150_000
GRID, SHADES = 10_000, 32


def replay_data(result: RunFolder) -> dict[str, Any] | None:
    """Positions are whole numbers up to GRID, in a view that follows the nodes."""
    film = Film.of(result, MOST_FRAMES, MOST_MESSAGES)
    if film is None:
        return None
    half, frames = half_width(film), []
    for number, frame in enumerate(film.frames):
        places = np.rint(((frame.positions - centre(frame)) / half + 1) * GRID / 2).astype(int)
        frames.append(
            {
                "step": frame.step,
                "round": frame.round,
                "places": places.ravel().tolist() if film.moving or not number else None,
                "values": [float(f"{value:.4g}") for value in frame.values.tolist()],
                "outages": {int(node): int(frame.outage[node]) for node in np.flatnonzero(frame.outage)},
                "messages": np.column_stack([frame.sender, frame.receiver, frame.state, frame.delay]).ravel().tolist(),
            }
        )
    shades = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, SHADES))]
    facts = {"labels": film.labels, "shown": film.shown, "limits": film.limits, "dt": film.dt, "grid": GRID}
    return facts | {"states": list(STATES.items()), "shades": shades, "frames": frames}
