"""Scores the classifier against each row's first code."""

from collections.abc import Iterable
from statistics import fmean

from patentstream_models.batching import in_batches
from patentstream_models.classifier.serve import Classifier
from patentstream_models.cpc import subclasses
from patentstream_models.filing import TrainingRow
from patentstream_models.store import Weights
from patentstream_models.training import require_rows


def labels_of(row: TrainingRow) -> list[str]:
    return subclasses(row.cpc or ()) or subclasses(row.ipc or ())


def evaluate(weights: Weights, rows: Iterable[TrainingRow]) -> dict[str, float]:
    """A filing that gets no class counts as wrong."""
    classifier = Classifier(weights)
    labelled = [row for row in rows if labels_of(row)]
    require_rows(labelled, "rows with `cpc` or `ipc`")
    answers = [answer for batch in in_batches(labelled) for answer in classifier.predict(batch)]
    results = [
        (labels_of(row)[0], answer.part)
        for row, answer in zip(labelled, answers, strict=True)
        if answer.part
    ]
    require_rows(results, "rows with English text")
    hits = {
        "top1": sum(main == got.subclasses[0].code for main, got in results),
        "top5": sum(main in [each.code for each in got.subclasses] for main, got in results),
        "section": sum(main[0] == got.section.code for main, got in results),
        "set_coverage": sum(main in got.prediction_set for main, got in results),
    }
    return {
        "rows": len(labelled),
        **{name: count / len(labelled) for name, count in hits.items()},
        "set_size": fmean(len(got.prediction_set) for _, got in results),
    }
