"""Scores grant-time estimates, as the product serves them, against `outcome.grant_date`."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import batched

import numpy as np

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.types import Doubles
from patentstream_models.events.filing import TrainingRow, why_not_us_utility
from patentstream_models.events.grant_time import GrantTime
from patentstream_models.features.classes import Classes
from patentstream_models.features.table import Table
from patentstream_models.grant_time.features import Dates, days_between
from patentstream_models.grant_time.population import ALL_SECTORS, years_of
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.training.common import require_rows
from patentstream_models.training.grant_time.examples import GRANTED_ROWS, grant_date, grant_dates
from patentstream_models.training.grant_time.scores import best_constant_error, scores

_USUAL_WAIT_YEARS = 3
_NANS = (np.nan,) * 3
_DATES = ("filing_date", "priority_date", "national_stage_date")


def evaluate(
    timer: GrantTimer, rows: Iterable[TrainingRow], classifier: Classifier
) -> dict[str, float]:
    """Scores the granted rows. For pending ones, it reports their median and the population's."""
    granted, undecided = [np.zeros((0, 5))], [np.zeros((0, 2))]
    for batch in batched(rows, 512):
        dates, ended = Dates.of(Table(batch)), grant_dates(batch)
        percentiles = estimates(timer, batch, classifier)
        answered = ~np.isnan(percentiles[:, 1])
        before_entry = days_between(dates.filed, dates.entered)
        against_grant = np.c_[days_between(dates.filed, ended), before_entry, percentiles]
        granted.append(against_grant[answered & (dates.entered < ended)])
        against_level = np.c_[percentiles[:, 1] - before_entry, years_of(dates.entered)]
        undecided.append(against_level[answered & np.isnat(ended)])
    grants, others = np.concatenate(granted), np.concatenate(undecided)
    require_rows(range(len(grants) + len(others)), f"{GRANTED_ROWS}, or with no grant yet")
    figures = _against_grants(grants) if len(grants) else {}
    return figures | (_against_population(others, timer) if len(others) else {})


def estimates(timer: GrantTimer, rows: Sequence[TrainingRow], classifier: Classifier) -> Doubles:
    """The three percentiles that each row would have got when it was new, or else NaN."""
    filings = list(map(_as_newly_filed, rows))
    table = Table(filings)
    parts = timer.predict(table, Classes.of(table, classifier.classes(filings))).objects(GrantTime)
    return np.array(
        [(each.p10_days, each.median_days, each.p90_days) if each else _NANS for each in parts],
        float,
    )


def _as_newly_filed(row: TrainingRow) -> TrainingRow:
    """Rows granted in one year get the same filing day, so that it does not leak the answer."""
    changes: dict[str, date | None] = {"publication_date": None}
    if (granted := grant_date(row)) and row.filing_date and not why_not_us_utility(row):
        moved = date(granted.year - _USUAL_WAIT_YEARS, 7, 1) - row.filing_date
        changes |= {name: day + moved for name in _DATES if (day := getattr(row, name))}
        changes["kind"] = None
    return row.model_copy(update=changes)


def _against_grants(table: Doubles) -> dict[str, float]:
    days, before_entry, percentiles = table[:, 0], table[:, 1], table[:, 2:]
    return scores(days, percentiles) | {
        "best_constant_error_from_entry_days": best_constant_error(days - before_entry)
    }


def _against_population(table: Doubles, timer: GrantTimer) -> dict[str, float]:
    estimate, year = table.T
    return {
        "rows_not_granted": len(table),
        "median_estimate_from_entry_days": float(np.median(estimate)),
        "population_level_days": float(np.median(np.interp(year, *timer.levels[ALL_SECTORS]))),
    }
