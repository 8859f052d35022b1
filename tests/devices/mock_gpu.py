"""Stands in for a GPU. Its tensors are really on the CPU, but say that they are not, and keep CUDA's rules."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda")
READS = {"item", "tolist", "cpu", "__bool__", "__int__", "__float__", "__index__", "equal"}
SHAPED_BY_VALUES = {"nonzero", "unique", "masked_select", "bincount"}
TAKE_BOTH = {"copy_", "_has_compatible_shallow_copy_type", "backward", "grad", "__set__"}


def holder(tensor):
    """Gives what says where a tensor is. All views of a dense one share that."""
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def is_there(value):
    return isinstance(value, Tensor) and getattr(holder(value), "is_on_the_gpu", False)


def put_there(value):
    if isinstance(value, Tensor):
        holder(value).is_on_the_gpu = True
    return value


def names_a_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value in ("cpu", "cuda"))


class MockGpu(TorchFunctionMode):
    """`reads` names each call for which a host would have had to wait, and `products` counts those made there."""

    def __init__(self):
        super().__init__()
        self.reads = []
        self.products = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = function.__name__
        leaves = tree_leaves([args, kwargs])
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        is_met = any(map(is_there, tensors))
        asked = (
            "cpu" if name == "cpu" else next((torch.device(one).type for one in leaves if names_a_device(one)), None)
        )
        if is_met and name == "__get__":
            answers = {"device": CUDA, "is_cpu": False, "is_cuda": True}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if is_met:
            self.check(name, tensors, asked)
        elif asked != "cuda" or name in ("_parse_to", "device"):
            return function(*args, **kwargs)

        args, kwargs = tree_map(lambda leaf: "cpu" if names_a_device(leaf) else leaf, (args, kwargs))
        result = function(*args, **kwargs)
        if asked and isinstance(result, Tensor) and is_there(result) != (asked == "cuda"):
            result = result.clone()
        if asked != "cpu" and name != "copy_":
            for leaf in tree_leaves(result):
                put_there(leaf)
        return result

    def check(self, name, tensors, asked):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        is_indexing = name in ("__getitem__", "__setitem__")
        by_mask = is_indexing and any(index.dtype is torch.bool for index in tensors[1:])
        if name in READS | SHAPED_BY_VALUES or by_mask or asked == "cpu":
            self.reads.append(name)
        self.products += name == "linear"
        left_behind = [tensor for tensor in tensors if tensor.ndim and not is_there(tensor)]
        if left_behind and name not in TAKE_BOTH and not (name == "__getitem__" and is_there(tensors[0])):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
