"""The paper's two ways to score a claim's types."""

from collections.abc import Collection, Sequence
from statistics import fmean

from patentstream_models.events.claims import Claim, ClaimType, TypeProbability

Types = Sequence[TypeProbability]
"""Empty where nothing decided, which counts as wrong."""

DECIDERS = ("parent", "rule, high", "rule, medium", "rule, low", "model")


def strictly_right(found: Types, accepted: Collection[ClaimType]) -> bool:
    return bool(found) and found[0].type in accepted


def right_as_revised(found: Types, accepted: Collection[ClaimType]) -> bool:
    """The paper's revised score: either of two types may match, and a use counts as a method.

    Its third revision, that product-by-process is `process`, is built into the types themselves.
    """

    def merged(claim_type: ClaimType) -> ClaimType:
        return "method" if claim_type == "use" else claim_type

    return not {merged(each.type) for each in found}.isdisjoint(map(merged, accepted))


def accuracies(
    found: Sequence[Types], accepted: Sequence[Collection[ClaimType]]
) -> dict[str, float]:
    pairs = list(zip(found, accepted, strict=True))
    return {
        "strict": fmean(strictly_right(*pair) for pair in pairs),
        "revised": fmean(right_as_revised(*pair) for pair in pairs),
    }


def decider_of(claim: Claim) -> str:
    return f"rule, {claim.confidence}" if claim.confidence else claim.decided_by
