"""What a map shows of the messages of one round. Each is drawn as the half of its link that ends at the receiver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from sim.columns import Table, stacked, taken
from sim.reports import canvas
from sim.simulator.channel import FATES

CUTTERS = ("cut", "partition")  # the link models whose losses are no matter of chance


class MessageState(NamedTuple):
    """Names what has become of a message by the end of a round, and says how its line looks."""

    name: str
    colour: str
    dashes: tuple[float, ...] = ()
    has_failed: bool = False


STATES = (  # in the order of drawing
    MessageState("on its way", canvas.SKY),
    MessageState("delivered", canvas.BLUE),
    MessageState("late", canvas.ORANGE, (4, 1.5, 1, 1.5), has_failed=True),
    MessageState("lost", canvas.VERMILION, (1.2, 1.4), has_failed=True),
    MessageState("cut", canvas.BLACK, (3, 2), has_failed=True),
)
ON_ITS_WAY, DELIVERED, LATE, LOST, CUT = range(len(STATES))
STATE_OF_FATE = {"delivered": DELIVERED, "lost": LOST, "late": LATE, "in_flight": ON_ITS_WAY}


def with_states(fates: Table, link_models: Sequence[str], schedule: str) -> Table:
    """Adds to a table of fates the `state` of each message in the round in which it was sent.

    Under the schedule `rounds` a hop waits for its messages, so only under `delayed` is one heard in a later round.
    """
    state = np.array([STATE_OF_FATE[fate] for fate in FATES])[fates["fate"]]
    if schedule == "delayed":
        state[(state == DELIVERED) & (fates["delay"] > 0)] = ON_ITS_WAY
    state[np.isin(fates["cause"], [key for key, name in enumerate(link_models) if name in CUTTERS])] = CUT
    return fates | {"state": state}


class RecordedMessages:
    """Finds the messages of each round in a table `with_states`, which is sorted by round."""

    def __init__(self, sent: Table) -> None:
        self.sent = sent
        self.rounds, firsts = np.unique(sent["round"], return_index=True)
        self.steps = sent["step"][firsts]
        delayed = np.flatnonzero((sent["state"] == ON_ITS_WAY) & (sent["fate"] == FATES.index("delivered")))
        arrivals = sent["step"][delayed] + sent["delay"][delayed]
        order = np.argsort(arrivals, kind="stable")
        self._delayed = delayed[order]
        self._arrivals = arrivals[order]

    @property
    def has_delays(self) -> bool:
        """Whether any message is heard in a later step than the one in which it was sent."""
        return bool(len(self._delayed))

    def rounds_of(self, step: int) -> list[int]:
        """Gives the rounds of a step in which something was sent."""
        return self.rounds[slice(*np.searchsorted(self.steps, [step, step + 1]))].tolist()

    def of_round(self, step: int, round: int | None) -> Table:
        """Gives the messages that were sent in a round, and then the earlier ones that arrive in its step."""
        span = (0, 0) if round is None else np.searchsorted(self.sent["round"], [round, round + 1])
        arriving = taken(self.sent, self._delayed[slice(*np.searchsorted(self._arrivals, [step, step + 1]))])
        arriving["state"][:] = DELIVERED
        return stacked([taken(self.sent, np.arange(*span)), arriving])


def draw_messages(axes: Axes, positions: np.ndarray, messages: Table, size: float, is_crowd: bool) -> canvas.Legend:
    """Draws messages on a map whose nodes are `size` points wide.

    In a crowd those that get through would hide all else, and are left out.
    """
    legend = {}
    for code, state in enumerate(STATES):
        chosen = messages["state"] == code
        if not chosen.any() or (is_crowd and not state.has_failed):
            continue
        receiver = positions[messages["receiver"][chosen]]
        sender = positions[messages["sender"][chosen]]
        halves = canvas.polylines(np.stack([(sender + receiver) / 2, receiver], 1))
        # In a crowd the lines are too short for dashes to show.
        lines: LineStyleType = (0, state.dashes) if state.dashes and not is_crowd else "-"
        axes.add_collection(LineCollection(halves, color=state.colour, linestyle=lines, linewidth=size / 7.5, zorder=2))
        legend[state.name] = Line2D([], [], color=state.colour, linestyle=lines)
    return legend
