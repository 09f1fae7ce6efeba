import pytest

from patentstream_models.training.reliability import calibration_error, reliability


@pytest.mark.parametrize(
    ("cases", "error"),
    [
        ([(1.0, True), *[(0.5, True)] * 3, (0.5, False)], 0.25 * 4 / 5),
        ([(0.25, False), (0.65, True), (0.65, False)], (0.25 + 0.3) / 3),
        ([], 0),
    ],
)
def test_the_calibration_error_weighs_the_gap_of_each_bin_by_its_rows(cases, error):
    assert calibration_error(reliability(cases)) == pytest.approx(error)
