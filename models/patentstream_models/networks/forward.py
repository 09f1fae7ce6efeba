"""Runs a forward pass, which is written once, on numpy or on torch."""

from collections.abc import Callable, Mapping

from patentstream_models.columns.arrays import Array
from patentstream_models.names import CPU
from patentstream_models.networks import Network, Tensors
from patentstream_models.networks.devices import to_device, to_host

Arrays = Mapping[str, Array]
Forward = Callable[[Arrays, Arrays], Arrays]
"""From parameters and inputs to outputs, all of numpy or all of torch."""


def placed(forward: Forward, parameters: Tensors, device: str) -> Network:
    """The forward pass with its parameters: on numpy for the CPU, and on torch for a GPU."""
    if device == CPU:
        return lambda inputs: dict(forward(parameters, inputs))
    return with_torch(forward, parameters, device)


def with_torch(forward: Forward, parameters: Tensors, device: str) -> Network:
    import torch

    moved = on_device(parameters, device)
    return torch.inference_mode()(lambda inputs: on_host(forward(moved, on_device(inputs, device))))


def linear(parameters: Arrays, layer: str, inputs: Array) -> Array:
    """A dense layer, stored as torch's `nn.Linear` stores it."""
    return inputs @ parameters[f"{layer}.weight"].T + parameters[f"{layer}.bias"]


def on_device(arrays: Tensors, device: str) -> dict[str, Array]:
    """As torch's tensors."""
    return {name: to_device(each, device) for name, each in arrays.items()}


def on_host(tensors: Arrays) -> Tensors:
    return {name: to_host(each) for name, each in tensors.items()}
