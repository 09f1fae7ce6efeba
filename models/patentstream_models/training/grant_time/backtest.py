"""Trains on what was known at the start of a year, and scores the filings that came after."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import torch

from patentstream_models.grant_time.population import Levels, known_before
from patentstream_models.training.common import MIN_TRAINING_ROWS, Track, require_rows
from patentstream_models.training.grant_time.examples import GRANTED_ROWS, Case, Status
from patentstream_models.training.grant_time.observations import observe
from patentstream_models.training.grant_time.scores import scores
from patentstream_models.training.grant_time.train import fit, subset
from patentstream_models.training.grant_time.truncated import truncated_percentiles
from patentstream_models.training.report import Row

_YEARS_SCORED = 4
_MIN_ROWS = 100


def backtest(
    cases: Sequence[Case], file_names: Sequence[str], levels: Levels, year: int, track: Track
) -> list[Row]:
    """Scores each file and year of filing. The population table is cut off at `year` too."""
    past = as_known_on(date(year, 1, 1), cases)
    granted = [case for case in past if case.granted]
    require_rows(granted, f"{GRANTED_ROWS} before {year}", MIN_TRAINING_ROWS)
    levels = known_before(levels, year)

    seen = observe(cases, levels)
    entered = torch.tensor([case.entered.year for case in cases])
    # Skip cross-sections, such as one week's grants, where the filing date gives the answer away.
    scored = seen.granted & ~seen.by_peers & (entered >= year) & (entered < year + _YEARS_SCORED)
    scored &= torch.tensor([case.is_whole for case in cases])
    groups = {
        (file, filed): chosen
        for file in range(len(file_names))
        for filed in range(year, year + _YEARS_SCORED)
        if (chosen := scored & (seen.file == file) & (entered == filed)).sum() >= _MIN_ROWS
    }
    require_rows(
        groups, f"filing years from {year} with {_MIN_ROWS} grants in a file that spans years"
    )

    weights = fit(past, observe(past, levels), levels, track)
    rows: list[Row] = []
    for (file, filed), chosen in groups.items():
        days = seen.days[chosen].numpy()
        percentiles = truncated_percentiles(weights, *subset(cases, seen, chosen))
        figures = scores(days, percentiles)
        rows.append(
            {
                "file": file_names[file],
                "filed": str(filed),
                "rows": len(days),
                "error_days": figures["mean_absolute_error_days"],
                "constant_error_days": figures["best_constant_error_days"],
                "coverage": figures["interval_coverage"],
                "median_days": float(np.median(days)),
                "median_estimate_days": float(np.median(percentiles[:, 1])),
            }
        )
    return rows


def as_known_on(day: date, cases: Sequence[Case]) -> list[Case]:
    """A later grant becomes a pending case, or is dropped if its file holds only grants."""
    by_filing_date = {case.file for case in cases if case.status != "granted"}
    known = []
    for case in cases:
        if case.granted and case.granted < day:
            known.append(case)
        elif case.entered < day and case.file in by_filing_date:
            last_seen = min(day, case.observed_until or day)
            status: Status = "abandoned" if case.status == "abandoned" else "pending"
            known.append(case._replace(status=status, granted=None, observed_until=last_seen))
    return known
