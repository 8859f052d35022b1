"""One recorded episode of a run folder, arranged for figures, the replay and the animation."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sim.columns import Table, taken
from sim.reports import canvas
from sim.reports.layout import layout
from sim.reports.messages import CUT, RecordedMessages, with_states
from sim.reports.overlays import Overlay, incident_overlays, outage_overlays, shape_overlays
from sim.reports.time_units import time_in_words
from sim.reports.timeline import incident_colours, is_timed
from sim.runs.reader import RunFolder
from sim.simulator.message_log import LOG
from sim.worlds.descriptions import with_unit
from sim.worlds.incidents import Incident

LINGER = 0.04  # an incident is marked on a map for at least this share of the episode, so that the eye can catch it
LISTED_COLUMNS = 3  # a wider field of a user's world is not listed for a node
DRAWN_LINKS = 60_000


@dataclass(frozen=True)
class Readout:
    """Holds one quantity of every node in every recorded step, [steps, nodes], in the domain's own terms.

    A value is NaN where the node has none.

    words      what each value from 0 up means, if the values are codes
    about      for each node, the other node whose label completes the `name`, or −1 for the outside
    is_signed  whether zero is the value to aim at, so that its colours diverge from there
    """

    name: str
    values: np.ndarray
    unit: str = ""
    words: Sequence[str] = ()
    about: np.ndarray | None = None
    is_signed: bool = False

    @property
    def label(self) -> str:
        return with_unit(self.name, self.unit)

    @property
    def colours(self) -> str:
        """The name of its colour map."""
        return "coolwarm" if self.is_signed else "viridis"

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The ends of a colour scale that holds every value. One that would begin near zero begins there."""
        finite = self.values[np.isfinite(self.values)]
        low = float(finite.min()) if len(finite) else 0.0
        high = float(finite.max()) if len(finite) else 0.0
        if self.is_signed:
            high = max(high, -low) or 1.0
            return -high, high
        if 0 < low < 0.05 * high:
            low = 0.0
        return low, high if high > low else low + max(1.0, abs(low))


@dataclass(frozen=True)
class EpisodeFrame:
    """Holds what a map shows of one round. `index` is the place of its step among the recorded ones.

    The `round` is None in a step in which nothing was sent.
    """

    index: int
    step: int
    round: int | None
    positions: np.ndarray
    messages: Table
    overlays: list[Overlay]


