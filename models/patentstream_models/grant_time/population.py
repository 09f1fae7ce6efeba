"""The median pendency of all US patents, by sector of technology and date of filing."""

import csv
import math
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np

from patentstream_models.errors import TrainingDataError

ALL_SECTORS = "All"
_PERIOD_YEARS = 5

# WIPO's five sectors, approximated by CPC prefixes. The longest prefix decides.
_PREFIXES = {
    "Electrical engineering": "H G06 G08C G09F G09G G10L G11 G16",
    "Instruments": "G A61",
    "Chemistry": "C A01H A01N A21 A23 A61K A61P A61Q B01 B03 B04 B05 B08 B09 B22 B32 B81 B82",
    "Mechanical engineering": "B F D A01 A22 G21",
    "Other fields": "A E B42 B43 B44 D06F F25D G10",
}
_SECTOR_OF = {prefix: sector for sector, text in _PREFIXES.items() for prefix in text.split()}

Levels = dict[str, tuple[list[float], list[float]]]
"""For each sector, years of filing and the median days to grant in each."""


def sector_of(symbol: str | None) -> str:
    prefixes = [symbol[:length] for length in (4, 3, 1)] if symbol else []
    return next((_SECTOR_OF[prefix] for prefix in prefixes if prefix in _SECTOR_OF), ALL_SECTORS)


def median_days(levels: Levels, sector: str, entered: date) -> float:
    """Beyond the table's ends the level stays flat: the calendar is never extrapolated."""
    years, medians = levels.get(sector) or levels[ALL_SECTORS]
    return float(np.interp(entered.year + (entered.month - 0.5) / 12, years, medians))


def read_levels(path: Path) -> Levels:
    """Columns: `period` (the first of five grant years), `sector`, `median_lag_days`, `count`."""
    cells: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                for sector in (row["sector"], ALL_SECTORS):
                    cell = float(row["median_lag_days"]), float(row["count"])
                    if not all(0 < figure < math.inf for figure in cell):
                        raise ValueError(f"figures should be positive, not {cell}")
                    cells[sector, int(row["period"])].append(cell)
        last_period = max(period for _, period in cells)
    except (KeyError, TypeError, ValueError) as error:
        raise TrainingDataError(
            f"{path} should have rows of period, sector, median_lag_days and count: {error!r}"
        ) from error

    levels: Levels = {}
    for (sector, period), figures in sorted(cells.items()):
        medians, counts = zip(*figures, strict=True)
        median = float(np.average(medians, weights=counts))
        # The last period has only begun.
        granted_around = period + (0.5 if period == last_period else _PERIOD_YEARS / 2)
        years, days = levels.setdefault(sector, ([], []))
        years.append(round(granted_around - median / 365.25, 2))
        days.append(round(median))
    return levels
