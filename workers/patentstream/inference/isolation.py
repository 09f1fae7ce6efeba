"""Tells a filing that trips a model from a model that is broken."""

from collections.abc import Sequence
from datetime import date

from patentstream.errors import UnavailableError
from patentstream.inference import Models
from patentstream_models.cpc import SECTION_LABELS
from patentstream_models.ensemble import Answers
from patentstream_models.errors import ModelFailureError
from patentstream_models.filing import Filing

ATTEMPTS_ALONE = 2

CANARY = Filing(
    id="canary",
    office="US",
    kind="A1",
    title="Battery pack with a cooling plate",
    abstract="A battery pack has lithium-ion cells on a plate through which a coolant flows.",
    claims=[
        "1. A battery pack comprising a plurality of cells and a cooling plate beneath the cells.",
        "2. The battery pack of claim 1, wherein the plate is made of aluminium.",
        "3. A method of cooling a battery, comprising pumping a coolant through a plate.",
    ],
    filing_date=date(2022, 3, 1),
    priority_date=date(2021, 3, 2),
    national_stage_date=date(2023, 8, 30),
    publication_date=date(2024, 2, 1),
    parent_types=["NST", "PRO"],
    foreign_priority=True,
    prioritized=False,
    num_inventors=2,
    num_applicants=1,
    num_backward_citations=8,
    ipc=["H01M10/613"],
)
# Between them they take the paths that a real feed takes: every field, every section, a bare draft.
CANARIES = [
    CANARY,
    *(CANARY.model_copy(update={"cpc": [f"{section}01B1/00"]}) for section in SECTION_LABELS),
    Filing(id="canary", title=CANARY.title),
]


def predict_isolating_failures(
    models: Models, filings: Sequence[Filing]
) -> Sequence[Answers | ModelFailureError]:
    """Blames a filing only when it fails twice alone, and the canary passes after each failure."""
    if not filings:
        return []
    try:
        return models.predict(filings)
    except ModelFailureError:
        ask_canary(models)
    # Straight to single filings: halving would wait out a hang once more at every level.
    return [_predict_alone(models, filing) for filing in filings]


def ask_canary(models: Models) -> None:
    try:
        models.predict(CANARIES)
    except ModelFailureError as failure:
        raise UnavailableError(f"a model fails on a known-good filing: {failure}") from failure


def _predict_alone(models: Models, filing: Filing) -> Answers | ModelFailureError:
    failures: list[ModelFailureError] = []
    while len(failures) < ATTEMPTS_ALONE:
        try:
            return models.predict([filing])[0]
        except ModelFailureError as failure:
            failures.append(failure)
        ask_canary(models)
    return failures[-1]
