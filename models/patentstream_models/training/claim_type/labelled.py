"""Scores rules and model, together and each alone, on claims that come with a label."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from patentstream_models.claim_type.features import Questions
from patentstream_models.claim_type.opening import read_openings
from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.claim_type.types import ACTIVITIES, TYPES
from patentstream_models.events.claims import Category, Claim
from patentstream_models.events.filing import FilingText
from patentstream_models.features.table import Table
from patentstream_models.training.claim_type.evaluation_row import EvaluationRow
from patentstream_models.training.claim_type.scores import (
    DECIDERS,
    Types,
    accuracies,
    decider_of,
    strictly_right,
)
from patentstream_models.training.report import Report, Row

_WAYS = ("together", "rules_alone", "model_alone")


class _Answer(NamedTuple):
    types: Types
    category: Category | None


class _Scored(NamedTuple):
    row: EvaluationRow
    served: Claim
    answers: dict[str, _Answer]


def score_labelled(typer: ClaimTyper, rows: Sequence[EvaluationRow], report: Report) -> None:
    cases = _cases(typer, rows)
    if typed := [case for case in cases if case.row.types]:
        _score_types(typed, report)
    if categorised := [case for case in cases if case.row.label]:
        _score_categories(categorised, report)


def _cases(typer: ClaimTyper, rows: Sequence[EvaluationRow]) -> list[_Scored]:
    """A claim without a title or an abstract borrows those of the filing that has its `id`."""
    filings = {row.id: row for row in rows if row.title or row.abstract}
    labelled = [row for row in rows if row.types or row.label]
    if not labelled:
        return []
    texts = []
    for row in labelled:
        context = row if row.title or row.abstract else filings.get(row.id, row)
        texts.append(
            FilingText(title=context.title, abstract=context.abstract, claims=[row.claim or ""])
        )
    table = Table(texts)
    served = [
        claim for claims in typer.predict(table).objects(list[Claim]) for claim in claims or ()
    ]
    any_type = np.ones((len(texts), len(TYPES)), np.bool_)
    questions = Questions(
        read_openings(table.claims.body), table["title"], table["abstract"], any_type
    )
    estimates = typer.estimator.estimate(questions).objects()
    cases = []
    for row, claim, types in zip(labelled, served, estimates, strict=True):
        together = _Answer(claim.types, claim.category)
        rules_alone = together if claim.decided_by == "rule" else _Answer((), None)
        model_alone = _Answer(types, "activity" if types[0].type in ACTIVITIES else "product")
        answers = together, rules_alone, model_alone
        cases.append(_Scored(row, claim, dict(zip(_WAYS, answers, strict=True))))
    return cases


def _score_types(cases: list[_Scored], report: Report) -> None:
    accepted = [case.row.types or [] for case in cases]
    scores = {way: accuracies([c.answers[way].types for c in cases], accepted) for way in _WAYS}
    report.figures["type_labelled_claims"] = len(cases)
    report.figures["first_type_accepted"] = scores["together"]["strict"]
    report.tables["type_accuracy"] = [{"decided_by": way, **scores[way]} for way in _WAYS]
    report.tables["recall_by_type"] = [
        {"type": claim_type, "claims": len(some), **{way: _accepted(some, way) for way in _WAYS}}
        for claim_type in TYPES
        if (some := [case for case in cases if claim_type in (case.row.types or ())])
    ]
    report.tables["accepted_by_decider"] = [
        {
            "decided_by": decider,
            "claims": len(some),
            "probability": fmean(case.served.types[0].probability for case in some),
            "accepted": _accepted(some, "together"),
        }
        for decider in DECIDERS
        if (some := [case for case in cases if decider_of(case.served) == decider])
    ]


def _score_categories(cases: list[_Scored], report: Report) -> None:
    def agreement(way: str) -> float:
        return fmean(
            case.answers[way].category == ("activity" if case.row.label == "process" else "product")
            for case in cases
        )

    report.figures["category_labelled_claims"] = len(cases)
    report.figures["category_agrees"] = agreement("together")
    rows: list[Row] = [{"decided_by": way, "agrees": agreement(way)} for way in _WAYS]
    report.tables["category_accuracy"] = rows


def _accepted(cases: list[_Scored], way: str) -> float:
    return fmean(strictly_right(case.answers[way].types, case.row.types or ()) for case in cases)
