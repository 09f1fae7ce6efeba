"""Weak supervision: claims labelled by the rules, for the model to learn from and be scored on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.features import Questions
from patentstream_models.claim_type.inheritance import trace_types
from patentstream_models.claim_type.lexicon import MEDIUM_WORDS
from patentstream_models.claim_type.opening import Openings, read_openings
from patentstream_models.claim_type.types import CONFIDENCES, NONE, THINGS, TYPES
from patentstream_models.claim_type.word_lists import WordLists
from patentstream_models.columns.spans import Spans
from patentstream_models.events.claims import ClaimType, Confidence
from patentstream_models.events.filing import FilingText, TrainingRow
from patentstream_models.patents.claims.live import read_claims
from patentstream_models.patents.claims.tree import read_tree
from patentstream_models.training.sampling import BoundedSample

# The sample's budget, about 12,000 usual filings. Each row also counts for a fixed overhead.
MAX_CHARS, _CHARS_PER_ROW = 120_000_000, 3_000


class ClaimExample(NamedTuple):
    """A claim that a rule has labelled, with its type word hidden as if no rule applied."""

    target: str
    rest: str
    hidden: str
    """The words that the rule took its label from, which `target` lacks."""
    title: str | None
    abstract: str | None
    label: ClaimType
    confidence: Confidence
    possible: tuple[ClaimType, ...] = TYPES


def sample_of(rows: Iterable[TrainingRow]) -> list[TrainingRow]:
    """The rows with claims, one for each id. Beyond the budget, a random sample of them."""
    sample = BoundedSample[TrainingRow](MAX_CHARS)
    for row in rows:
        if row.claims:
            chars = len(row.abstract or "") + sum(map(len, row.claims))
            sample.add(row.model_copy(update={"metadata": None}), _CHARS_PER_ROW + chars)
    return list({row.id: row for row in sample.items()}.values())


def rule_labelled(filings: Iterable[FilingText]) -> Iterator[ClaimExample]:
    """An example for each claim that inherits no type and that a rule labels."""
    for batch in batched(filings, 128):
        claims = read_claims([filing.claims for filing in batch])
        _, is_own, by_rule = trace_types(claims.body, read_tree(claims))
        ruled = (is_own & (by_rule.type != NONE)).nonzero()[0]
        targets, rests = read_openings(claims.body.rows(ruled))
        for row, target, rest in zip(ruled, targets.text.strings(), rests.strings(), strict=True):
            filing, label = batch[claims.filing[row]], TYPES[by_rule.type[row]]
            shown, hidden = _without_type_word(target.split(), label)
            confidence = CONFIDENCES[by_rule.confidence[row]]
            yield ClaimExample(
                shown, rest, hidden, filing.title, filing.abstract, label, confidence
            )


def _without_type_word(target: list[str], label: ClaimType) -> tuple[str, str]:
    """The words of the target that are left, and those that are hidden."""
    hidden = [word for word in target if label == "medium" and word in MEDIUM_WORDS] + target[-1:]
    return " ".join(word for word in target if word not in hidden), " ".join(hidden)


def as_served(examples: Iterable[ClaimExample]) -> list[ClaimExample]:
    """Only the product claims, limited to product types, like nearly all that the model serves."""
    return [example._replace(possible=THINGS) for example in examples if example.label in THINGS]


def questions_of(examples: Sequence[ClaimExample]) -> Questions:
    targets = WordLists(Spans.of(example.target for example in examples))
    return Questions(
        Openings(targets, Spans.of(example.rest for example in examples)),
        [example.title for example in examples],
        [example.abstract for example in examples],
        np.array([[each in example.possible for each in TYPES] for example in examples]),
        WordLists(Spans.of(example.hidden for example in examples)),
    )
