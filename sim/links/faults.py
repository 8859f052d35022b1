"""A stack of link models, applied in order. Every engine asks the same stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields
from sim.draws import Rows
from sim.links.model import Distortion, Fate, LinkModel, Outage, Reweighing, Topology
from sim.links.post import Post
from sim.linkset import LinkSet

Role = TypeVar("Role", bound=LinkModel)


class ModelsInRole(list[tuple[int, Role]], Generic[Role]):
    """The models of a stack that have one role, each with its key, which is its place in the stack."""

    def __init__(self, models: Sequence[LinkModel], role: type[Role]) -> None:
        super().__init__((key, model) for key, model in enumerate(models) if isinstance(model, role))
        self.always_active = all(model.start == 0 and model.until is None for _, model in self)

    def at(self, step: int) -> list[tuple[int, Role]]:
        return self if self.always_active else [(key, model) for key, model in self if model.active(step)]


@dataclass(slots=True)
class Outages:
    """Says which rows are `down` in one step, and which of those are `crashed`, so that they take no action.

    `by_model` has the key and the mask of each model that is active.
    """

    step: int
    down: Tensor
    crashed: Tensor
    by_model: list[tuple[int, Tensor]]


class Faults:
    """Applies the link models of a scenario.

    A centralized controller has `reliable` links, on which no message is touched. Its nodes can still go down.
    """

    def __init__(self, models: Sequence[LinkModel] = (), reliable: bool = False) -> None:
        on_links = () if reliable else models
        self.names = [model.name for model in models]
        self.reliable = reliable
        self.outages = ModelsInRole(models, Outage)
        self.fates = ModelsInRole(on_links, Fate)
        self.distortions = ModelsInRole(on_links, Distortion)
        self.reweighings = ModelsInRole(on_links, Reweighing)
        self.topologies = ModelsInRole(on_links, Topology)
        self.longest_delay = sum(model.longest_delay for _, model in self.fates)

    def decide(self, links: LinkSet, step: int, round: int, rounds_are_steps: bool) -> Post:
        """Decides which of the messages on `links` are lost, and by how much each is delayed."""
        post = Post(links, step, round)
        for key, model in self.fates.at(step):
            model.decide(post.hand_to(key))
        if self.outages and not self.reliable:
            self._lose_at_down_receivers(post, post.delay if rounds_are_steps else 0)
        return post

    def down(self, rows: Rows, step: int) -> Outages:
        known = rows.memo.get(self)
        if known is None or known.step != step:
            down, crashed = np.zeros((2, len(rows)), bool)
            by_model = []
            for key, model in self.outages.at(step):
                mask = np.asarray(model.down(rows, step, key))
                by_model.append((key, torch.from_numpy(mask)))
                down |= mask
                if not model.keeps_acting:
                    crashed |= mask
            known = rows.memo[self] = Outages(step, torch.from_numpy(down), torch.from_numpy(crashed), by_model)
        return known

    def distort(self, table: Fields, links: LinkSet, step: int, round: int) -> tuple[Fields, LinkSet]:
        """Turns the `table` of what was sent into one of what arrives, and gives the links to read that one by.

        The table has a row for each sender, until a model gives the receivers different values. From then on it has a
        row for each link.
        """
        row_a_sender = True
        for key, model in self.distortions.at(step):
            if row_a_sender and model.per_link and not model.copies:
                table, links = _row_a_link(table, links), links.with_own_rows()
                row_a_sender = False
            changed = model.distort(_affected(model, table), Post(links, step, round).hand_to(key))
            if row_a_sender and model.copies:
                unchanged = {name: values for name, values in table.items() if name not in changed}
                changed, links = changed | _row_a_link(unchanged, links), links.with_own_rows()
                row_a_sender = False
            table = table | changed
        return table, links

    def message_bytes(self, message: Fields, step: int) -> int:
        """Gives the size of one node's message on the air."""
        if not self.distortions:
            return sum([values.shape[1] * values.itemsize for values in message.values()])
        bits = {name: values.shape[1] * values.itemsize * 8 for name, values in message.items()}
        for _, model in self.distortions.at(step):
            bits |= model.sizes({name: values.shape[1] for name, values in _affected(model, message).items()})
        return -(-sum(bits.values()) // 8)

    def reweighs(self, step: int) -> bool:
        return bool(self.reweighings and self.reweighings.at(step))

    def reweigh(self, entries: Tensor, links: LinkSet, step: int, round: int) -> Tensor:
        post = Post(links, step, round)
        for key, model in self.reweighings.at(step):
            entries = torch.as_tensor(model.reweigh(entries, post.hand_to(key)))
        return entries

    def reshapers(self, step: int) -> tuple[int, ...]:
        """Gives the keys of the models that `reshape` applies. Its result changes only when these do."""
        return tuple(key for key, _ in self.topologies.at(step)) if self.topologies else ()

    def reshape(self, matrix: sparse.csr_array, seed: int, episode: int, step: int) -> sparse.csr_array:
        for key, model in self.topologies.at(step):
            matrix = model.reshape(matrix, np.random.default_rng([seed, episode, key]))
        return matrix

    def _lose_at_down_receivers(self, post: Post, delay: Tensor | int) -> None:
        """A message is lost if its receiver is down in the step when it arrives."""
        for steps in [delay] if isinstance(delay, int) else delay.unique().tolist():
            for key, down in self.down(post.links.receivers, post.step + steps).by_model:
                deaf = post.links.at_receiver(down)
                post.hand_to(key).lose(deaf if isinstance(delay, int) else deaf & (delay == steps))


def _row_a_link(table: Fields, links: LinkSet) -> Fields:
    return {name: values.index_select(0, links.sender) for name, values in table.items()}


def _affected(model: Distortion, message: Fields) -> Fields:
    return {name: values for name, values in message.items() if model.affects(name)}
