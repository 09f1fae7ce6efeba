"""The precisions that the encoder is served in, and their matrix products, int8 included."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

# Not 127, because bfloat16 could round a scaled value up to 128, which overflows int8.
_INT8_MAX = 126
_INTEGERS = {2: torch.int16, 4: torch.int32}  # by their size in bytes


class Precision(NamedTuple):
    dtype: torch.dtype
    int8_backward: bool
    """int8 is safe in the backward pass (1% error in relevance), but not in the forward (15%)."""


FULL = Precision(torch.float32, int8_backward=False)
REDUCED = Precision(torch.bfloat16, int8_backward=True)
HALF = Precision(torch.float16, int8_backward=False)
"""For a GPU, where float16 is as fast as bfloat16 and has three more bits of precision."""


def has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower. A CPU with native support also has int8 (VNNI)."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def best_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return HALF
    return REDUCED if has_bfloat16(device) else FULL


class FloatProduct(nn.Module):
    weight: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, self.weight)


class Int8Product(nn.Module):
    """Dynamic int8 quantisation, with a scale for each row, so no row affects another's result."""

    weight: Tensor
    scale: Tensor

    def __init__(self, weight: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        rounded, scale = _quantised(weight.contiguous())
        self.register_buffer("weight", rounded, persistent=False)
        self.register_buffer("scale", scale.T.to(dtype), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        rounded, scale = _quantised(values)
        product = torch._int_mm(rounded, self.weight.T).to(self.scale.dtype)
        return product.mul_(self.scale).mul_(scale)


class Float64Linear(nn.Linear):
    """Accumulates in float64, so that not even a row's last bit depends on the rest of the batch.

    Later rounding to a reduced precision would magnify that bit, up to the third digit.
    """

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values.double(), self.weight.double(), self.bias.double()).float()

    def backward(self, gradient: Tensor) -> Tensor:
        return (gradient.double() @ self.weight.double()).float()


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    # Positive floats sort like their bit patterns, and the maximum of integers is faster to find.
    as_integers = rows.abs().view(_INTEGERS[rows.element_size()])
    scale = as_integers.amax(-1, keepdim=True).view(rows.dtype).clamp_(min=1e-30) / _INT8_MAX
    return (rows / scale).round_().to(torch.int8), scale
