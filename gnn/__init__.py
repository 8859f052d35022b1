"""The mathematics: shifts, filters, architectures, stability and the weights file."""

from gnn.bounds import NotApplicable, change_bound, paper_bound
from gnn.design import design_filter
from gnn.distance import relative_distance
from gnn.enclosure import spectrum_interval
from gnn.fourier import Fourier
from gnn.layers import Aggregation, EdgeVariant, Filter, Layer, Messages, Recurrent
from gnn.network import Network
from gnn.passes import forward
from gnn.ranking import rank_links
from gnn.response import integral_lipschitz, largest_gain
from gnn.response import response as frequency_response
from gnn.shifts import Shift, shift_matrix
from gnn.spectrum import spectral_radius
from gnn.weights import Weights, WeightsError

__all__ = [
    "Aggregation",
    "EdgeVariant",
    "Filter",
    "Fourier",
    "Layer",
    "Messages",
    "Network",
    "NotApplicable",
    "Recurrent",
    "Shift",
    "Weights",
    "WeightsError",
    "change_bound",
    "design_filter",
    "forward",
    "frequency_response",
    "integral_lipschitz",
    "largest_gain",
    "paper_bound",
    "rank_links",
    "relative_distance",
    "shift_matrix",
    "spectral_radius",
    "spectrum_interval",
]
