"""The aggregation GNN: a node convolves its own sequence of shifted signals."""

from torch import Tensor, nn

from gnn.activations import ACTIVATIONS
from gnn.dense import applied
from gnn.layers.layer import Layer


class Aggregation(Layer):
    """Node i holds the sequence [X]_i, [SX]_i, ..., [S^{K−1}X]_i, and treats it as a time series.

    An ordinary convolution of `window` hops gives `channels` series, and a dense map takes those to the output.
    Both are followed by σ.
    """

    kind = "aggregation"

    def __init__(self, inputs: int, outputs: int, taps: int, window: int, channels: int, activation: str) -> None:
        super().__init__(inputs, outputs, taps - 1, taps=taps, window=window, channels=channels, activation=activation)
        if window > taps:
            raise ValueError(f"a window of {window} hops does not fit in a sequence of {taps}")
        self.window = window
        self.activation = ACTIVATIONS[activation]
        self.convolution = nn.Linear(window * inputs, channels)
        self.dense = nn.Linear((taps - window + 1) * channels, outputs)

    def combine(self, z: Tensor) -> Tensor:
        windows = z.unfold(1, self.window * self.inputs, self.inputs)
        channels = applied(self.convolution, windows.flatten(0, 1), self.activation)
        return applied(self.dense, channels.view(z.shape[0], self.dense.in_features), self.activation)
