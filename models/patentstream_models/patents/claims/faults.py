"""Warnings that list the claims with a fault."""

from collections.abc import Iterable

from patentstream_models.columns.types import Warnings
from patentstream_models.patents.claims.live import LiveClaims

_MAX_NUMBERS_IN_WARNING = 10


def add_in_claim_order(
    warnings: Warnings, claims: LiveClaims, faults: Iterable[tuple[int, str]]
) -> None:
    """Takes the row of each claim at fault, with words that complete "claims that"."""
    numbers: dict[tuple[int, str], list[int]] = {}
    for row, fault in faults:
        numbers.setdefault((claims.filing.item(row), fault), []).append(claims.number.item(row))
    for (filing, fault), listed in numbers.items():
        warnings.setdefault(filing, []).append(f"claims that {fault}: {_listed(listed)}")


def _listed(numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:_MAX_NUMBERS_IN_WARNING]))
    hidden = len(numbers) - _MAX_NUMBERS_IN_WARNING
    return f"{shown} and {hidden} more" if hidden > 0 else shown
