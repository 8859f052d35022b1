"""Packs a recorded episode for the replay, within a size that keeps the page small and quick."""

import base64
import gzip
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from sim.columns import taken
from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import EpisodeFrame, Readout, RecordedEpisode
from sim.reports.messages import STATES
from sim.reports.overlays import Overlay
from sim.reports.replay.notes import notes
from sim.reports.timeline import incident_colours, spans_by_label
from sim.reports.worlds import recorded_episode
from sim.runs.reader import RunFolder
from sim.worlds.shapes import projected

MOST_FRAMES = 400
FEW_FRAMES = 3  # rather than keep fewer frames than this, the replay leaves out some of their messages
MOST_ENTRIES = 500_000  # messages and values in all frames together
MOST_MESSAGES = 150_000  # in one frame
FEW_MESSAGES = 100
MOST_BYTES = 1_500_000  # packed; base64 adds a third
MOST_READOUTS = 17
MOST_SPANS = 200  # in a row of the timeline
GRID = 10_000  # places are whole numbers, and the camera's square is twice so many wide
SHADES = 64
COLUMNS = ("sender", "receiver", "state", "delay", "cause")


@dataclass(frozen=True)
class Replay:
    """Holds what replay.jinja needs: the `packed` data, the number of its `frames`, and `notes` on what it lacks."""

    packed: str
    frames: int
    nouns: Sequence[str]
    notes: list[str]


class ArrayPool:
    """Keeps each distinct array once, as a flat list, since much of a frame is the same as in the one before."""

    def __init__(self) -> None:
        self.lists: list[list] = []
        self._numbers: dict[tuple, int] = {}

    def add(self, array: np.ndarray, digits: int | None = None) -> int:
        """Gives the number of the array's list. Real numbers keep so many `digits`, and any not finite is None."""
        key = array.dtype, digits, array.tobytes()
        if key not in self._numbers:
            self._numbers[key] = len(self.lists)
            values = array.ravel().tolist()
            if digits is not None:
                values = [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]
            self.lists.append(values)
        return self._numbers[key]


def replay_data(result: RunFolder) -> Replay | None:
    """Gives the replay of the first recorded episode, or None if there is none."""
    episode = recorded_episode(result)
    if episode is None:
        return None
    values = len(episode.nodes) * min(MOST_READOUTS, len(episode.readouts))
    entries = values + len(episode.messages.sent["step"]) / len(episode.rounds)
    count = int(np.clip(MOST_ENTRIES / entries, FEW_FRAMES, MOST_FRAMES))
    messages = min(MOST_MESSAGES, result.summary.get("recorded_messages_a_round", MOST_MESSAGES))
    while True:
        frames = episode.frames(count)
        text = json.dumps(ReplayPacker(episode, frames, messages).data(), separators=(",", ":"))
        packed = gzip.compress(text.encode(), compresslevel=4, mtime=0)
        fullest = max(len(frame.messages["state"]) for frame in frames)
        share = MOST_BYTES / len(packed)
        if share >= 1 or count == 1:
            break
        if count > FEW_FRAMES:
            count = max(FEW_FRAMES, int(0.9 * share * min(count, len(frames))))
        elif min(messages, fullest) > FEW_MESSAGES:
            messages = int(0.5 * share * min(messages, fullest)) + 1
        else:
            count = 1  # the first round and the last
    remarks = notes(episode, len(frames), messages if fullest >= messages else None)
    return Replay(base64.b64encode(packed).decode(), len(frames), episode.nouns, remarks)


