"""Turns cases into survival data, according to how each file was sampled.

- A file with pending or abandoned rows was selected by filing date. Pending is right-censored.
- A file of grants that spans years was selected by grant date. Each row is truncated: it is
  there only because its grant fell within the file's dates.
- In any other file of grants, such as one week's, the filing date gives the answer away, and the
  truncated likelihood is flat. Its rows get the median filing date of patents granted with them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from patentstream_models.columns.types import Doubles
from patentstream_models.grant_time.population import (
    SECTORS,
    YEAR_DAYS,
    Levels,
    Population,
    filing_years_of_peers,
    sector_shares,
    years_of,
)
from patentstream_models.training.classified import tabulate
from patentstream_models.training.grant_time.examples import Case

_MIN_WINDOW_DAYS = 3.5 * YEAR_DAYS
_EPOCH = date(1970, 1, 1)
_MAX_GAP_DAYS = YEAR_DAYS / 2


@dataclass(frozen=True)
class Observations:
    days: Tensor
    """From entry to the grant, or to when the case was last seen pending."""
    granted: Tensor
    window: Tensor
    """The truncation bounds: the fewest and the most days with which it would be in its file."""
    weight: Tensor
    by_peers: Tensor
    year: Tensor
    """The year of filing, or where `by_peers` is set that of the median patent granted with it."""
    log_level: Tensor
    pattern: Tensor
    file: Tensor

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: Tensor) -> Observations:
        return Observations(*(getattr(self, field.name)[rows] for field in fields(self)))


def observe(cases: Sequence[Case], levels: Levels) -> Observations:
    """A row for each case. The model is conditional on a grant, so abandoned ones weigh nothing."""
    by_file: dict[int, list[Case]] = defaultdict(list)
    for case in cases:
        by_file[case.file].append(case)
    samplings = {file: _FileSampling(members) for file, members in by_file.items()}
    table = np.array([samplings[case.file].row(case) for case in cases], np.float64)
    days, earliest, latest, weight, by_peers, dated = table.T
    year = years_of(dated.astype(np.int64).view("datetime64[D]"))
    year = np.where(by_peers, filing_years_of_peers(levels, year), year)
    level, sector = Population(levels).log_levels(_sectors(cases), year)
    return Observations(
        days=torch.tensor(days),
        granted=torch.tensor([case.status == "granted" for case in cases]),
        window=torch.tensor(np.stack([earliest, latest], axis=1)),
        weight=torch.tensor(weight),
        by_peers=torch.tensor(by_peers > 0),
        year=torch.tensor(year),
        log_level=torch.tensor(level + sector),
        pattern=torch.tensor([case.pattern for case in cases]),
        file=torch.tensor([case.file for case in cases]),
    )


def _sectors(cases: Sequence[Case]) -> Doubles:
    sectors = np.zeros((len(cases), len(SECTORS)))
    if described := [case.classified for case in cases if case.classified]:
        sectors[[bool(case.classified) for case in cases]] = sector_shares(tabulate(described)[1])
    return sectors


class _FileSampling:
    def __init__(self, cases: Sequence[Case]) -> None:
        counts = Counter(case.status for case in cases)
        # A pending case is weighted by the chance that it will be granted, and not abandoned.
        share_granted = (counts["granted"] + 1) / (counts["granted"] + counts["abandoned"] + 1)
        self._weights = {"granted": 1.0, "pending": share_granted, "abandoned": 0.0}
        self._only_grants = counts["granted"] == len(cases)
        grants = sorted({case.granted for case in cases if case.granted})
        self._window = (
            (grants[0], grants[-1]) if self._only_grants and _spans_years(grants) else None
        )

    def row(self, case: Case) -> tuple[float, ...]:
        ended = case.granted or case.observed_until or case.entered
        earliest, latest = 0.0, np.inf
        if self._window:
            first, last = self._window
            last = max(min(last, case.observed_until or last), ended)
            earliest, latest = (first - case.entered).days - 0.5, (last - case.entered).days + 0.5
        by_peers = self._only_grants and not self._window
        dated = ((ended if by_peers else case.entered) - _EPOCH).days
        days = (ended - case.entered).days
        return days, earliest, latest, self._weights[case.status], by_peers, dated


def _spans_years(grants: list[date]) -> bool:
    gaps = [(later - earlier).days for earlier, later in pairwise(grants)]
    return sum(gaps) >= _MIN_WINDOW_DAYS and max(gaps) <= _MAX_GAP_DAYS
