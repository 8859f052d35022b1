"""The link models that take nodes down."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from sim.errors import InputError
from sim.links.model import LinkModel, Outage
from sim.section import Between, Count, Label, Probability, each_end, refuse

if TYPE_CHECKING:
    from sim.draws import Rows
    from sim.links.context import Context
    from sim.links.post import Post

FINE = 2**20  # a clock counts in so many parts of one of its node's steps, so that no rounding decides when it ticks

Rate = Annotated[float, Field(ge=0.001, le=1)]


class OnSomeNodes(LinkModel):
    """Acts on the `nodes` with these labels, or on a `fraction` of all nodes, which is drawn anew for each episode."""

    nodes: list[Label] | None = None
    fraction: Probability | None = None
    all_by_default: ClassVar[bool] = False
    _numbers: np.ndarray = PrivateAttr()
    _total: int = PrivateAttr()

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        given = (self.nodes is not None) + (self.fraction is not None)
        if given > 1 or not (given or self.all_by_default):
            refuse("nodes", "give either 'nodes' or 'fraction'")
        return self

    def prepare(self, context: Context) -> None:
        self._total = context.world.nodes
        if self.nodes is not None:
            self._numbers = context.world.find(self.nodes)

    def chosen(self, rows: Rows, key: int) -> np.ndarray:
        """Says whether the model acts on each of the rows."""
        if (id(self), key) not in rows.memo:
            if self.nodes is not None:
                rows.memo[id(self), key] = np.isin(rows.node, self._numbers)
            else:
                count = self._total if self.fraction is None else round(self.fraction * self._total)
                rows.memo[id(self), key] = rows.sample(key, count, self._total)
        return rows.memo[id(self), key]


class Crash(OnSomeNodes, Outage):
    """Nodes stop: they neither send, hear nor act. At `until` they rejoin, with the memory that they had."""

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        return self.chosen(rows, key)


class Wake(OnSomeNodes, Outage):
    """Nodes sleep with their radios off, repeating their last action, and wake for one step in `every`.

    Each has a phase of its own, and only those that wake together hear each other. For slow nodes, see `Clock`.
    With `up_to`, each node draws its own period from `every` to `up_to`. If no nodes are chosen, all of them sleep.
    """

    every: Count = 1
    up_to: Count | None = None

    keeps_acting: ClassVar = True
    all_by_default: ClassVar = True

    @model_validator(mode="after")
    def _some_sleep(self) -> Self:
        if (self.up_to or self.every) < max(2, self.every):
            refuse("up_to" if self.up_to else "every", "must be at least 2, and 'up_to' at least 'every'")
        return self

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        if (id(self), key, "period") not in rows.memo:
            _, length, phase = rows.uniform(key, 3).T  # the first column is the one that chooses the nodes
            period = self.every + (length * ((self.up_to or self.every) - self.every + 1)).astype(int)
            rows.memo[id(self), key, "period"] = period, (phase * period).astype(int)
        period, phase = rows.memo[id(self), key, "period"]
        return self.chosen(rows, key) & (step % period != phase)


class Clock(OnSomeNodes, Outage):
    """Each node takes `rate` steps for each of the world's, at a phase of its own. Its messages wait for it.

    Between its steps it repeats its last action. From a range, each node draws its own rate for each episode.
    """

    rate: Annotated[float | Between, each_end(Rate)]

    keeps_acting: ClassVar = True
    all_by_default: ClassVar = True
    own_ranges: ClassVar = ("rate",)

    @property
    def longest_delay(self) -> int:
        return int(1 / self._rates[0])

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        if context.schedule != "delayed":
            raise InputError("a clock needs the schedule 'delayed': under 'rounds' all nodes take each hop together")

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        return _until_tick(*self._clocks(rows, key), step) > 0

    def keep(self, post: Post) -> bool:
        links = post.links
        rate, phase = self._clocks(links.receivers, post.key)
        if isinstance(post.delay, int):
            post.postpone(links.at_receiver(self._wait(rate, phase, post.step + post.delay)))
        else:
            receiver = links.on_host()[1]
            post.postpone(self._wait(rate[receiver], phase[receiver], post.step + post.delay.cpu().numpy()))
        return True

    @property
    def _rates(self) -> tuple[float, float]:
        return self.rate.between if isinstance(self.rate, Between) else (self.rate, self.rate)

    def _clocks(self, rows: Rows, key: int) -> tuple[np.ndarray, np.ndarray]:
        """Gives each row's rate and phase, in parts of which FINE make a step."""
        if (id(self), key, "clocks") not in rows.memo:
            _, place, phase = rows.uniform(key, 3).T  # the first column is the one that chooses the nodes
            low, high = self._rates
            rate = np.where(self.chosen(rows, key), low + place * (high - low), 1)
            rows.memo[id(self), key, "clocks"] = np.rint(rate * FINE).astype(int), (phase * FINE).astype(int)
        return rows.memo[id(self), key, "clocks"]

    def _wait(self, rate: np.ndarray, phase: np.ndarray, arrival: np.ndarray | int) -> np.ndarray:
        """Gives the steps for which a message waits. Outside the model's window, nodes take every step."""
        wait = _until_tick(rate, phase, arrival) * (arrival >= self.start)
        return wait if self.until is None else np.minimum(wait, np.maximum(self.until - arrival, 0))


def _until_tick(rate: np.ndarray, phase: np.ndarray, step: np.ndarray | int) -> np.ndarray:
    """Gives how many steps after this one a clock next ticks, or 0 if it does in this one."""
    return (FINE - 1 - (step * rate + phase) % FINE) // rate