class ReplayPacker:
    """Turns frames into the plain data that the scripts read. In it an array stands as its number in `arrays`.

    A frame keeps at most so many `messages`: those to the first nodes. Its `complete` nodes have all of theirs.
    """

    def __init__(self, episode: RecordedEpisode, frames: Sequence[EpisodeFrame], messages: int) -> None:
        self.episode = episode
        self.frames = frames
        self.most_messages = messages
        self.readouts = episode.readouts[:MOST_READOUTS]
        self.camera = Camera.around(frames)
        self.origin = self.camera.centres[frames[0].index]
        self.grid_length = self.camera.half / GRID
        self.pool = ArrayPool()

    def data(self) -> dict[str, Any]:
        episode = self.episode
        summary = episode.result.summary
        colouring = self.readouts[0]
        return {
            "labels": episode.labels,
            "nouns": episode.nouns,
            "steps": summary["steps"],
            "isDelayed": episode.schedule == "delayed",
            "moves": episode.moves,
            "linkModels": summary["link_models"],
            "crowd": canvas.CROWD,
            "grid": GRID,
            "gridLength": self.grid_length if episode.has_positions else None,
            "lengthUnit": episode.length_unit,
            "nodeRadius": episode.node_radius / self.grid_length,
            "goals": None if episode.goals is None else self.pool.add(self._on_grid(episode.goals)),
            "states": [state._asdict() for state in STATES],
            "readouts": [self._readout(readout) for readout in self.readouts],
            "scale": {"label": colouring.label, "limits": colouring.limits, "isSigned": colouring.is_signed},
            "shades": [to_hex(colour) for colour in colormaps[colouring.colours](np.linspace(0, 1, SHADES))],
            "timeline": self._timeline(),
            "frames": [self._frame(frame) for frame in self.frames],
            "arrays": self.pool.lists,
        }

    def _frame(self, frame: EpisodeFrame) -> dict[str, Any]:
        messages = taken(frame.messages, np.argsort(frame.messages["receiver"], kind="stable")[: self.most_messages])
        is_full = len(messages["receiver"]) == self.most_messages
        return {
            "step": frame.step,
            "title": self.episode.title(frame),
            "centre": self._on_grid(self.camera.centres[frame.index]).tolist(),
            "places": self.pool.add(self._on_grid(frame.positions)),
            "values": [self.pool.add(readout.values[frame.index], _digits(readout)) for readout in self.readouts],
            "outages": self.pool.add(self.episode.outage[frame.index]),
            "messages": {name: self.pool.add(messages[name]) for name in COLUMNS},
            "complete": int(messages["receiver"][-1]) if is_full else len(self.episode.nodes),
            "overlays": [self._overlay(overlay) for overlay in frame.overlays],
        }

    def _overlay(self, overlay: Overlay) -> dict[str, Any]:
        return {
            "kind": overlay.kind,
            "label": overlay.label,
            "colour": overlay.colour,
            "isFault": overlay.is_fault,
            "opacity": overlay.opacity,
            "corners": overlay.points.shape[1] if overlay.points.ndim == 3 else 1,
            "points": self.pool.add(self._on_grid(overlay.points)),
            "radii": self.pool.add(np.rint(overlay.radii / self.grid_length).astype(int)),
        }

    def _readout(self, readout: Readout) -> dict[str, Any]:
        about = None if readout.about is None else self.pool.add(readout.about)
        return {"name": readout.name, "unit": readout.unit, "words": readout.words, "about": about}

    def _timeline(self) -> list[dict[str, Any]]:
        """Gives a row for each kind of incident. A run of one step has no time to show."""
        episode = self.episode
        steps = episode.result.summary["steps"]
        colours = incident_colours(episode.incidents)
        rows = spans_by_label(episode.incidents, steps) if steps > 1 else {}
        return [
            {"label": label, "colour": colours[label], "spans": [self._span(*span) for span in spans[:MOST_SPANS]]}
            for label, spans in rows.items()
        ]

    def _span(self, start: int, end: int) -> dict[str, Any]:
        time = self.episode.time
        words = f"at {time(start)}" if end == start + 1 else f"from {time(start)} to {time(end)}"
        return {"start": start, "end": end, "words": words}

    def _on_grid(self, points: np.ndarray) -> np.ndarray:
        """Gives points [..., dimensions] as seen from above, in whole numbers."""
        return np.rint((projected(points) - self.origin) / self.grid_length).astype(int)


def _digits(readout: Readout) -> int:
    """Gives the digits to keep of a readout: four, and more if its values differ little for their size."""
    low, high = readout.limits
    return 4 + max(0, math.floor(math.log10(max(-low, high) / (high - low))))
