"""The mathematics: shifts, filters, architectures and the weights file."""

from gnn.layers import Aggregation, EdgeVariant, Filter, Layer, Messages, Recurrent
from gnn.network import Network
from gnn.shifts import Shift, shift_matrix
from gnn.spectrum import spectral_radius
from gnn.weights import Weights, WeightsError

__all__ = [
    "Aggregation",
    "EdgeVariant",
    "Filter",
    "Layer",
    "Messages",
    "Network",
    "Recurrent",
    "Shift",
    "Weights",
    "WeightsError",
    "shift_matrix",
    "spectral_radius",
]
