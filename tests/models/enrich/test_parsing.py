import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models import limits
from patentstream_models.enrich import parsing
from patentstream_models.enrich.parsing import parse_batch, parse_filing, parse_with_warnings
from patentstream_models.events.filing import OPTIONAL_FIELDS, Filing, TrainingRow
from patentstream_models.events.ignored_fields import MAX_NAMES_PER_EVENT, OTHER, read_report
from patentstream_models.events.results import Rejection
from tests.support import encoded, examples, filing

SOUND = filing(office="US", kind="A1", num_claims=3)
ODD_SCALARS = [
    *("0001-01-01", "N/A", "2021-07-01Z", "unknown", "1,200", "3.000", " ", "secret" * 10),
    *("secret\ud800", "\udc00", "\0", ";", "1 Jan 99999999999", '{"a": "\\ud800"}', "\u0663"),
    *(-1, 1.5, 2**70, 1e300, float("nan"), float("inf"), True, None),
]
ODD_VALUES = [
    *ODD_SCALARS,
    *([each] for each in ODD_SCALARS),
    *(["H01M4/36", each] for each in ODD_SCALARS),
    *([], {}, [[]], [{}], {"secret\ud800": [1]}),
]
TEXTS = st.text(st.characters() | st.sampled_from("\ud800\udc00\\u0123456789-/., ;"), max_size=12)
JSON = st.recursive(
    st.sampled_from(ODD_SCALARS) | st.integers() | st.floats() | TEXTS | st.dates().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


def parsed(**fields):
    return parse_filing(encoded({"id": "a", **fields}))


def check_that_only_these_fields_suffer(changes):
    fields = SOUND | changes
    raw = json.dumps(fields, ensure_ascii=False).encode(errors="surrogatepass")

    found, warnings = parse_with_warnings(Filing, encoded(fields))

    assert isinstance(found, Filing), found
    assert found.model_dump(exclude={*changes, "unreadable"}) == Filing(**SOUND).model_dump(
        exclude={*changes, "unreadable"}
    )
    assert {each.split()[0] for each in warnings} <= set(found.unreadable or ()) <= changes.keys()
    assert "secret" not in str(warnings)
    # Raw surrogates, Python's values, and what `submit` sends all give the same filing.
    for same in raw, fields, found.to_json():
        assert parse_filing(same).to_json() == found.to_json()
    return found, warnings


@pytest.mark.parametrize("field", OPTIONAL_FIELDS)
def test_no_odd_value_costs_the_filing_or_is_dropped_in_silence(field):
    for value in ODD_VALUES:
        found, warnings = check_that_only_these_fields_suffer({field: value})

        is_absent = str(value) in ("None", "nan", "inf", " ", "[' ']")
        assert getattr(found, field) is not None or is_absent or warnings, value


@given(st.dictionaries(st.sampled_from(OPTIONAL_FIELDS), JSON, max_size=4))
def test_no_json_value_costs_the_filing(changes):
    check_that_only_these_fields_suffer(changes)


@given(JSON, JSON)
def test_no_json_value_in_the_other_fields_costs_a_training_row(outcome, unreadable):
    for each in outcome, {"grant_date": outcome, "renewed_8y": outcome, "claim_refs": outcome}:
        row = encoded({"id": "a", "outcome": each, "unreadable": unreadable, "x": each})

        assert isinstance(parse_with_warnings(TrainingRow, row)[0], TrainingRow)


@pytest.mark.parametrize(
    ("field", "written", "meant"),
    [
        *(
            ("filing_date", each, date(2021, 7, 25))
            for each in (
                *("2021-07-25Z", "2021-07-25+02:00", "2021/7/25", "25.07.2021", "7/25/2021"),
                *("25 July 2021", ["2021-07-25"]),
            )
        ),
        ("family_size", "1,200", 1200),
        ("prioritized", "Ja", True),
        ("title", ["Pot"], "Pot"),
        ("cpc", "H01M 4/36; Y02E60/10", ["H01M4/36", "Y02E60/10"]),
        ("parent_types", "continuation, PRO", ["CON", "PRO"]),
        ("parent_types", "none", []),
        ("applicants", "Acme, Inc.; Bolt AG", ["Acme, Inc.", "Bolt AG"]),
        ("family_countries", "us;ep", ["US", "EP"]),
        ("metadata", '{"a": 1}', {"a": 1}),
    ],
)
def test_what_has_one_plain_meaning_is_read(field, written, meant):
    assert parsed(**{field: written}) == Filing(id="a", **{field: meant})


@pytest.mark.parametrize(
    ("field", "written"),
    [
        # The century of 21 depends on today, and 19000 may count days from 1900 or from 1970.
        *(("filing_date", each) for each in ("01/02/2021", "7/25/21", "25 Jul 21", 19000)),
        *(("num_inventors", each) for each in (-1, True, 1.5, "unknown", limits.MAX_COUNT + 1)),
        *(("office", each) for each in ("N/A", "unknown", -1)),
        ("first_inventor_country", "United Kingdom of Great Britain and Northern Ireland"),
        ("claims", "N/A"),
        ("claims", [None]),
        ("parent_types", [None]),
        ("family_countries", "unknown"),
        ("metadata", [1]),
        ("cpc", [None, "H01M4/36"]),
        ("cpc", ["Y02E60/10", {}, "H01M4/36"]),
        ("ipc", "???; H01M4/36"),
    ],
)
def test_the_rest_counts_as_unknown(field, written):
    assert parsed(**{field: written}) == Filing(id="a", unreadable=[field])


@pytest.mark.parametrize(
    ("field", "written", "left"),
    [
        ("cpc", ["H01M4/36", None, "G06F1/00"], ["H01M4/36", "G06F1/00"]),
        ("applicants", [float("nan"), "Acme"], ["Acme"]),
        ("title", "Pot \ud83d and \U0001f600", "Pot \ufffd and \U0001f600"),
        ("metadata", {"a": ["\udc00"]}, {"a": ["\ufffd"]}),
    ],
)
def test_a_bad_part_costs_only_itself(field, written, left):
    assert parsed(**{field: written}) == Filing(id="a", unreadable=[field], **{field: left})


def test_a_number_of_claims_is_their_count():
    assert parsed(claims=20) == Filing(id="a", num_claims=20)


def test_python_values_that_json_lacks_cost_only_their_field():
    fields = {"id": "a", "title": object(), "x": object(), "family_size": Decimal(3)}
    fields |= {"applicants": ["Acme", pd.NA, pd.NaT], "cpc": np.array(["H01M4/36"])}

    assert json.loads(parse_filing(fields).to_json()) == {
        "id": "a",
        "cpc": ["H01M4/36"],
        "family_size": 3,
        "applicants": ["Acme"],
        "unreadable": ["title", "applicants"],
    }


def test_a_bad_label_costs_only_itself():
    outcome = {"status": "granted", "grant_date": "N/A", "renewed_8y": "oui"}

    row, [warning] = parse_with_warnings(TrainingRow, {"id": "a", "outcome": outcome})

    assert row.outcome.model_dump(exclude_none=True) == {"status": "granted", "renewed_8y": True}
    assert warning.startswith("outcome has a part")
    assert row.unreadable is None


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("title", "\ud800" * (limits.MAX_TITLE_CHARS + 1)),
        ("assignee", ["x" * (limits.MAX_NAME_CHARS + 1)]),
        ("applicants", [None, "x" * (limits.MAX_NAME_CHARS + 1)]),
        ("applicants", "a;" * (limits.MAX_LIST_ITEMS + 1)),
        ("cpc", [None] * (limits.MAX_LIST_ITEMS + 1)),
        ("claims", [None] * (limits.MAX_CLAIMS + 1)),
        ("claims", [None, "x" * (limits.MAX_CLAIM_CHARS + 1)]),
        ("metadata", '{"a":' * 40 + "1" + "}" * 40),
    ],
    ids=lambda each: str(each)[:10].encode(errors="replace").decode(),
)
def test_repair_lifts_no_limit(field, value):
    rejection = parsed(filing_date="N/A", **{field: value})

    assert rejection.reason.startswith(field)
    assert "filing_date" not in rejection.reason


