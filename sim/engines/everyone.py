"""Global information: what all blocks of a run can work out together."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from sim.draws import Rows
from sim.errors import RunError

if TYPE_CHECKING:
    from sim.engines.blocks.wire import Wire

GATHER_NODES = 2_048


class Everyone:
    """With no `wire`, this block's rows are all there are."""

    def __init__(self, rows: Rows, nodes: int, wire: "Wire | None" = None) -> None:
        self.rows, self.nodes, self.wire = rows, nodes, wire
        self.episodes = rows.episodes

    def share(self, array: np.ndarray, tag: int) -> list[np.ndarray]:
        """Every block's array, in the order of the blocks."""
        return [array] if self.wire is None else self.wire.share("global", tag, array)

    def sum(self, values: Tensor, tag: int) -> Tensor:
        """[rows, width], the sum over each row's episode."""
        by_episode = values.reshape(self.episodes, -1, values.shape[1])
        total = by_episode.sum(1, keepdim=True)
        if self.wire is not None:
            total = torch.from_numpy(np.sum(self.share(total.numpy(), tag), axis=0))
        return total.expand_as(by_episode).reshape(values.shape)

    def gather(self, values: Tensor, tag: int) -> Tensor:
        """[rows, nodes, width], the values of each row's episode."""
        if self.nodes > GATHER_NODES:
            raise RunError(f"gather serves at most {GATHER_NODES:,} nodes, and this world has {self.nodes:,}")
        by_episode = values.reshape(self.episodes, -1, values.shape[1])
        own = by_episode.shape[1]
        if self.wire is not None:
            order = np.argsort(np.concatenate(self.share(self.rows.node[:own], tag)))
            by_episode = torch.from_numpy(np.concatenate(self.share(by_episode.numpy(), tag), axis=1)[:, order])
        return by_episode[:, None].expand(-1, own, -1, -1).flatten(0, 1)
