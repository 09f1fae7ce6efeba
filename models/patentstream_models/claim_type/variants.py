"""The model variants that training compares. It imports no torch, so `--help` can list them."""

from typing import Literal

Variant = Literal["claim", "title", "abstract"]
"""The last field that the model reads. These are the paper's PCTR_V1, V2 and V3."""

Shares = Literal["natural", "balanced"]
"""How often each type is drawn in training: as often as it occurs, or all equally."""
