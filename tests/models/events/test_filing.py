from datetime import date

import pytest
from pydantic import ValidationError

from patentstream_models import limits
from patentstream_models.events.filing import Filing, why_not_us_utility


@pytest.mark.parametrize(
    ("number", "office", "kind"),
    [
        ("US20230000001A1", "US", "A1"),
        ("US 2023/0000001 A1", "US", "A1"),
        ("us-10,000,000-b2", "US", "B2"),
        ("USD0701016", "US", "S"),
        ("USPP12345P3", "US", "P3"),
        ("EP1325900A1", "EP", "A1"),
        ("WO2020/123456", "WO", None),
        ("ID20240001", None, None),
        ("DE-17", None, None),
        ("draft 7", None, None),
    ],
)
def test_office_and_kind_are_read_from_the_id(number, office, kind):
    filing = Filing(id=number)

    assert (filing.id, filing.office, filing.kind) == (number, office, kind)


def test_a_stated_office_wins():
    assert Filing(id="EP1325900A1", office="us").office == "US"


def test_an_offices_name_counts_as_its_code():
    assert why_not_us_utility(Filing(id="a", office="uspto")) is None


def test_json_written_from_a_data_frame():
    row = b'{"id": 7.0, "office": NaN, "abstract": NaN, "num_claims": NaN, "num_inventors": 2.0}'

    assert Filing.model_validate_json(row).to_json() == b'{"id":"7","num_inventors":2}'


def test_blank_and_null_mean_unknown():
    blank = Filing(id="a", title=" ", filing_date="", num_claims=None, shoe_size=44)

    assert blank.to_json() == b'{"id":"a"}'


@pytest.mark.parametrize("day", ["2021-07-01", "20210701", 20210701, "2021-07-01T23:30:00-05:00"])
def test_iso_dates(day):
    assert Filing(id="a", filing_date=day).filing_date == date(2021, 7, 1)


@pytest.mark.parametrize("day", ["01/02/2021", "20121000", 0, 1625097600, "9999-12-31"])
def test_other_dates_are_refused_and_not_guessed(day):
    with pytest.raises(ValidationError, match="filing_date"):
        Filing(id="a", filing_date=day)


def test_padded_codes_equal_clean_ones():
    assert Filing(id="a", cpc=["h01m  50/46 "]).cpc == ["H01M50/46"]


def test_only_live_claims_are_counted():
    assert Filing(id="a", claims="1-9. (canceled)\n10. A pot.\n11. A pan.").num_claims == 2


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("field", "make", "limit"),
    [
        ("title", "x".__mul__, limits.MAX_TITLE_CHARS),
        ("abstract", "x".__mul__, limits.MAX_ABSTRACT_CHARS),
        ("claims", ["A pot."].__mul__, limits.MAX_CLAIMS),
        ("claims", lambda chars: ["x" * chars], limits.MAX_CLAIM_CHARS),
        ("metadata", nested, limits.MAX_METADATA_DEPTH),
    ],
)
def test_limits_are_exact(field, make, limit):
    Filing(id="a", **{field: make(limit)})
    with pytest.raises(ValidationError, match=field):
        Filing(id="a", **{field: make(limit + 1)})
