from datetime import date, timedelta

import pytest

from patentstream_models.errors import TrainingDataError
from patentstream_models.filing import Filing
from patentstream_models.grant_time.population import read_levels

ORDINARY = {"filing_date": "2024-03-01", "parent_types": [], "prioritized": False}


def estimate(models, **fields):
    return models.predict([Filing(id="a", **ORDINARY | fields)])[0].grant_time.part


def test_the_interval_surrounds_the_expected_date(models):
    found = estimate(models)

    assert 300 < found.p10_days < found.median_days < found.p90_days < 2_500
    assert found.expected_date == date(2024, 3, 1) + timedelta(found.median_days)


@pytest.mark.parametrize("fields", [{"prioritized": True}, {"parent_types": ["CON"]}])
def test_track_one_and_continuations_are_faster(models, fields):
    assert estimate(models, **fields).median_days < 0.9 * estimate(models).median_days


def test_a_national_stage_case_counts_from_entry(models):
    entry = {"national_stage_date": "2024-03-01"}

    earlier = estimate(models, filing_date="2022-09-01", **entry)

    assert earlier.expected_date == estimate(models, **entry).expected_date


def test_the_calendar_is_not_extrapolated(models):
    assert estimate(models, filing_date="2090-01-01").median_days == estimate(models).median_days


def test_a_published_application_is_granted_after_its_publication(models):
    assert estimate(models, publication_date="2027-03-01").p10_days > 3 * 365


def test_a_population_table_with_an_impossible_figure_is_refused(tmp_path):
    table = tmp_path / "population.csv"
    table.write_text("period,sector,median_lag_days,count\n2020,Chemistry,0,10\n")

    with pytest.raises(TrainingDataError, match="should be positive"):
        read_levels(table)


def test_chemistry_waits_longer_than_electrical_engineering(models):
    chemistry, electrical = estimate(models, cpc=["C07K16/00"]), estimate(models, cpc=["H04W4/00"])

    assert chemistry.median_days > electrical.median_days
