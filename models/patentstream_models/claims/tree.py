"""A claim set as a tree: the live claims, each with the claims that it depends on."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from patentstream_models.claims.numbering import live_claims
from patentstream_models.claims.references import Reference, find_references, lacks_its_number

# "Any preceding claim" makes the list of dependencies quadratic in the number of claims.
MAX_EXPANDED_REFERENCES = 100_000
_MAX_NUMBERS_IN_WARNING = 10


class ClaimNode(NamedTuple):
    position: int
    number: int
    body: str
    status: str | None
    depends_on: list[int]
    reference_at: int | None
    """Where in `body` the first reference to another claim is."""


class ClaimTree(NamedTuple):
    claims: list[ClaimNode]
    warnings: list[str]


class _LiveNumbers:
    def __init__(self, numbers: Sequence[int]) -> None:
        self.uses = Counter(numbers)
        self._sorted = sorted(self.uses)
        self.budget = MAX_EXPANDED_REFERENCES

    def resolve(self, reference: Reference) -> tuple[list[int], bool]:
        """The numbers that are written out, with the live ones between; and whether all is well."""
        first, last, stated = reference.first, reference.last, reference.stated
        if stated and first == last:
            return [first], first in self.uses
        low, high = bisect_left(self._sorted, first), bisect_right(self._sorted, last)
        live = max(0, high - low)
        self.budget -= live
        if self.budget < 0 and live:
            found = [self._sorted[low], self._sorted[high - 1]]
        else:
            found = self._sorted[low:high]
        return ([first, last, *found], live > last - first) if stated else (found, live > 0)


def parse_claims(texts: Sequence[str]) -> ClaimTree:
    live = list(live_claims(texts))
    numbers = _LiveNumbers([claim.number for claim in live])
    nodes, dangling, forward, unnumbered = [], [], [], []
    for claim in live:
        parents: set[int] = set()
        reference_at, sound = None, True
        for reference in find_references(claim.body, claim.number):
            found, all_live = numbers.resolve(reference)
            if reference.excepted:
                parents.difference_update(found)
                continue
            parents.update(found)
            sound &= all_live
            if reference_at is None:
                reference_at = reference.at
        depends_on = sorted(parents)
        nodes.append(ClaimNode(*claim, depends_on, reference_at))
        if not sound:
            dangling.append(claim.number)
        if depends_on and depends_on[-1] >= claim.number:
            forward.append(claim.number)
        if reference_at is None and lacks_its_number(claim.body):
            unnumbered.append(claim.number)

    warnings = claim_warnings(
        {
            "refer to a claim that is cancelled or missing": dangling,
            "refer to themselves or to a later claim": forward,
            "refer to a claim without its number, and so count as independent": unnumbered,
            "share their number with another": [n for n, uses in numbers.uses.items() if uses > 1],
        }
    )
    if numbers.budget < 0:
        warnings.append(
            f"past {MAX_EXPANDED_REFERENCES:,} dependencies, a range is listed by its two ends"
        )
    return ClaimTree(nodes, warnings)


def claim_warnings(numbers_by_fault: Mapping[str, list[int]]) -> list[str]:
    return [f"claims that {fault}: {_listed(at)}" for fault, at in numbers_by_fault.items() if at]


def _listed(numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:_MAX_NUMBERS_IN_WARNING]))
    hidden = len(numbers) - _MAX_NUMBERS_IN_WARNING
    return f"{shown} and {hidden} more" if hidden > 0 else shown
