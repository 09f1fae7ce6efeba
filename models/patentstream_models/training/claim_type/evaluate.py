"""Scores the parser against the office's markup, and the model against rules and labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from statistics import fmean

from patentstream_models.claim_type.estimate import Estimator
from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.events.claims import Claim
from patentstream_models.events.filing import TrainingRow
from patentstream_models.features.table import Table
from patentstream_models.repository.store import Weights
from patentstream_models.training.claim_type.evaluation_row import EvaluationRow
from patentstream_models.training.claim_type.examples import as_served, questions_of, rule_labelled
from patentstream_models.training.claim_type.labelled import score_labelled
from patentstream_models.training.claim_type.scores import DECIDERS, accuracies, decider_of
from patentstream_models.training.common import require_rows
from patentstream_models.training.reliability import (
    calibration_error,
    draw_reliability,
    reliability,
)
from patentstream_models.training.report import Report


def evaluate(weights: Weights, rows: Iterable[EvaluationRow]) -> Report:
    """A figure is left out if the rows lack the labels or the markup that it needs."""
    rows = list(rows)
    typer = ClaimTyper(weights)
    report = score_filings(typer, rows)
    score_labelled(typer, rows, report)
    require_rows(report.figures, "filings with live claims, or labelled claims")
    report.tables["models_compared_in_training"] = weights.config["comparison"]
    return report


def score_filings(typer: ClaimTyper, rows: Sequence[TrainingRow]) -> Report:
    report = Report({})
    deciders: Counter[str] = Counter()
    agreements: list[bool] = []
    for batch in batched(rows, 128):
        found = typer.predict(Table(batch)).objects(list[Claim])
        for row, claims in zip(batch, found, strict=True):
            deciders.update(map(decider_of, claims or ()))
            agreements += _dependencies_agree(row, claims or ())
    if total := deciders.total():
        report.figures["live_claims"] = total
        report.tables["claims_by_decider"] = [
            {"decided_by": each, "claims": deciders[each], "share": deciders[each] / total}
            for each in DECIDERS
        ]
    if agreements:
        report.figures["dependencies_agree_with_office"] = fmean(agreements)
    _score_against_rules(typer.estimator, rows, report)
    return report


def _dependencies_agree(row: TrainingRow, claims: Sequence[Claim]) -> Iterator[bool]:
    """The office marks up only part of a range of claims, so a subset of ours counts as equal."""
    marked = row.outcome.claim_refs if row.outcome else None
    if marked and row.claims and len(marked) == len(row.claims):
        for claim in claims:
            theirs = set(marked[claim.index])
            yield bool(theirs) == bool(claim.depends_on) and theirs <= set(claim.depends_on)


def _score_against_rules(model: Estimator, rows: Sequence[TrainingRow], report: Report) -> None:
    if examples := list(rule_labelled(rows)):
        found = model.estimate(questions_of(examples)).objects()
        scores = accuracies(found, [[example.label] for example in examples])
        report.figures["rule_labelled_claims"] = len(examples)
        report.figures["model_agrees_with_rules"] = scores["strict"]
        report.figures["model_agrees_with_rules_as_revised"] = scores["revised"]
    if things := as_served(example for example in examples if example.confidence != "high"):
        found = model.estimate(questions_of(things)).objects()
        firsts = zip((types[0] for types in found), things, strict=True)
        bins = reliability((first.probability, first.type == each.label) for first, each in firsts)
        report.figures["calibration_error"] = calibration_error(bins)
        report.tables["reliability"] = [
            {"probability": probability, "right": right, "claims": claims}
            for probability, right, claims in bins
        ]
        title = "Claims to things, with the type word hidden"
        report.plots["reliability"] = partial(draw_reliability, bins, title)
