"""The figures that `evaluate` prints, on cases small enough to work out."""

import pytest
import torch

from patentstream_models.events.classification import Classification
from patentstream_models.training.classifier.fit_calibration import conformal_threshold
from patentstream_models.training.classifier.scores import Result, by_section, summary


def result(main, best, probability):
    found = Classification(
        section={"code": best[0], "label": "", "probability": probability},
        subclasses=[{"code": best, "probability": probability}, {"code": "H04W", "probability": 0}],
        prediction_set=[best],
        explanation={"target": best, "words": []},
    )
    return Result(main, found)


RESULTS = [
    result("H04L", "H04L", 1.0),
    result("H04W", "H04L", 0.9),
    result("G06F", "H04L", 0.3),
    result("G06F", "G06F", 0.3),
    Result("G06F", None),
]


def test_the_summary():
    assert summary(RESULTS) == pytest.approx(
        {
            "rows": 5,
            "top1": 2 / 5,
            "top5": 3 / 5,
            "section": 3 / 5,
            "set_coverage": 2 / 5,
            "set_size": 1,
            "calibration_error": (0.95 - 0.5) / 2 + (0.5 - 0.3) / 2,
            "without_class": 1,
        }
    )


def test_precision_recall_and_f1_by_section():
    *_, physics, electricity, overall = by_section(RESULTS)

    assert list(physics.values())[1:] == pytest.approx([3, 1, 1 / 3, 1 / 2])
    assert list(electricity.values())[1:] == pytest.approx([2, 2 / 3, 1, 4 / 5])
    assert overall["f1"] == pytest.approx((3 / 2 + 8 / 5) / 5)


@pytest.mark.parametrize("rows", [9, 19, 50, 99, 200])
def test_the_conformal_threshold_is_the_highest_that_gives_the_coverage(rows):
    """Of `rows + 1` exchangeable scores, each is as likely as any to be the new one."""
    scores = torch.arange(rows + 1.0)

    covered = sum(each >= conformal_threshold(scores[scores != each]) for each in scores)

    assert 0.9 <= int(covered) / (rows + 1) < 0.9 + 1 / (rows + 1)
