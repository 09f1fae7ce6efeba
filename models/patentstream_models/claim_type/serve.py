"""Types the claims of a batch of filings."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch

from patentstream_models.claim_type.features import passages
from patentstream_models.claim_type.rules import (
    Opening,
    apply_rules,
    category_of,
    plainly_narrows,
    possible_types,
    read_opening,
)
from patentstream_models.claims.tree import ClaimNode, parse_claims
from patentstream_models.enrichment.claims import (
    Category,
    Claim,
    ClaimType,
    DecidedBy,
    TypeProbability,
)
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingText
from patentstream_models.store import Weights
from patentstream_models.text.network import BagNetwork

_SECOND_TYPE_FROM = 0.25


class _Plan(NamedTuple):
    """Where a claim's type comes from: the claim at `parent`, or else its own opening."""

    node: ClaimNode
    parent: int | None
    opening: Opening


class ClaimTyper:
    def __init__(self, weights: Weights) -> None:
        self.version = weights.version
        self.network = BagNetwork.from_weights(weights)

    def predict(self, filings: Sequence[FilingText]) -> list[Answer[list[Claim]]]:
        trees = [parse_claims(filing.claims or []) for filing in filings]
        plans = [_plan(tree.claims) for tree in trees]
        own = [step.opening for plan in plans for step in plan if step.parent is None]
        rulings = [apply_rules(opening) for opening in own]
        unsettled = [opening for opening, ruling in zip(own, rulings, strict=True) if not ruling]
        estimates = self.estimate(unsettled, [possible_types(opening) for opening in unsettled])
        next_ruling, next_estimate = iter(rulings), iter(estimates)

        answers = []
        for tree, plan in zip(trees, plans, strict=True):
            claims: list[Claim] = []
            for node, parent, _ in plan:
                if parent is not None:
                    claim = _claim(node, "parent", claims[parent].category, claims[parent].types)
                elif ruling := next(next_ruling):
                    types = [TypeProbability(type=ruling.type, probability=1.0)]
                    claim = _claim(node, "rule", ruling.category, types)
                else:
                    types = next(next_estimate)
                    claim = _claim(node, "model", category_of(types[0].type), types)
                claims.append(claim)
            warnings = tree.warnings if claims else ["the filing has no live claims"]
            answers.append(
                Answer[list[Claim]](version=self.version, part=claims or None, warnings=warnings)
            )
        return answers

    def estimate(
        self, openings: Sequence[Opening], possible: Sequence[Sequence[ClaimType]]
    ) -> list[list[TypeProbability]]:
        """The model's one or two likeliest types for each opening."""
        if not openings:
            return []
        bags = self.network.vocabulary.encode([passages(opening) for opening in openings])
        labels = cast(list[ClaimType], self.network.labels)
        allowed = torch.tensor([[label in each for label in labels] for each in possible])
        best = self.network(bags).where(allowed, -torch.inf).softmax(1).topk(2)
        return [
            [
                TypeProbability(type=labels[at], probability=round(probability, 4))
                for rank, (at, probability) in enumerate(zip(*row, strict=True))
                if rank == 0 or probability >= _SECOND_TYPE_FROM
            ]
            for row in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]


def _plan(nodes: list[ClaimNode]) -> list[_Plan]:
    """Only an earlier claim can be a parent, so a cycle of references cannot be followed."""
    plan: list[_Plan] = []
    place_of: dict[int, int] = {}
    for node in nodes:
        parent = next((place_of[n] for n in node.depends_on if n in place_of), None)
        if parent is not None and plainly_narrows(node.body):
            opening = plan[parent].opening
        else:
            opening = read_opening(node.body)
            if parent is not None and opening.head[-1:] != plan[parent].opening.head[-1:]:
                parent = None  # "A medium storing instructions to perform the method of claim 1"
        place_of[node.number] = len(plan)
        plan.append(_Plan(node, parent, opening))
    return plan


def _claim(
    node: ClaimNode, decided_by: DecidedBy, category: Category, types: list[TypeProbability]
) -> Claim:
    return Claim(
        number=node.number,
        index=node.position,
        depends_on=node.depends_on,
        decided_by=decided_by,
        category=category,
        types=types,
    )
