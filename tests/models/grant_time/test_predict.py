from datetime import date, timedelta

import pytest

from patentstream_models.events.filing import Filing
from tests.models.outcomes import answers, ask

ORDINARY = {"filing_date": "2024-03-01", "parent_types": [], "prioritized": False}


def estimate(models, **fields):
    return ask(models.enricher.grant_time, models.enricher.classifier, **ORDINARY | fields)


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
    battery = {"title": "Lithium battery with a solid electrolyte", "cpc": ["H01M10/056"]}

    far_off = estimate(models, filing_date="2045-01-01", **battery)

    assert far_off.median_days == estimate(models, **battery).median_days


@pytest.mark.parametrize("day", ["1950-01-01", "2047-12-31"])
def test_there_is_room_for_old_and_for_future_filings(models, day):
    assert estimate(models, filing_date=day).expected_date > date.fromisoformat(day)


def test_a_published_application_is_granted_after_its_publication(models):
    found = estimate(models, publication_date="2027-03-02")

    assert found.p10_days > 3 * 365
    assert found.pending_on == date(2027, 3, 2)
    assert [chance.probability > 0 for chance in found.granted_within] == [0, 0, 0, 1, 1]


def test_chemistry_waits_longer_than_electrical_engineering(models):
    chemistry, electrical = estimate(models, cpc=["C07K16/00"]), estimate(models, cpc=["H04W4/00"])

    assert chemistry.median_days > electrical.median_days


def test_classes_of_one_sector_differ(models):
    chips, learning = estimate(models, cpc=["H01L21/02"]), estimate(models, cpc=["G06N3/08"])

    assert chips.median_days < 0.9 * learning.median_days


def test_without_cpc_the_class_is_the_classifiers(models):
    found = estimate(models, title="Monoclonal antibody that binds a tumour antigen")

    assert drivers(found)["class"] > 50


@pytest.mark.parametrize(
    "fields", [{}, {"prioritized": True}, {"national_stage_date": "2025-09-01"}]
)
def test_the_chances_agree_with_the_percentiles(models, fields):
    found = estimate(models, **fields)

    assert [chance.years for chance in found.granted_within] == [1, 2, 3, 4, 5]
    for chance in found.granted_within:
        for share, days in ((0.1, found.p10_days), (0.5, found.median_days), (0.9, found.p90_days)):
            assert (chance.probability > share) == (chance.years * 365.25 > days)


@pytest.mark.parametrize(
    ("driver", "fields"),
    [
        ("prioritized", {"prioritized": True}),
        ("parent_types", {"parent_types": ["DIV"]}),
        ("publication_date", {"publication_date": "2026-09-01"}),
    ],
)
def test_a_driver_is_what_its_field_adds(models, driver, fields):
    known, unknown = estimate(models, **fields), estimate(models, **{driver: None})

    assert known.drivers[0].name == driver
    assert abs(drivers(known)[driver] - (known.median_days - unknown.median_days)) <= 1


@pytest.mark.parametrize(
    ("fields", "same_as", "warning"),
    [
        ({"publication_date": "2020-01-01"}, {}, "publication_date is before"),
        (
            {"national_stage_date": "2020-01-01"},
            {"national_stage_date": ORDINARY["filing_date"]},
            "national_stage_date is before",
        ),
        (
            {"parent_types": ["NST"]},
            {"national_stage_date": ORDINARY["filing_date"]},
            "there is no national_stage_date",
        ),
        ({"priority_date": "1909-04-30"}, {}, "priority_date is outside"),
        ({"priority_date": "2102-04-30"}, {}, "priority_date is outside"),
        ({"parent_types": ["continuation"]}, {"parent_types": None}, "parent_types has none of"),
    ],
)
def test_what_cannot_be_used_as_given_has_a_warning(models, fields, same_as, warning):
    filings = [Filing(id="a", **ORDINARY | each) for each in (fields, same_as)]

    (odd, warnings), (plain, no_warnings) = answers(models.enricher.grant_time, filings)

    assert odd == plain
    assert [each.startswith(warning) for each in warnings] == [True]
    assert not no_warnings


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"office": "EP", "kind": "B1", "filing_date": None}, "the office is EP"),
        ({"kind": "B2", "filing_date": None}, "kind B2 shows that it is already granted"),
        ({"filing_date": None, "publication_date": "2090-01-01"}, "no filing_date"),
        ({"publication_date": "2047-01-01", "parent_types": ["NST"]}, "pending for longer"),
        *(
            ({field: day}, f"{field} is outside the years 1950 to 2047")
            for field in ("filing_date", "national_stage_date", "publication_date")
            for day in ("1921-07-01", "1949-12-31", "2048-01-01", "2102-07-01")
        ),
        ({"national_stage_date": "2045-01-01"}, "more than 20 years after filing_date"),
    ],
)
def test_a_filing_without_an_estimate_has_one_reason(models, fields, reason):
    filings = [Filing(id="a", **ORDINARY | fields)]

    [(found, [warning])] = answers(models.enricher.grant_time, filings)

    assert found is None
    assert reason in warning


def drivers(found):
    return {driver.name: driver.effect_days for driver in found.drivers}
