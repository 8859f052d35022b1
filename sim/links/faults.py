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
from sim.errors import RunError, is_user_code
from sim.links.model import STRENGTH, Distortion, Fate, LinkModel, Outage, Reweighing, Topology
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
        self.models = models
        self.names = [model.name for model in models]
        self.reliable = reliable
        self.acting = ModelsInRole(models, Outage if reliable else LinkModel)
        self.outages = ModelsInRole(models, Outage)
        self.fates = ModelsInRole(on_links, Fate)
        self.fates.sort(key=lambda keyed: not keyed[1].gives_strength)
        self.gives_strength = any(model.gives_strength for _, model in self.fates)
        self.distortions = ModelsInRole(on_links, Distortion)
        self.reweighings = ModelsInRole(on_links, Reweighing)
        self.topologies = ModelsInRole(on_links, Topology)
        self.longest_delay = sum(model.longest_delay for model in on_links)

    def decide(
        self, links: LinkSet, message: Fields, silent: Tensor | None, *, step: int, round: int, rounds_are_steps: bool
    ) -> Post:
        """Decides on which of the `links` the message is lost, and by how much it is delayed on each."""
        post = Post(links, step, round, self.message_bytes(message, step), silent)
        for key, model in self.fates.at(step):
            model.decide(post.hand_to(key))
        if self.outages and not self.reliable:
            are_kept = [model.keep(post.hand_to(key)) for key, model in self.outages]
            if are_kept != [True]:  # a message that waits for one outage to end may still meet another
                self._lose_at_down_receivers(post, post.delay if rounds_are_steps else 0)
        return post

    def down(self, rows: Rows, step: int) -> Outages:
        known = rows.memo.get(self)
        if known is None or known.step != step:
            down, crashed = np.zeros((2, len(rows)), bool)
            by_model = []
            for key, model in self.outages.at(step):
                mask = np.asarray(model.down(rows, step, key))
                if mask.shape != down.shape or mask.dtype != bool:
                    found = f"{list(mask.shape)} of {mask.dtype}"
                    raise RunError(
                        f"{model.name}.down, step {step}: it gave {found}, and must give [{len(rows)}] booleans"
                    )
                by_model.append((key, torch.from_numpy(mask)))
                down |= mask
                if not model.keeps_acting:
                    crashed |= mask
            known = rows.memo[self] = Outages(step, torch.from_numpy(down), torch.from_numpy(crashed), by_model)
        return known

    def distort(self, table: Fields, links: LinkSet, step: int, round: int) -> tuple[Fields, LinkSet]:
        """Turns the `table` of what was sent into one of what arrives, and gives the links to read that one by.

        The table has one row per sender, until a model gives the receivers different values. From then on it has one
        row per link.
        """
        table_links = links
        for key, model in self.distortions.at(step):
            one_row_per_sender = table_links is links
            if one_row_per_sender and model.per_link and not model.expands_to_links:
                table = _one_row_per_link(table, links)
                table_links = links.with_own_rows()
            post = Post(table_links if model.expands_to_links else links, step, round).hand_to(key)
            fields = _affected(model, table)
            changed = _distorted_by_own(model, fields, post) if is_user_code(model) else model.distort(fields, post)
            if one_row_per_sender and model.expands_to_links:
                unchanged = {name: values for name, values in table.items() if name not in changed}
                changed = changed | _one_row_per_link(unchanged, links)
                table_links = links.with_own_rows()
            table = table | changed
        return table, table_links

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
            changed = torch.as_tensor(
                model.reweigh(entries.clone() if is_user_code(model) else entries, post.hand_to(key))
            )
            if changed.shape != entries.shape:
                shapes = f"it gave {list(changed.shape)}, and must give {list(entries.shape)}"
                raise RunError(f"{model.name}.reweigh, step {step}: {shapes}")
            entries = changed.double()
        return entries

    def reshapers(self, step: int) -> tuple[int, ...]:
        """Gives the keys of the models that `reshape` applies. Its result changes only when these do."""
        return tuple(key for key, _ in self.topologies.at(step)) if self.topologies else ()

    def reshape(self, matrix: sparse.csr_array, seed: int, episode: int, step: int) -> sparse.csr_array:
        for key, model in self.topologies.at(step):
            matrix = sparse.csr_array(model.reshape(matrix.copy(), np.random.default_rng([seed, episode, key])))
        return matrix

    def _lose_at_down_receivers(self, post: Post, delay: Tensor | int) -> None:
        """Loses each message whose receiver is down in the step when it arrives."""
        distinct_delays = [delay] if isinstance(delay, int) else delay.unique().tolist()
        for steps in distinct_delays:
            for key, down in self.down(post.links.receivers, post.step + steps).by_model:
                deaf = post.links.at_receiver(down)
                post.hand_to(key).lose(deaf if isinstance(delay, int) else deaf & (delay == steps))


def _distorted_by_own(model: Distortion, fields: Fields, post: Post) -> Fields:
    """Hands a model of the user's own copies, and checks what it gives back."""
    changed = model.distort({name: values.clone() for name, values in fields.items()}, post)
    where = f"{model.name}.distort, step {post.step}"
    if not isinstance(changed, dict) or not changed.keys() <= fields.keys():
        raise RunError(f"{where}: it must give a dict with some or all of the fields {', '.join(fields)}")
    for name, values in changed.items():
        wanted = [len(post) if model.expands_to_links else len(fields[name]), fields[name].shape[1]]
        if not isinstance(values, Tensor) or list(values.shape) != wanted:
            raise RunError(f"{where}: the field '{name}' must be a tensor of shape {wanted}")
    return {name: values.to(fields[name].dtype) for name, values in changed.items()}


def with_strength(table: Fields, links: LinkSet, strength: Tensor) -> tuple[Fields, LinkSet]:
    """Adds each link's strength to its message. Gives a table with one row per link, and the links to read it by."""
    return _one_row_per_link(table, links) | {STRENGTH: strength[:, None]}, links.with_own_rows()


def _one_row_per_link(table: Fields, links: LinkSet) -> Fields:
    return {name: values.index_select(0, links.sender) for name, values in table.items()}


def _affected(model: Distortion, message: Fields) -> Fields:
    return {name: values for name, values in message.items() if model.affects(name) and values.is_floating_point()}
