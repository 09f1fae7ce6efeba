"""The value factors of a filing. NaN stands for unknown."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from patentstream_models.cpc import SECTION_LABELS, main_class
from patentstream_models.enrichment.classification import Classification
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts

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
FACTORS = (*COUNTS, "section")
SECTIONS = tuple(SECTION_LABELS)


def factor_table(
    filings: Sequence[FilingFacts], classified: Sequence[Answer[Classification]]
) -> Tensor:
    """One column per factor: the logarithms of the counts, then the section's number."""
    return torch.tensor([_row(*each) for each in zip(filings, classified, strict=True)])


def _row(facts: FilingFacts, classified: Answer[Classification]) -> list[float]:
    countries = facts.family_countries
    derived = {
        "num_cpc_codes": facts.num_cpc_codes or _count_of_full_symbols(facts.cpc),
        "num_ipc_codes": _count_of_full_symbols(facts.ipc),
        "family_countries": len(set(countries)) if isinstance(countries, list) else countries,
    }
    counts = [derived[name] if name in derived else getattr(facts, name) for name in COUNTS]
    symbol = main_class(facts, classified)
    return [
        *(math.nan if count is None else math.log1p(count) for count in counts),
        SECTIONS.index(symbol[0]) if symbol else math.nan,
    ]


def _count_of_full_symbols(symbols: list[str] | None) -> int | None:
    """A list of bare sections or subclasses does not show how many codes there were."""
    return len(symbols) if symbols and all("/" in symbol for symbol in symbols) else None
