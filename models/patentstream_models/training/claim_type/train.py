"""Trains each variant of the transformer on claims that the rules label, and keeps the best."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import chain, product
from typing import NamedTuple, get_args

from patentstream_models.claim_type.estimate import Estimator
from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.claim_type.types import Shares, Variant
from patentstream_models.names import CLAIM_TYPE
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.repository.store import Weights
from patentstream_models.training.claim_type.evaluate import score_filings
from patentstream_models.training.claim_type.examples import (
    ClaimExample,
    as_served,
    questions_of,
    rule_labelled,
    sample_of,
)
from patentstream_models.training.claim_type.fit import calibrate, fit
from patentstream_models.training.claim_type.scores import accuracies
from patentstream_models.training.common import (
    MIN_TRAINING_ROWS,
    MIN_VALIDATION_ROWS,
    Sources,
    Track,
    Trained,
    is_held_out,
    require_rows,
)
from patentstream_models.training.versions.recipe import Recipe

# About what 25 filings give, so that an excerpt of a weekly file is enough to try training.
_FEWEST_CLAIMS, _FEWEST_HELD_OUT = 40, 5


class _Candidate(NamedTuple):
    weights: Weights
    shares: Shares
    scores: dict[str, float]


def recipe(
    selection: Selection = DEFAULTS, *, variant: Variant | None = None, shares: Shares | None = None
) -> Recipe:
    """Every choice is tried for an option that is None."""
    variants = [variant] if variant else get_args(Variant)
    return Recipe(
        CLAIM_TYPE,
        selection,
        partial(train, variants=variants, shares=[shares] if shares else get_args(Shares)),
        score=lambda weights, rows: score_filings(ClaimTyper(weights), rows).figures,
        can_score=lambda row: row.claims,
    )


def train(
    sources: Sources, track: Track, variants: Sequence[Variant], shares: Sequence[Shares]
) -> Trained:
    rows = sample_of(chain.from_iterable(sources))
    validation = [row for row in rows if is_held_out(row)]
    examples = _surest(list(rule_labelled(row for row in rows if not is_held_out(row))))
    held_out = _most_like_service(list(rule_labelled(validation)))
    _require_enough(examples, held_out)

    candidates = [
        _calibrated(fit(examples, variant, share, track), share, held_out)
        for variant, share in product(variants, shares)
    ]
    best = max(candidates, key=lambda each: each.scores["strict"] + each.scores["revised"])
    weights = best.weights
    weights.config["comparison"] = [
        {
            "variant": candidate.weights.config["variant"],
            "shares": candidate.shares,
            **{name: round(score, 4) for name, score in candidate.scores.items()},
            "kept": "yes" if candidate is best else "no",
        }
        for candidate in candidates
    ]
    metrics = {"training_claims": len(examples), "validation_claims": len(held_out)} | {
        f"{candidate.weights.config['variant']}_{candidate.shares}_{name}": score
        for candidate in candidates
        for name, score in candidate.scores.items()
    }
    return Trained(weights, score_filings(ClaimTyper(weights), validation).figures | metrics)


def _require_enough(examples: list[ClaimExample], held_out: list[ClaimExample]) -> None:
    what = "claims that plainly name their type"
    require_rows(examples, what, _FEWEST_CLAIMS)
    require_rows(held_out, f"held-out {what}", _FEWEST_HELD_OUT)
    if len(examples) < MIN_TRAINING_ROWS or len(held_out) < MIN_VALIDATION_ROWS:
        logging.getLogger(__name__).warning(
            "Only %d %s: enough to try training, and too few for a model to use",
            len(examples),
            what,
        )


def _surest(examples: list[ClaimExample]) -> list[ClaimExample]:
    sure = [example for example in examples if example.confidence == "high"]
    return sure if len(sure) >= MIN_TRAINING_ROWS else examples


def _most_like_service(examples: list[ClaimExample]) -> list[ClaimExample]:
    """In serving, the model gets only the claims that the rules are not sure of."""
    wordy = [example for example in examples if example.confidence != "high"]
    return wordy if len(wordy) >= MIN_VALIDATION_ROWS else examples


def _calibrated(weights: Weights, shares: Shares, held_out: list[ClaimExample]) -> _Candidate:
    log_loss = calibrate(weights, as_served(held_out) or held_out)
    found = Estimator(weights).estimate(questions_of(held_out)).objects()
    scores = accuracies(found, [[example.label] for example in held_out])
    return _Candidate(weights, shares, scores | {"log_loss": log_loss})
