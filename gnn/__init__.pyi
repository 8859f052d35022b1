from .adversaries import worst_links, worst_relative_error
from .bounds import DelayedBound, NotApplicable, change_bound, paper_bound
from .certificates import certificate
from .design import design_filter
from .distance import relative_distance
from .enclosure import spectrum_interval
from .fourier import Fourier
from .layers import Aggregation, Attention, EdgeVariant, Filter, Layer, Messages, Recurrent
from .network import Network
from .passes import forward
from .pyg import from_pyg
from .pyg.errors import PygError
from .ranking import rank_links
from .response import frequency_response, integral_lipschitz, largest_gain
from .shifts import Shift, shift_matrix
from .spectrum import spectral_radius
from .weights import Weights
from .weights_file import WeightsError

__all__ = [
    "Aggregation",
    "Attention",
    "DelayedBound",
    "EdgeVariant",
    "Filter",
    "Fourier",
    "Layer",
    "Messages",
    "Network",
    "NotApplicable",
    "PygError",
    "Recurrent",
    "Shift",
    "Weights",
    "WeightsError",
    "certificate",
    "change_bound",
    "design_filter",
    "forward",
    "frequency_response",
    "from_pyg",
    "integral_lipschitz",
    "largest_gain",
    "paper_bound",
    "rank_links",
    "relative_distance",
    "shift_matrix",
    "spectral_radius",
    "spectrum_interval",
    "worst_links",
    "worst_relative_error",
]
