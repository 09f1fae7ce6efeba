"""Floors under the shipped grant-time model's figures on the test files."""

from tests.support import evaluate


def test_grant_time_beats_the_best_constant():
    figures = evaluate("grant-time", "grants-2007/test")

    assert figures["mean_absolute_error_days"] < figures["best_constant_error_days"]
    assert 0.75 < figures["interval_coverage"] < 0.9
