"""Floors under the shipped value model's figures on the test files."""

from tests.support import evaluate


def test_value_ranks_renewals_and_is_calibrated():
    figures = evaluate("value", "renewals/test", "--no-study")

    assert figures["auc"] >= 0.63
    assert figures["auc_at_filing"] >= 0.62
    assert figures["auc_at_filing_without_owner"] > 0.57
    assert figures["calibration_error"] <= 0.03
