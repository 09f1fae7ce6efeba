"""Floors under the shipped value model's figures on the test files."""

from tests.support import evaluate


def test_value_beats_chance():
    figures = evaluate("value", "renewals/test")

    assert figures["auc"] > 0.56
    assert figures["calibration_error"] < 0.04
