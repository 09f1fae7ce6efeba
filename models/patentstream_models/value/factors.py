"""The names of the value model's factors, and the presets for its architecture."""

from typing import NamedTuple

COUNTS = (
    "num_applicants",
    "num_backward_citations",
    "num_claims",
    "num_cpc_codes",
    "num_npl_citations",
    "family_countries",
    "family_size",
    "num_forward_citations",
    "num_inventors",
    "num_ipc_codes",
)
"""The ten factors of the paper."""
DENSE_FACTORS = (*COUNTS, "section")
NAMED_FACTORS = ("class", "priority_age", "parent_types", "owner")
FACTORS = (*DENSE_FACTORS, "text", *NAMED_FACTORS)


class Preset(NamedTuple):
    hidden: tuple[int, ...]
    factors: tuple[str, ...]

    def without(self, factors: tuple[str, ...]) -> Preset:
        return Preset(self.hidden, tuple(name for name in self.factors if name not in factors))


PRESETS = {"full": Preset((16, 8), FACTORS), "paper": Preset((6, 4), COUNTS)}
