"""Training recovers a known pendency, however the rows were selected."""

from datetime import date

import pytest

from patentstream_models.grant_time.backtest import as_known_on, backtest
from patentstream_models.grant_time.cases import read_cases
from tests.models.outcomes import FLAT_LEVELS, NoClassifier, ask, granted, lives, row, timer

END = date(2012, 1, 1)
PLAIN = {"parent_types": []}


def median(model, **fields):
    return ask(model, **{"filing_date": "2011-06-01", **PLAIN, **fields}).median_days


def test_selection_by_grant_date_does_not_make_recent_cases_look_fast():
    old = [(*life, False) for life in lives(3_000, 1_000, years=(2000, 2012))]
    recent = [(*life, True) for life in lives(2_500, 700, years=(2008, 2012), seed=1)]
    rows = [
        granted(filed, grant, foreign_priority=is_recent, **PLAIN)
        for filed, grant, is_recent in old + recent
        if date(2005, 1, 1) <= grant < END
    ]
    as_seen = sorted(
        (r.outcome.grant_date - r.filing_date).days for r in rows if r.foreign_priority
    )

    model = timer(rows)

    assert as_seen[len(as_seen) // 2] < 620
    assert median(model, foreign_priority=True) == pytest.approx(700, rel=0.06)
    assert median(model, foreign_priority=False) == pytest.approx(1_000, rel=0.06)


def test_a_pending_application_counts_as_not_granted_yet():
    pending = {"status": "pending", "observed_until": END.isoformat()}
    rows = [
        granted(filed, grant, **PLAIN)
        if grant < END
        else row(filing_date=filed, outcome=pending, **PLAIN)
        for filed, grant in lives(1_500, 1_200, years=(2007, 2012))
    ]

    assert median(timer(rows)) == pytest.approx(1_200, rel=0.06)


def test_one_weeks_grants_teach_technology_and_no_calendar():
    rows = [
        granted(END - (grant - filed), END, ipc=[symbol], **PLAIN)
        for seed, (symbol, days) in enumerate({"H01L21/02": 700, "H04L9/00": 1_400}.items())
        for filed, grant in lives(300, days, seed=seed)
    ]

    model = timer(rows)

    assert median(model, cpc=["H01L21/02"]) == pytest.approx(700, rel=0.1)
    assert median(model, cpc=["H04L9/00"]) == pytest.approx(1_400, rel=0.1)
    assert median(model, cpc=["H04L9/00"], filing_date="2005-06-01") == median(
        model, ipc=["H04L9/00"]
    )
    assert median(model, prioritized=True) == median(model)


def test_a_backtest_cannot_learn_a_later_slowdown():
    before, after = lives(1_500, 600, (2000, 2008)), lives(500, 1_200, (2008, 2010))
    rows = [granted(*life, **PLAIN) for life in (*before, *after) if life[1].year < 2015]
    cases = read_cases([rows], NoClassifier())

    table = backtest(cases, ["grants"], FLAT_LEVELS, 2008, iter)

    assert [each["filed"] for each in table] == ["2008", "2009"]
    assert all(each["median_estimate_days"] < 700 < 1_000 < each["median_days"] for each in table)


def test_a_later_grant_was_pending_then_only_in_a_file_that_has_pending_rows():
    dates = date(2006, 1, 1), date(2010, 1, 1)
    files = [
        [granted(*dates)],
        [granted(*dates), row(filing_date=END, outcome={"status": "abandoned"})],
    ]

    [case] = as_known_on(date(2008, 1, 1), read_cases(files, NoClassifier()))

    assert (case.file, case.status, case.granted) == (1, "pending", None)
    assert case.observed_until == date(2008, 1, 1)