class RecordedEpisode:
    """Shows an episode of any world. A bundled world's subclass adds the readouts and overlays of its domain.

    Each of the `states` is [steps, nodes, ...]. Nodes are numbered by their places in `nodes`, here and in all frames.
    """

    node_radius = 0.0  # in the unit of the positions, where nodes are drawn to scale

    def __init__(self, result: RunFolder, number: int, states: Table) -> None:
        self.result = result
        self.number = number
        self.steps = np.unique(states["step"])
        self.nodes = np.unique(states["node"])
        self.states = {
            name: column.reshape(len(self.steps), len(self.nodes), *column.shape[1:]) for name, column in states.items()
        }
        self.labels = [result.labels[node] for node in self.nodes]
        self.moves = "position" in states
        self.has_positions = self.moves or result.positions is not None
        self.outage = self.states.get("outage", np.zeros_like(self.states["node"]))
        # A folder of the first release states none of these three.
        self.nouns = result.summary.get("nouns", ("node", "nodes"))
        self.length_unit = result.summary.get("length_unit", "")
        self.schedule = result.summary.get("schedule", "delayed" if result.summary["steps"] > 1 else "rounds")

    @classmethod
    def read(cls, result: RunFolder, number: int | None = None) -> Self | None:
        """Reads this or the first recorded episode. Gives None if it was not recorded."""
        states = result.record("states", number)
        if not states or not len(states["step"]):
            return None
        first = int(states["episode"].min())
        return cls(result, first, taken(states, states["episode"] == first))

    @cached_property
    def readouts(self) -> list[Readout]:
        """What the replay lists for a chosen node. The first colours the nodes."""
        shown, shown_column, label = self.result.summary["shown"]
        readouts = [Readout(label, self.states[shown][:, :, shown_column])]
        for name, values in self.states.items():
            if values.ndim == 3 and values.shape[2] <= LISTED_COLUMNS:
                columns = [column for column in range(values.shape[2]) if (name, column) != (shown, shown_column)]
                readouts += [Readout(f"{name}[{k}]" if values.shape[2] > 1 else name, values[..., k]) for k in columns]
        return readouts

    @property
    def goals(self) -> np.ndarray | None:
        """Where each node is to go, [nodes, dimensions], in a world in which each has a goal of its own."""
        return None

    def domain_overlays(self, index: int) -> list[Overlay]:
        """Gives what a bundled world shows of a recorded step, beyond the shapes that it drew during the run."""
        return []

    @cached_property
    def positions(self) -> np.ndarray:
        """Where the nodes are, [steps, nodes, dimensions]. Those of a graph that gives no positions are laid out."""
        if self.moves:
            return self.states["position"].astype(np.float64)
        if self.result.positions is None:
            places = layout(len(self.nodes), *self.links)
        else:
            places = self.result.positions[self.nodes]
        return np.broadcast_to(places, (len(self.steps), *places.shape))

    @cached_property
    def links(self) -> np.ndarray:
        """The linked pairs [2, pairs] of a fixed graph. Where the folder lacks them, the messages show them."""
        if self.result.links is not None:
            return np.searchsorted(self.nodes, self.result.links)
        ends = np.sort([self.messages.sent["sender"], self.messages.sent["receiver"]], axis=0)
        return np.unique(ends, axis=1)

    @cached_property
    def messages(self) -> RecordedMessages:
        """The messages between the recorded nodes."""
        fates = self.result.record("fates", self.number) or dict.fromkeys(LOG, np.zeros(0, int))
        if len(self.nodes) < self.result.summary["graph"]["nodes"]:
            fates = taken(fates, np.isin(fates["sender"], self.nodes))
            fates |= {end: np.searchsorted(self.nodes, fates[end]) for end in ("sender", "receiver")}
        return RecordedMessages(with_states(fates, self.result.summary["link_models"], self.schedule))

    @cached_property
    def incidents(self) -> list[Incident]:
        """What the link models and the world did to this episode."""
        return [
            replace(incident, nodes=self._places(incident.nodes), links=self._places(incident.links))
            for incident in self.result.incidents(self.number)
        ]

    @cached_property
    def fault_indices(self) -> list[int]:
        """The recorded steps in which a fault first shows, by their places: timed ones first, in the run's order."""
        timed = [incident for incident in self.incidents if is_timed(incident, self.result.summary["steps"])]
        sent = self.messages.sent
        firsts = [
            *(incident.start for incident in timed),
            *(incident.start for incident in self.incidents if incident.nodes or incident.links),
            *self.steps[self.outage.any(1)][:1],
            *sent["step"][sent["state"] == CUT][:1],
            *[drawn["step"] for drawn in self._drawings if any("is_fault" in shape for shape in drawn["shapes"])][:1],
        ]
        indices = np.searchsorted(self.steps, firsts).tolist()
        return [index for index in dict.fromkeys(indices) if index < len(self.steps)]

    def frame(self, index: int, round: int | None = None) -> EpisodeFrame:
        """Gives a round of the recorded step at this place, and by default the step's first."""
        step = int(self.steps[index])
        if round is None:
            round = next(iter(self.messages.rounds_of(step)), None)
        positions = self.positions[index]
        latest = bisect_right(self._drawings, step, key=lambda drawing: drawing["step"])
        overlays = [
            *self._link_overlays,
            *shape_overlays(self._drawings[latest - 1]["shapes"] if latest else []),
            *self.domain_overlays(index),
            *outage_overlays(positions, self.outage[index]),
        ]
        colours = incident_colours(self.incidents)
        for incident in self.marked_incidents(index):
            overlays += incident_overlays(incident, positions, colours[incident.label])
        shown = [overlay for overlay in overlays if len(overlay.points)]
        return EpisodeFrame(index, step, round, positions, self.messages.of_round(step, round), shown)

    @cached_property
    def rounds(self) -> list[tuple[int, int | None]]:
        """Every recorded round, as the arguments of `frame`. A step in which nothing was sent counts as one."""
        rounds: list[tuple[int, int | None]] = []
        for index, step in enumerate(self.steps.tolist()):
            rounds += [(index, round) for round in self.messages.rounds_of(step)] or [(index, None)]
        return rounds

    def frames(self, most: int) -> list[EpisodeFrame]:
        """Gives about so many frames at most: evenly spaced, with the last and those in which a fault first shows."""
        stride = math.ceil(len(self.rounds) / most)
        faults = np.searchsorted([index for index, _ in self.rounds], self.fault_indices[: most // 2])
        kept = {*range(0, len(self.rounds), stride), *faults.tolist(), len(self.rounds) - 1}
        return [self.frame(*self.rounds[number]) for number in sorted(kept)]

    def marked_incidents(self, index: int) -> list[Incident]:
        """Gives the incidents to mark in a recorded step: those under way, and brief ones that have just struck."""
        step = self.steps[index]
        since = min(self.steps[index - 1] if index else step - 1, step - LINGER * self.result.summary["steps"])
        return [
            incident
            for incident in self.incidents
            if incident.active(step) or (incident.until == incident.start + 1 and since < incident.start <= step)
        ]

    def time(self, step: int) -> str:
        """Says when a step begins, in a unit that suits the run."""
        summary = self.result.summary
        return time_in_words(step * summary["dt"], summary["steps"] * summary["dt"])

    def title(self, frame: EpisodeFrame) -> str:
        """Says when a frame is, and which timed faults have struck."""
        steps = self.result.summary["steps"]
        parts = [f"t = {self.time(frame.step)}"] if steps > 1 else []
        if self.schedule == "rounds" and frame.round is not None:
            parts.append(f"round {frame.round}")
        struck = [incident.label for incident in self.marked_incidents(frame.index) if is_timed(incident, steps)]
        return ", ".join([*parts, *list(dict.fromkeys(struck))[:3]])

    def whose(self) -> str:
        """Names the recorded nodes and their episode, for a caption."""
        return f"{len(self.nodes):,} {self.nouns[len(self.nodes) != 1]} of episode {self.number}"

    def _places(self, numbers: Sequence) -> list:
        return np.searchsorted(self.nodes, np.array(numbers, int)).tolist()

    @cached_property
    def _drawings(self) -> list[dict]:
        return [drawing for drawing in self.result.drawings if drawing["episode"] == self.number]

    @cached_property
    def _link_overlays(self) -> list[Overlay]:
        """The links of a fixed graph, which show also where no message is sent."""
        if self.moves or self.links.shape[1] > DRAWN_LINKS:
            return []
        return [Overlay("links", "link", canvas.PALE, self.positions[0][self.links.T])]
