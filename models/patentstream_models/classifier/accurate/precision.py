"""Matrix products in the precisions that the encoder is served in."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

# Short of 127, which bfloat16 could round up to a number that a byte cannot hold.
_STEPS = 126
_INTEGERS = {2: torch.int16, 4: torch.int32}  # by their size in bytes


class Precision(NamedTuple):
    numbers: torch.dtype
    bytes_back: bool
    """Bytes move a word's relevance by 1% on the way back, but by 15% on the way ahead."""


FULL = Precision(torch.float32, bytes_back=False)
REDUCED = Precision(torch.bfloat16, bytes_back=True)
HALF = Precision(torch.float16, bytes_back=False)
"""For a GPU, where it is as fast as bfloat16 and eight times as fine."""


def has_bfloat16(device: torch.device) -> bool:
    """Where a CPU has to emulate it, it is many times slower. One that has it has VNNI too."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def best_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return HALF
    return REDUCED if has_bfloat16(device) else FULL


class FloatMatrix(nn.Module):
    weight: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, self.weight)


class ByteMatrix(nn.Module):
    """Each row of either factor has its own scale, so no row affects another's result."""

    weight: Tensor
    scale: Tensor

    def __init__(self, weight: Tensor, numbers: torch.dtype) -> None:
        super().__init__()
        rounded, scale = _in_bytes(weight.contiguous())
        self.register_buffer("weight", rounded, persistent=False)
        self.register_buffer("scale", scale.T.to(numbers), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        rounded, scale = _in_bytes(values)
        product = torch._int_mm(rounded, self.weight.T).to(self.scale.dtype)
        return product.mul_(self.scale).mul_(scale)


class WideLinear(nn.Linear):
    """Sums in float64, so that not even the last bit of a row depends on the rows beside it.

    That bit would tip the roundings of a reduced precision, and show in the third digit.
    """

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values.double(), self.weight.double(), self.bias.double()).float()

    def back(self, gradient: Tensor) -> Tensor:
        return (gradient.double() @ self.weight.double()).float()


def _in_bytes(rows: Tensor) -> tuple[Tensor, Tensor]:
    # The bits of positive floats are in the same order as integers, which are compared faster.
    as_integers = rows.abs().view(_INTEGERS[rows.element_size()])
    scale = as_integers.amax(-1, keepdim=True).view(rows.dtype).clamp_(min=1e-30) / _STEPS
    return (rows / scale).round_().to(torch.int8), scale
