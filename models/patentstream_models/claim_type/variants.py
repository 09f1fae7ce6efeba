"""The models that training compares. No torch here, so that `--help` can list them."""

from typing import Literal

Variant = Literal["claim", "title", "abstract"]
"""The last field that is read. They are the paper's PCTR_V1, V2 and V3."""

Shares = Literal["natural", "balanced"]
"""How often each type is drawn in training: as often as it occurs, or all equally."""
