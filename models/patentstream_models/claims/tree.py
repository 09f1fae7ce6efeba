"""A claim set as a tree: the live claims, each with the claims that it depends on."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from patentstream_models.claims.numbering import live_claims
from patentstream_models.claims.references import find_references

# "Any preceding claim" makes the list of dependencies quadratic in the number of claims.
MAX_EXPANDED_REFERENCES = 100_000
_MAX_NUMBERS_IN_WARNING = 10


class ClaimNode(NamedTuple):
    position: int
    number: int
    body: str
    depends_on: list[int]


class ClaimTree(NamedTuple):
    claims: list[ClaimNode]
    warnings: list[str]


def parse_claims(texts: Sequence[str]) -> ClaimTree:
    live = list(live_claims(texts))
    known = {claim.number for claim in live}
    numbers = sorted(known)
    budget = MAX_EXPANDED_REFERENCES
    nodes = []
    for claim in live:
        parents: set[int] = set()
        for span in find_references(claim.body, claim.number):
            low, high = bisect_left(numbers, span.first), bisect_right(numbers, span.last)
            budget -= high - low
            if low < high:
                parents.update(
                    numbers[low:high] if budget >= 0 else (numbers[low], numbers[high - 1])
                )
            elif span.stated:
                parents.add(span.first)
        nodes.append(ClaimNode(*claim, sorted(parents)))

    faults = {
        "refer to a claim that is cancelled or missing": [
            node.number for node in nodes if not known.issuperset(node.depends_on)
        ],
        "refer to themselves or to a later claim": [
            node.number for node in nodes if node.depends_on and node.depends_on[-1] >= node.number
        ],
    }
    warnings = [f"claims that {fault}: {_listed(at)}" for fault, at in faults.items() if at]
    if budget < 0:
        warnings.append(
            f"past {MAX_EXPANDED_REFERENCES:,} dependencies, a range is listed by its two ends"
        )
    return ClaimTree(nodes, warnings)


def _listed(numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:_MAX_NUMBERS_IN_WARNING]))
    hidden = len(numbers) - _MAX_NUMBERS_IN_WARNING
    return f"{shown} and {hidden} more" if hidden > 0 else shown
