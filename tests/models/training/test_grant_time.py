"""Training recovers a known pendency, however the rows were selected."""

import random
from datetime import date, timedelta

import numpy as np
import pytest
import torch

from patentstream_models.grant_time.distribution import BINS, PERCENTILES, Pendency, Ratios
from patentstream_models.grant_time.flags import NO, YES, digits_of
from patentstream_models.training import classified
from patentstream_models.training.grant_time.backtest import as_known_on, backtest
from patentstream_models.training.grant_time.examples import read_cases
from patentstream_models.training.grant_time.likelihood import quantile_loss
from patentstream_models.training.grant_time.observations import observe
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


def test_a_backlog_narrows_the_slow_side_of_the_interval_alone():
    chance = random.Random(0)
    days = {
        symbol: sorted(round(chance.lognormvariate(0, 0.3) * usual) for _ in range(rows))
        for symbol, usual, rows in (("H01L21/02", 800, 800), ("H04L9/00", 2_400, 200))
    }
    rows = [
        granted(END - timedelta(each), END, ipc=[symbol], **PLAIN)
        for symbol in days
        for each in days[symbol]
    ]

    found = ask(timer(rows), filing_date="2009-01-01", ipc=["H01L21/02"], **PLAIN)

    usual = days["H01L21/02"]
    assert found.p10_days / found.median_days == pytest.approx(usual[80] / usual[400], rel=0.07)
    assert found.p90_days / found.median_days == pytest.approx(usual[720] / usual[400], rel=0.07)


def test_the_quantile_loss_has_no_gradient_at_the_truth_despite_censoring():
    bins = torch.linspace(0, 1, BINS + 1, dtype=torch.float64)
    evenly = Ratios(bins[None], torch.zeros(100, 1, dtype=torch.int64))
    truth = Pendency(evenly, torch.full((100, 1), 7.0, dtype=torch.float64))
    always = torch.tensor([[0, torch.inf]], dtype=torch.float64).expand(100, -1)
    all_days = truth.quantiles((torch.arange(100) + 0.5) / 100, always)[0]
    seen_until = END + timedelta(round(truth.quantiles(0.7, always)[0, 0].item()))
    pending = {"status": "pending", "observed_until": seen_until.isoformat()}
    rows = [
        granted(END, grant) if grant < seen_until else row(filing_date=END, outcome=pending)
        for grant in (END + timedelta(round(days)) for days in all_days.tolist())
    ]
    seen = observe(read_cases([rows], NoClassifier()), FLAT_LEVELS)
    narrowing = torch.ones(2, dtype=torch.float64, requires_grad=True)

    estimate = Pendency.around(
        evenly, evenly.log_median(), truth.location, narrowing.expand(100, -1)
    )
    quantile_loss(estimate, seen).mean().backward()

    assert seen.granted.double().mean() < max(PERCENTILES)
    assert narrowing.grad.tolist() == pytest.approx([0, 0], abs=0.01)


def test_of_too_many_rows_all_keep_their_dates_and_a_sample_their_text(monkeypatch):
    monkeypatch.setattr(classified, "MAX_SAMPLE_ROWS", 40)
    titled = [granted(*life, title="Pump", prioritized=False) for life in lives(200, 900)]
    bare = [granted(*life) for life in lives(100, 900)]

    cases = read_cases([titled, bare], NoClassifier())

    assert [case.granted for case in cases] == [each.outcome.grant_date for each in titled + bare]
    assert sum(bool(case.classified) for case in cases) == 40
    assert sum(case.is_whole for case in cases) == 40 + 100
    assert set(digits_of(np.array([case.pattern for case in cases[:200]]))[:, -1]) == {NO}


def test_track_one_counts_only_for_a_case_filed_since_it_began():
    rows = [granted(date(year, 1, 1), date(2015, 1, 1), prioritized=True) for year in (2011, 2012)]

    patterns = np.array([case.pattern for case in read_cases([rows], NoClassifier())])

    assert digits_of(patterns)[:, -1].tolist() == [NO, YES]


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
