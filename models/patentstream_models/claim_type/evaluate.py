"""Scores the claim model against the rules, and the claim parser against the office's markup."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import get_args

from patentstream_models.claim_type.features import without_type_word
from patentstream_models.claim_type.rules import Opening, apply_rules, plainly_narrows, read_opening
from patentstream_models.claim_type.serve import ClaimTyper
from patentstream_models.claims.tree import parse_claims
from patentstream_models.enrichment.claims import ClaimType
from patentstream_models.filing import TrainingRow
from patentstream_models.store import Weights
from patentstream_models.training import require_rows


def rule_labelled(rows: Iterable[TrainingRow]) -> Iterator[tuple[Opening, ClaimType]]:
    """The claims that name a thing of their own and that a rule settles, less the type word."""
    for row in rows:
        for claim in parse_claims(row.claims or []).claims:
            if plainly_narrows(claim.body):
                continue
            opening = read_opening(claim.body)
            if ruling := apply_rules(opening):
                yield without_type_word(opening), ruling.type


def evaluate(weights: Weights, rows: Iterable[TrainingRow]) -> dict[str, float]:
    rows = list(rows)
    labelled = list(rule_labelled(rows))
    require_rows(labelled, "claims that a rule settles")
    openings = [opening for opening, _ in labelled]
    estimates = ClaimTyper(weights).estimate(openings, [get_args(ClaimType)] * len(openings))
    metrics = {
        "rule_labelled_claims": len(labelled),
        "model_agrees_with_rules": fmean(
            types[0].type == label for types, (_, label) in zip(estimates, labelled, strict=True)
        ),
    }
    if agreements := list(_dependencies_agree(rows)):
        metrics["dependencies_agree_with_office"] = fmean(agreements)
    return metrics


def _dependencies_agree(rows: list[TrainingRow]) -> Iterator[bool]:
    """For a range the office links only some claims, so its references need only be among ours."""
    for row in rows:
        marked = row.outcome.claim_refs if row.outcome else None
        if marked and row.claims and len(marked) == len(row.claims):
            for claim in parse_claims(row.claims).claims:
                theirs = set(marked[claim.position])
                yield bool(theirs) == bool(claim.depends_on) and theirs <= set(claim.depends_on)
