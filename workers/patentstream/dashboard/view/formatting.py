"""The Jinja filters that format numbers, times and the names of factors for an analyst."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

DAYS_A_YEAR = 365.25
_FACTORS = {
    "class": "Class",
    "section": "Section",
    "text": "Wording",
    "owner": "Owner",
    "num_applicants": "Applicants",
    "num_backward_citations": "Patents cited",
    "num_claims": "Number of claims",
    "num_cpc_codes": "Number of CPC codes",
    "num_forward_citations": "Later citations",
    "num_inventors": "Number of inventors",
    "num_ipc_codes": "Number of IPC codes",
    "num_npl_citations": "Literature cited",
    "national_stage_date": "Wait for national stage",
    "parent_types": "Parent applications",
    "prioritized": "Track One",
}


def _factor(name: str) -> str:
    return _FACTORS.get(name) or name.replace("_", " ").capitalize()


def _percent(share: float) -> str:
    """Never rounds to 0% or up to 100%. Halves round up, as the value filter expects."""
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share + 1e-9:.0%}"


def _width(share: float) -> str:
    return f"{min(max(share, 0), 1):.1%}"


def _signed(number: float, decimals: int = 1) -> str:
    """A number that rounds to zero gets no sign, or a word against the class could show a plus."""
    sign = "+" if round(number, decimals) else "z"
    return f"{number:{sign},.{decimals}f}".replace("-", "\u2212")


def _ago(moment: datetime) -> str:
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days ago"


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": _ago,
    "factor": _factor,
    "number": "{:,}".format,
    "percent": _percent,
    "signed": _signed,
    "width": _width,
    "years": lambda days: f"{days / DAYS_A_YEAR:.1f}",
}
