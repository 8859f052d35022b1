"""A recorded episode as frames, for the replay in the report and for `animate`."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sim.engines.chunk import FATES, Table
from sim.reports import canvas
from sim.runs.reader import RunFolder

STATES = {"delivered": canvas.BLUE, "lost": canvas.VERMILION, "late": canvas.ORANGE, "cut": "#000000"}
CUTTERS = ("cut", "partition")


@dataclass(frozen=True)
class Still:
    """One round. Nodes are numbered as in the film's `labels`, and a message's `state` is an index into STATES."""

    step: int
    round: int
    positions: np.ndarray
    values: np.ndarray
    outage: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    state: np.ndarray
    delay: np.ndarray


@dataclass(frozen=True)
class Film:
    """`shown` says what the frames' values are, and `limits` is their usual range."""

    labels: list[str]
    frames: list[Still]
    moving: bool
    shown: str
    limits: tuple[float, float]
    dt: float

    @classmethod
    def of(cls, result: RunFolder, most_frames: int, most_messages: int, episode: int | None = None) -> "Film | None":
        """Frames are dropped evenly to fit. None if nothing was recorded."""
        _, states, fates = canvas.first_recorded(result, episode)
        if not states:
            return None
        steps, nodes = np.unique(states["step"]), np.unique(states["node"])
        fates = canvas.among(fates, nodes)
        field, column, shown = result.summary["shown"]
        values = states[field][:, column].reshape(len(steps), -1)
        outage = states.get("outage", np.zeros(values.size, np.int8)).reshape(values.shape)
        positions = _positions(result, states, fates, nodes).reshape(-1, len(nodes), 2)
        cut = np.isin(fates["cause"], [k for k, kind in enumerate(result.summary["link_models"]) if kind in CUTTERS])
        state = np.where(cut, list(STATES).index("cut"), np.minimum(fates["fate"], FATES.index("late")))
        rounds, firsts = np.unique(fates["round"], return_index=True)
        spans = [slice(*ends) for ends in pairwise([*firsts, len(state)])]
        moments = [(fates["step"][span.start], round, span) for round, span in zip(rounds, spans, strict=True)]
        moments += [(step, -1, slice(0)) for step in np.setdiff1d(steps, fates["step"])]  # nothing was sent
        count = np.clip(most_messages * len(moments) // (len(state) + values.size), 2, most_frames)
        frames = []
        for step, round, span in sorted(moments, key=lambda moment: moment[:2])[:: -(-len(moments) // count)]:
            at = np.searchsorted(steps, step)
            messages = fates["sender"][span], fates["receiver"][span], state[span], fates["delay"][span]
            frames.append(
                Still(int(step), int(round), positions[at % len(positions)], values[at], outage[at], *messages)
            )
        low, high = np.percentile(values, [1, 99]).tolist()
        labels = [result.labels[node] for node in nodes]
        return cls(labels, frames, "position" in states, shown, (low, max(high, low + 1e-12)), result.summary["dt"])


def _positions(result: RunFolder, states: Table, fates: Table, nodes: np.ndarray) -> np.ndarray:
    if "position" in states:
        return states["position"]
    return canvas.positions_of(result, nodes, *np.unique(np.stack([fates["sender"], fates["receiver"]]), axis=1))


def half_width(film: Film) -> float:
    """Of a square that holds every frame, when it is centred on that frame's nodes."""
    return 0.55 * max(float(np.ptp(frame.positions, axis=0).max()) for frame in film.frames) or 1.0


def centre(frame: Still) -> np.ndarray:
    return (frame.positions.min(0) + frame.positions.max(0)) / 2
