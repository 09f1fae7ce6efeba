"""Floors under the shipped grant-time model's figures on the test files."""

import pytest

from tests.models.outcomes import command
from tests.support import evaluate, shared


def test_grant_time_beats_the_best_constant():
    figures = evaluate("grant-time", "grants-2007/test", "--no-study")

    assert figures["mean_absolute_error_days"] < 0.75 * figures["best_constant_error_days"]
    assert 0.76 <= figures["interval_coverage"] <= 0.84


def test_recent_applications_get_the_populations_level():
    figures = command("evaluate", "grant-time", shared("data/applications-2023/test.jsonl.gz"))

    assert figures["median_estimate_from_entry_days"] == pytest.approx(960, rel=0.15)
