"""Scores a classifier against each row's first code."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from patentstream_models.classifier.features import read
from patentstream_models.classifier.predict import Classifier, LocalClassifier
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import FilingText, TrainingRow
from patentstream_models.training.classifier import plots
from patentstream_models.training.classifier.faithfulness import (
    DELETED,
    OCCLUSION,
    RANDOM,
    RELEVANCE,
    deletion_curves,
)
from patentstream_models.training.classifier.scores import (
    Result,
    by_section,
    classifications,
    reliability_of,
    summary,
)
from patentstream_models.training.common import Track, require_rows
from patentstream_models.training.office_classes import has_climate_tag, subclasses_of
from patentstream_models.training.reliability import draw_reliability
from patentstream_models.training.report import Report

_WORDS_IN_HEADLINE = 5


def evaluate(
    classifier: LocalClassifier, rows: Iterable[TrainingRow], explained: int, track: Track
) -> Report:
    """`explained` is the number of random rows on which the explanations are tested."""
    labelled = [row for row in rows if subclasses_of(row)]
    require_rows(labelled, "rows with `cpc` or `ipc`")
    results = results_of(classifier, labelled, labelled, track)
    classed = [row for row, result in zip(labelled, results, strict=True) if result.found]
    require_rows(classed, "rows with English text")
    report = Report(
        summary(results),
        {"sections": by_section(results), "by_text": []},
        {
            "calibration": partial(draw_reliability, reliability_of(results), "The best subclass"),
            "sections": partial(plots.draw_sections, results),
        },
    )
    for field in ("abstract", "claims", "title"):
        if having := [row for row in labelled if getattr(row, field)]:
            texts = [FilingText(**{field: getattr(row, field)}) for row in having]
            alone = results_of(classifier, having, texts, track)
            f1 = by_section(alone)[-1]["f1"]
            report.tables["by_text"].append({"text": field, **summary(alone), "section_f1": f1})
    if explained:
        sample = np.random.default_rng(0).permutation(len(classed))[:explained]
        _add_faithfulness(report, classifier, [classed[at] for at in sample], track)
    return report


def results_of(
    classifier: Classifier,
    rows: Sequence[TrainingRow],
    texts: Sequence[FilingText],
    track: Track = iter,
) -> list[Result]:
    found = classifications(classifier, texts, track)
    return [Result(subclasses_of(row)[0], each) for row, each in zip(rows, found, strict=True)]


def add_climate(
    report: Report, classifier: Classifier, rows: Sequence[TrainingRow], track: Track
) -> None:
    from sklearn.metrics import average_precision_score, precision_recall_curve

    if not classifier.calibration.climate:
        raise TrainingDataError("this classifier was trained without --climate-sample")
    tagged = [bool(has_climate_tag(row)) for row in rows]
    require_rows(list(filter(None, tagged)), "held-out rows with a Y02 tag in the climate sample")
    chances = [
        each.climate_probability if each else 0 for each in classifications(classifier, rows, track)
    ]
    report.figures |= {
        "climate_rows": len(rows),
        "climate_tagged": sum(tagged),
        "climate_average_precision": float(average_precision_score(tagged, chances)),
    }
    precision, recall, _ = precision_recall_curve(tagged, chances)
    report.plots["climate"] = partial(plots.draw_climate, precision, recall)


def _add_faithfulness(
    report: Report, classifier: LocalClassifier, rows: Sequence[TrainingRow], track: Track
) -> None:
    curves = deletion_curves(classifier, read(rows), track)
    at = DELETED.index(_WORDS_IN_HEADLINE)
    drop = {method: curve[0] - curve[at] for method, curve in curves.items()}
    report.figures["explained_rows"] = len(rows)
    report.figures |= {f"drop_by_{method}": each for method, each in drop.items()}
    for baseline in RANDOM, OCCLUSION:
        if drop[baseline] > 0:
            report.figures[f"drop_against_{baseline}"] = drop[RELEVANCE] / drop[baseline]
    report.tables["deletion"] = [
        {"words_deleted": count, **{method: curve[at] for method, curve in curves.items()}}
        for at, count in enumerate(DELETED)
    ]
    report.plots["deletion"] = partial(plots.draw_deletion, curves)
