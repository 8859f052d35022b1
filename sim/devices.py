"""Runs torch code on a GPU, although worlds, link models and users' programs make some of their tensors from numpy."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from sim.errors import InputError, RunError

Value = TypeVar("Value")

TO_NUMPY = ("numpy", "__array__")
MOVING = ("to", "copy_", "__set__", "_has_compatible_shallow_copy_type")  # these are meant for two devices

_following: ContextVar["Following | None"] = ContextVar("following", default=None)


def require_gpu() -> None:
    if not torch.backends.cuda.is_built():
        raise InputError(f"this torch, {torch.__version__}, was built without CUDA; install one with it, or use cpu")
    if not torch.cuda.is_available():
        raise InputError("torch finds no GPU on this machine; use cpu")


@contextmanager
def on_device(device: str) -> Iterator[None]:
    """Within this, tensors of the host and of the device may be mixed."""
    with ExitStack() as cleanup:
        if device != "cpu":
            cleanup.callback(_following.reset, _following.set(cleanup.enter_context(Following(device))))
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise RunError(f"the GPU's memory is full; take fewer nodes, episodes or steps at once. {error}") from None


@contextmanager
def without_mixing() -> Iterator[None]:
    """Suspends `on_device` for a compiled step, which mixes nothing. The compiler could not see through it."""
    with ExitStack() as cleanup:
        if (mode := _following.get()) is not None:
            mode.__exit__(None, None, None)
            cleanup.callback(mode.__enter__)
        yield


def on_host(value: Value) -> Value:
    """Gives a copy of any object, with each tensor in it on the host."""
    with _CopyingToHost():
        return deepcopy(value)


class _CopyingToHost(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].cpu() if function is Tensor.__deepcopy__ else function(*args, **(kwargs or {}))


class Following(TorchFunctionMode):
    """Copies a host tensor to the device where an operation meets both kinds, and a tensor to the host for numpy.

    An operation that writes into a host tensor takes the others to the host instead. Gradients pass either way.
    """

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if name in TO_NUMPY:
            return function(args[0].cpu(), *args[1:], **kwargs)
        tensors = _tensors_in([*args, *kwargs.values()])
        if name in MOVING or len({tensor.is_cpu for tensor in tensors}) < 2:
            return function(*args, **kwargs)
        writes_into_host = tensors[0].is_cpu and _works_in_place(name)
        device = "cpu" if writes_into_host else self.device
        return function(*_moved(args, device), **{key: _moved(value, device) for key, value in kwargs.items()})


def _works_in_place(name: str) -> bool:
    if name.startswith("__"):
        return name == "__setitem__" or (name.startswith("__i") and name not in ("__invert__", "__index__", "__int__"))
    return name.endswith("_")


def _tensors_in(value: Any) -> list[Tensor]:
    if type(value) in (list, tuple):
        return [tensor for part in value for tensor in _tensors_in(part)]
    return [value] if isinstance(value, Tensor) else []


def _moved(value: Any, device: str) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_moved(part, device) for part in value)
    return value.to(device) if isinstance(value, Tensor) else value
