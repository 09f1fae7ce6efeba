"""What the four networks have in common: numeric tensors in and out, wherever they run.

A model does the text work and calls its network once for a batch. The network is in the same
process, on numpy or on a GPU, or it is a Triton model of its own.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from patentstream_models.columns.arrays import Array
from patentstream_models.networks.devices import CPU, to_device, to_host

Tensors = dict[str, NDArray[Any]]
Network = Callable[[Tensors], Tensors]
"""Takes and gives arrays on the host."""

Arrays = Mapping[str, Array]
Forward = Callable[[Arrays, Arrays], Arrays]
"""From parameters and inputs to outputs, all of numpy or all of torch."""


class Input(NamedTuple):
    dtype: str
    dimensions: int = 1
    optional: bool = False


class Output(NamedTuple):
    dtype: str
    dimensions: int
    rows_of: str
    """The input whose number of rows it has. If that input is absent, so is this output."""


class Signature(NamedTuple):
    """A network's tensors.

    Dynamic batching merges calls by concatenating each input along its first axis. An input must
    therefore hold no index into another: ragged rows come with their sizes, not their offsets.
    """

    inputs: dict[str, Input]
    outputs: dict[str, Output]


def placed(forward: Forward, parameters: Tensors, device: str) -> Network:
    """The forward pass with its parameters: on numpy for the CPU, and on torch for a GPU."""
    if device == CPU:
        return lambda inputs: dict(forward(parameters, inputs))
    return with_torch(forward, parameters, device)


def with_torch(forward: Forward, parameters: Tensors, device: str) -> Network:
    import torch

    moved = on_device(parameters, device)
    return torch.inference_mode()(lambda inputs: on_host(forward(moved, on_device(inputs, device))))


def on_device(arrays: Tensors, device: str) -> dict[str, Array]:
    """As torch's tensors."""
    return {name: to_device(each, device) for name, each in arrays.items()}


def on_host(tensors: Arrays) -> Tensors:
    return {name: to_host(each) for name, each in tensors.items()}
