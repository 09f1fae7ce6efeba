"""A stand-in for CUDA that computes on the CPU, refuses what CUDA refuses, and counts transfers.

A tensor is on the device if its storage is marked, so views and parameters follow by themselves.
It shows that tensors are where they must be. It says nothing about CUDA's kernels or speed.
"""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from patentstream_models.networks import devices

GPU = torch.device("cuda", 0)
_READ_BACK = {"tolist", "item", "__bool__", "__int__", "__float__", "__index__"}
_SIZED_BY_VALUES = {"nonzero", "masked_select", "unique", "bincount", "repeat_interleave"}
_PRODUCTS = {"linear", "matmul"}
_MAY_MIX = {"__set__", "_has_compatible_shallow_copy_type", "_parse_to"}


class SimulatedGpu(TorchFunctionMode):
    uploads = 0
    waits = 0
    """Downloads, and whatever else makes the host wait for the device."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__" and is_on_gpu(args[0]):
            faked = {"device": GPU, "is_cpu": False}
            if function.__self__.__name__ in faked:
                return faked[function.__self__.__name__]
        if name in _MAY_MIX:
            return function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._move(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)

        operands = tree_leaves((args, kwargs))
        if name in ("__getitem__", "__setitem__") and is_on_gpu(args[0]):
            self._index(tree_leaves(args[1]))
            operands = [args[0], *args[2:]]
        on_gpu = any(map(is_on_gpu, operands))
        if on_gpu:
            if name in ("numpy", "__array__"):
                raise TypeError("can't convert a cuda:0 tensor to numpy")
            if any(map(_is_host_array, operands)):
                raise RuntimeError(f"{name} found at least two devices, cuda:0 and cpu")
            self.waits += name in _READ_BACK | _SIZED_BY_VALUES and "output_size" not in kwargs
        if kwargs.get("device") is not None:
            on_gpu, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", "cpu"
            self.uploads += on_gpu and name in ("tensor", "as_tensor")
        if on_gpu and name in _PRODUCTS and args[0].dtype == args[1].dtype == torch.float16:
            # As a GPU does it, and many times faster than a CPU's own way.
            return _marked(function(*tree_map_only(torch.Tensor, torch.Tensor.float, args)).half())
        result = function(*args, **kwargs)
        return _marked(result) if on_gpu else result

    def _move(self, tensor, *args, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        was_on_gpu = is_on_gpu(tensor)
        on_gpu = device.type == "cuda" if device else was_on_gpu
        self.uploads += on_gpu > was_on_gpu
        self.waits += on_gpu < was_on_gpu
        moved = tensor.to(dtype or tensor.dtype, copy=on_gpu != was_on_gpu)
        return _marked(moved) if on_gpu else moved

    def _index(self, indices):
        """CUDA fetches indices from the host, and has to count those of a mask."""
        self.uploads += sum(map(_is_host_array, indices))
        self.waits += sum(is_on_gpu(each) and each.dtype == torch.bool for each in indices)


def is_on_gpu(value):
    return isinstance(value, torch.Tensor) and hasattr(value.untyped_storage(), "is_simulated")


def _is_host_array(value):
    """A single number may come from the host."""
    return isinstance(value, torch.Tensor | np.ndarray) and value.ndim > 0 and not is_on_gpu(value)


def _marked(result):
    for each in tree_leaves(result):
        if isinstance(each, torch.Tensor):
            each.untyped_storage().is_simulated = True
    return result


@contextmanager
def simulated_gpu():
    one_gpu = {"is_available": lambda: True, "device_count": lambda: 1, "set_device": lambda _: 0}
    with (
        mock.patch.object(devices, "_gpus_of_driver", return_value=1),
        mock.patch.multiple(torch.cuda, **one_gpu),
        SimulatedGpu() as gpu,
    ):
        yield gpu
