"""The test on which `train` compares two versions of each model."""

from typing import TYPE_CHECKING

from patentstream.cli.models.comparison import Figures, Trial
from patentstream_models.events.filing import TrainingRow, why_not_us_utility
from patentstream_models.names import ClassifierName
from patentstream_models.repository.selection import Selection

if TYPE_CHECKING:
    from patentstream_models.classifier.predict import Classifier
    from patentstream_models.repository.store import Weights
    from patentstream_models.value.label import Label


def classifier_trial(name: ClassifierName, selection: Selection) -> Trial:
    from patentstream_models.classifier.loading import classifier_from
    from patentstream_models.networks.devices import find_device
    from patentstream_models.training.classifier.evaluate import results_of
    from patentstream_models.training.classifier.scores import summary
    from patentstream_models.training.office_classes import subclasses_of

    def score(weights: "Weights", rows: list[TrainingRow]) -> Figures:
        classifier = classifier_from(
            name, weights, selection.encoder_dir, find_device(selection.device)
        )
        return summary(results_of(classifier, rows, rows))

    def suits(row: TrainingRow) -> object:
        return subclasses_of(row) and (row.title or row.abstract or row.claims)

    return Trial(score, suits, "held out of the first file")


def claim_type_trial() -> Trial:
    from patentstream_models.claim_type.predict import ClaimTyper
    from patentstream_models.training.claim_type.evaluate import score_filings

    return Trial(
        lambda weights, rows: score_filings(ClaimTyper(weights), rows).figures,
        lambda row: row.claims,
    )


def value_trial(label: "Label", classifier: "Classifier") -> Trial:
    """Against the new version's label, whichever the current one learned."""
    from patentstream_models.training.value.evaluate import figures
    from patentstream_models.training.value.examples import read_examples
    from patentstream_models.value.predict import Valuer

    return Trial(
        lambda weights, rows: figures(Valuer(weights), read_examples([rows], label, classifier)),
        lambda row: label.is_high(row) is not None and not why_not_us_utility(row),
        "own figures",
    )


def grant_time_trial(classifier: "Classifier") -> Trial:
    """The trainer's own figures rest on how each whole file was selected, which no sample shows."""
    from patentstream_models.grant_time.predict import GrantTimer
    from patentstream_models.training.grant_time.evaluate import evaluate

    return Trial(
        lambda weights, rows: evaluate(GrantTimer(weights), rows, classifier),
        lambda row: row.filing_date and row.outcome and not why_not_us_utility(row),
        "withheld",
    )