def test_a_clean_event_is_not_repaired(monkeypatch):
    monkeypatch.setattr(parsing, "repair", None)

    filings, reports = parse_batch([encoded(each | {"outcome": {}}) for each in examples()])

    assert filings == [Filing(**each) for each in examples()]
    assert not any(reports)


def ignored(**fields):
    return read_report(parse_batch([encoded(fields)])[1][0])


def test_ignored_fields_are_reported_even_for_a_rejected_event():
    assert ignored(id="a", filingDate="2021-07-01", cpc=7) == [
        ("filingDate", "unknown"),
        ("cpc", "invalid"),
    ]
    assert isinstance(parse_filing({"ID": "a"}), Rejection)
    assert ignored(**{"ID": "a", "Filing Date": 1}) == [
        ("Filing Date", "unknown"),
        ("ID", "unknown"),
    ]


@pytest.mark.parametrize(
    "key", ["", "US20230000001A1", "ann@example.com", "Ann Smith", "a\nb", "a" * 41, "\ud800"]
)
def test_a_key_that_is_no_field_name_is_not_named(key):
    assert ignored(id="a", **{key: 1}) == [(OTHER, "unknown")]


def test_an_event_reports_a_bounded_number_of_names():
    keys = {f"{letter}_{number}": 1 for letter in "abc" for number in range(100)}

    names = [name for name, _ in ignored(id="a", cpc=7, **keys)]

    assert len(names) == MAX_NAMES_PER_EVENT + 2
    assert {OTHER, "cpc"} < set(names)
