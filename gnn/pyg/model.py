"""The user's layers as one model, and how they become the layers of a `Network`."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
import torch
from torch import Tensor, nn

from gnn.layers import Layer
from gnn.pyg.calls import Call, Options, Widths
from gnn.pyg.checks import blamed_on, checked_plan, require_local, shifts_as_filter
from gnn.pyg.errors import PygError
from gnn.pyg.filters import PygFilter, is_activation
from gnn.pyg.layer import PygLayer
from gnn.pyg.probe import NODES, GraphKind, Probe, example_inputs, whole_graph_answer
from gnn.shifts import ShiftKind

Function = Callable[..., Any]


class PygModel(nn.Module):
    """Holds copies of the user's layers. Their parameters have the names that they would have in an `nn.ModuleList`.

    `inputs` is the number of features that the first layer takes, or None if that is not known.
    """

    def __init__(self, functions: list[Function], options: Options) -> None:
        super().__init__()
        self.functions = functions
        self.options = options
        self.inputs: int | None = None
        for number, function in enumerate(functions):
            if isinstance(function, nn.Module):
                self.add_module(str(number), function)

    @classmethod
    def checked(cls, layers: Iterable[Function] | Function, options: Options) -> Self:
        """Copies the layers, and finds what can be found wrong with them before the world is known."""
        with _own_torch_state():
            model = cls(_copied(_listed(layers)), options)
            if not model.takes_positions and options.edge_attr != "sensing":
                model.inputs = _input_width(model._calls(weighted=False))
            if model.inputs is not None:
                copy.deepcopy(model).network_layers(GraphKind(), Widths(model.inputs))
        return model

    @property
    def takes_positions(self) -> bool:
        return any(call.takes_positions for call in self._calls(weighted=False))

    def network_layers(self, graph: GraphKind, widths: Widths) -> tuple[list[Layer], ShiftKind]:
        """Gives the layers of a `Network`, which share this model's parameters, and its shift. Raises PygError.

        The network's input is the features and then the position. A filter cannot pass a position on, so in a model
        that takes one, every layer runs its own code.
        """
        layers: list[Layer] = []
        shifts = list(get_args(ShiftKind))  # those that serve all the filters so far
        calls = self._calls(graph.weighted)
        for call in calls:
            with _own_torch_state(), blamed_on(call, widths):
                probe = Probe(call, graph, widths)
                require_local(probe)
                _give_shapes(call, probe)
                outputs = probe.expected.shape[1]
                serving = [] if widths.positions else shifts_as_filter(probe, shifts)
                if serving:
                    shifts = serving
                    layers.append(PygFilter(call.function, widths.features))
                elif widths.positions or not _joins_a_filter(call.function, layers, widths.features):
                    layers.append(PygLayer(call, checked_plan(probe), widths, outputs, passes_on=call is not calls[-1]))
            widths = replace(widths, features=outputs)
        return layers, shifts[0]

    def _calls(self, weighted: bool) -> list[Call]:
        return [
            Call(function, f"layer {place} ({_name(function)})", self.options, weighted)
            for number, entry in enumerate(self.functions)
            for place, function in _unnested(str(number), entry)
        ]


@contextmanager
def _own_torch_state() -> Iterator[None]:
    """Runs the checks without gradients, on the CPU, and without advancing the user's random generator."""
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.device("cpu"),
        torch.random.fork_rng(devices=[]),
    ):
        yield


def _listed(layers: Any) -> list[Function]:
    """Takes a list of layers, or one module, such as a whole model."""
    is_list = isinstance(layers, Iterable) and not isinstance(layers, str | dict | Tensor)
    listed = list(layers) if is_list else [layers]
    if not listed:
        raise PygError("from_pyg needs at least one layer")
    for number, layer in enumerate(listed):
        if isinstance(layer, type):
            raise PygError(f"layer {number} is the class {layer.__name__}; give an instance of it")
        if not callable(layer):
            raise PygError(f"layer {number} must be a torch module or a function, not {layer!r:.60}")
    return listed


def _copied(layers: list[Function]) -> list[Function]:
    """Copies the layers to the CPU, without what they remember of the graphs that they were run on."""
    modules = nn.ModuleList(layer for layer in layers if isinstance(layer, nn.Module))
    # torch cannot copy a result with a gradient, which a layer may have kept, such as its last attention weights.
    kept = [value for module in modules.modules() for value in vars(module).values() if isinstance(value, Tensor)]
    layers, modules = copy.deepcopy((layers, modules), {id(value): value.detach().clone() for value in kept})
    for module in modules.cpu().modules():
        if getattr(module, "cached", None) is True:
            vars(module).update({name: None for name in vars(module) if name.startswith("_cached")}, cached=False)
    return layers


def _unnested(place: str, layer: Function) -> Iterator[tuple[str, Function]]:
    """Yields the layers within an `nn.Sequential`, so that each may be a filter, or else the layer itself."""
    if type(layer) is nn.Sequential and len(layer):
        for number, inner in enumerate(layer):
            yield from _unnested(f"{place}.{number}", inner)
    else:
        yield place, layer


def _name(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _joins_a_filter(function: Function, layers: list[Layer], features: int) -> bool:
    """Adds an activation to the filter before it, and says whether it did. A first layer gets a filter of its own."""
    if not is_activation(function):
        return False
    if not layers:
        layers.append(PygFilter(nn.Identity(), features))
    if not isinstance(layers[-1], PygFilter):
        return False
    layers[-1].after.append(function)
    return True


def _give_shapes(call: Call, probe: Probe) -> None:
    """Lets a layer's lazy parameters, such as those of `GCNConv(-1, 8)`, take their shapes and their first values."""
    if any(map(nn.parameter.is_lazy, call.parameters())):
        modes = {module: module.training for module in call.modules()}
        inputs = probe.inputs
        whole_graph_answer(call.to(inputs.x.dtype).eval(), inputs)
        for module, mode in modes.items():
            module.training = mode


def _input_width(calls: list[Call]) -> int | None:
    """Gives the number of features that the layers up to the first with parameters take, if only one will do."""
    first = next((number for number, call in enumerate(calls) if list(call.parameters())), None)
    if first is None or any(map(nn.parameter.is_lazy, calls[first].parameters())):
        return None
    start = [copy.deepcopy(call).float().eval() for call in calls[: first + 1]]
    adjacency = GraphKind().example(np.random.default_rng(0))

    def fits(width: int) -> bool:
        with suppress(Exception):
            inputs = example_inputs(adjacency, Widths(width), torch.float32)
            for call in start:
                inputs = replace(inputs, x=whole_graph_answer(call, inputs))
            return len(inputs.x) <= NODES  # a `view` may turn too many features into more rows
        return False

    sizes = [size for parameter in start[-1].parameters() for size in parameter.shape[::-1]]
    # A width of 1 comes last, since it may fit only by broadcasting.
    likely = [size for size in dict.fromkeys(sizes) if size > 1]
    width = next(filter(fits, [*likely, *range(2, max(sizes, default=0)), 1]), None)
    if width is None or fits(width + 1) or (width > 2 and fits(width - 1)):
        return None
    return width
