"""A stack of link models, applied in order. Every engine asks the same stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from scipy import sparse

from gnn.inbox import Fields
from sim.draws import Rows
from sim.links.linkset import LinkSet
from sim.links.model import Distortion, Fate, LinkModel, Outage, Reweighing, Topology
from sim.links.post import Post

Role = TypeVar("Role", bound=LinkModel)


class _Cast(list[tuple[int, Role]], Generic[Role]):
    """The models of one role, each with its key: its place in the stack."""

    def __init__(self, models: Sequence[LinkModel], role: type[Role]) -> None:
        super().__init__((key, model) for key, model in enumerate(models) if isinstance(model, role))
        self.lasting = all(model.start == 0 and model.until is None for _, model in self)

    def at(self, step: int) -> list[tuple[int, Role]]:
        return self if self.lasting else [(key, model) for key, model in self if model.active(step)]


@dataclass(slots=True)
class _Downed:
    """Which rows are down in one step: by each model's key, by any model, and by one that stops their actions."""

    step: int
    by_model: list[tuple[int, np.ndarray]]
    down: np.ndarray
    idle: np.ndarray


class Faults:
    """With `reliable`, for a centralized controller, no message is touched; nodes that are down still stop."""

    def __init__(self, models: Sequence[LinkModel] = (), reliable: bool = False) -> None:
        self.reliable = reliable
        self.outages = _Cast(models, Outage)
        on_links = () if reliable else models
        self.fates, self.distortions = _Cast(on_links, Fate), _Cast(on_links, Distortion)
        self.reweighings, self.topologies = _Cast(on_links, Reweighing), _Cast(on_links, Topology)
        self.longest_delay = sum(model.longest_delay for _, model in self.fates)

    def decide(self, links: LinkSet, step: int, round: int, rounds_are_steps: bool) -> Post:
        """The fate of each message of a round."""
        post = Post(links, step, round)
        for post.key, model in self.fates.at(step):
            model.decide(post)
        if self.outages and not self.reliable:
            if self.outages.at(step):
                post.unsent = post.at_sender(self.down(links.senders, step)[0])
            delay = post.delay if rounds_are_steps else 0
            for wait in [delay] if isinstance(delay, int) else np.unique(delay).tolist():
                for post.key, down in self._downed(links.receivers, step + wait).by_model:
                    deaf = post.at_receiver(down)
                    post.lose(deaf if isinstance(delay, int) else deaf & (delay == wait))
        return post

    def down(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray]:
        """[rows] each: which are down, and which of those take no action."""
        downed = self._downed(rows, step)
        return downed.down, downed.idle

    def _downed(self, rows: Rows, step: int) -> _Downed:
        if (known := rows.memo.get(self)) and known.step == step:
            return known
        downed = rows.memo[self] = _Downed(step, [], np.zeros(len(rows), bool), np.zeros(len(rows), bool))
        for key, model in self.outages.at(step):
            downed.by_model.append((key, mask := model.down(rows, step, key)))
            downed.down |= mask
            if not model.keeps_acting:
                downed.idle |= mask
        return downed

    def distort(self, table: Fields, links: LinkSet, step: int, round: int) -> tuple[Fields, LinkSet]:
        """The values that arrive over `links`, from the `table` of what was sent, and the links to read them by."""
        shared = True
        for key, model in self.distortions.at(step):
            if model.per_link and shared and not model.copies:
                table, links, shared = _copied(table, links), links.unshared(), False
            post = Post(links, step, round)
            post.key = key
            changed = model.distort(_affected(model, table), post)
            if model.copies and shared:
                changed |= _copied({name: table[name] for name in table.keys() - changed.keys()}, links)
                links, shared = links.unshared(), False
            table = table | changed
        return table, links

    def message_bytes(self, message: Fields, step: int) -> int:
        if not self.distortions:
            return sum([values.nbytes // values.shape[0] for values in message.values()])
        sizes = {name: values.shape[1] * values.itemsize * 8 for name, values in message.items()}
        for _, model in self.distortions.at(step):
            sizes |= model.sizes({name: values.shape[1] for name, values in _affected(model, message).items()})
        return -(-sum(sizes.values()) // 8)

    def reweighs(self, step: int) -> bool:
        return bool(self.reweighings and self.reweighings.at(step))

    def reweigh(self, entries: np.ndarray, links: LinkSet, step: int, round: int) -> np.ndarray:
        post = Post(links, step, round)
        for post.key, model in self.reweighings.at(step):
            entries = model.reweigh(entries, post)
        return entries

    def epoch(self, step: int) -> tuple[int, ...]:
        """Changes exactly when `reshape` does."""
        return tuple(key for key, _ in self.topologies.at(step)) if self.topologies else ()

    def reshape(self, matrix: sparse.csr_array, seed: int, episode: int, step: int) -> sparse.csr_array:
        for key, model in self.topologies.at(step):
            matrix = model.reshape(matrix, np.random.default_rng([seed, episode, key]))
        return matrix


def _copied(table: Fields, links: LinkSet) -> Fields:
    return {name: values.index_select(0, torch.from_numpy(links.sender)) for name, values in table.items()}


def _affected(model: Distortion, message: Fields) -> Fields:
    return {name: values for name, values in message.items() if model.affects(name)}
