"""Estimates the grant time of a batch of filings."""

from functools import lru_cache
from typing import Any

import numpy as np

from patentstream_models.columns.nested import Choices, Lists
from patentstream_models.columns.types import Days, Doubles, Flags, Warnings
from patentstream_models.events.filing import why_not_us_utility_of
from patentstream_models.features.classes import Classes
from patentstream_models.features.part import Part, strongest_first, warnings_where
from patentstream_models.features.table import Table
from patentstream_models.features.terms import TermIndex
from patentstream_models.grant_time.distribution import PERCENTILES
from patentstream_models.grant_time.features import Dates, days_between, technology_of
from patentstream_models.grant_time.flags import PARENT_TYPES, Parents, patterns_of
from patentstream_models.grant_time.network import DRIVERS, load_network
from patentstream_models.grant_time.population import (
    ALL_SECTORS,
    YEAR_DAYS,
    Levels,
    Population,
    sector_shares,
    years_of,
)
from patentstream_models.grant_time.technology import era_shares
from patentstream_models.names import CPU
from patentstream_models.networks import Network, Tensors
from patentstream_models.repository.store import Weights

_HORIZON_YEARS = np.arange(1, 6)
_MIN_SHARE_STILL_PENDING = 0.001
# How far a date may lie outside the filing years that the model learned from. That is room for
# decades of new filings, and still shows a mistyped century.
_ROOM_YEARS = 25
# A patent's term ends this long after its filing.
_TERM_DAYS = 20 * YEAR_DAYS
_MIN_DRIVER_DAYS = 7
_MAX_DAYS = 1_000_000
_DRIVERS = Choices([*DRIVERS, "national_stage_date"])
_ANY_DAY = np.datetime64("2000-01-01")  # keeps the row of an undated filing finite
_NO_DAY = np.datetime64("NaT", "D")

_EARLY_PUBLICATION = "publication_date is before filing_date, and was passed over"
_EARLY_ENTRY = "national_stage_date is before filing_date, which was taken as the day of entry"
_NO_ENTRY = "there is no national_stage_date, so filing_date was taken as the day of entry"
_UNKNOWN_PARENTS = f"parent_types has none of {', '.join(PARENT_TYPES)}, and was passed over"
_LATE_ENTRY = "national_stage_date is more than 20 years after filing_date"
_PENDING_TOO_LONG = "it has been pending for longer than the model has seen"


class GrantTimer:
    def __init__(self, weights: Weights, network: Network | None = None) -> None:
        self.version = weights.version
        self.network = network or load_network(weights, CPU)
        self.levels: Levels = weights.config["levels"]
        self._population = Population(self.levels)
        self._index = TermIndex.from_config(weights.config["terms"])
        self._eras = weights.tensors["eras"]
        known = [*self.levels[ALL_SECTORS][0], *self._eras.tolist()]
        first, last = int(min(known)) - _ROOM_YEARS, int(max(known)) + _ROOM_YEARS
        self._first_day, self._last_day = np.array([f"{first}-01-01", f"{last}-12-31"], "M8[D]")
        self._is_outside = f"is outside the years {first} to {last}, which the model covers"

    def predict(self, table: Table, classes: Classes) -> Part:
        dates, parents = Dates.of(table), Parents(table)
        published = table.days("publication_date")
        is_undated, has_entry_date = np.isnat(dates.filed), ~np.isnat(dates.national_stage)
        filed = np.where(is_undated, _ANY_DAY, dates.filed)
        entered = np.where(is_undated, _ANY_DAY, dates.entered)
        years, before_entry = years_of(entered), days_between(filed, entered)[:, None]
        outputs = self.network(
            {
                "pattern": patterns_of(table, parents, has_entry_date),
                "levels": np.stack(self._population.log_levels(sector_shares(classes), years), 1),
                "era_shares": era_shares(self._eras, years),
                **self._index.encode(technology_of(table, classes))._asdict(),
                # An application that was published as such had not been granted by then.
                "waited": np.fmax(days_between(entered, published), 0),
                "horizons": _HORIZON_YEARS * YEAR_DAYS - before_entry,
            }
        )
        columns = _columns(outputs, filed, before_entry)
        columns["pending_on"] = np.where(published >= filed, published, _NO_DAY)

        # Warn where the estimate ignores a field of the filing, or rests on an assumption.
        warnings = warnings_where(
            [
                (published < filed, _EARLY_PUBLICATION),
                (dates.national_stage < filed, _EARLY_ENTRY),
                (parents.has_national_stage & ~has_entry_date, _NO_ENTRY),
                (parents.are_unrecognised, _UNKNOWN_PARENTS),
                # No estimate rests on this date, so a wrong one only gets a warning.
                self._outside("priority_date", table.days("priority_date")),
            ]
        )
        refusals = _refusals(
            table,
            [
                (outputs["pending"] < _MIN_SHARE_STILL_PENDING, _PENDING_TOO_LONG),
                (before_entry[:, 0] > _TERM_DAYS, _LATE_ENTRY),
                self._outside("publication_date", published),
                self._outside("national_stage_date", dates.national_stage),
                self._outside("filing_date", dates.filed),
                (is_undated, "the filing has no filing_date"),
            ],
        )
        answered = np.ones(len(table), bool)
        answered[list(refusals)] = False
        readings = {"median_years": columns["median_days"] / YEAR_DAYS}
        return Part(answered, columns, warnings | refusals, readings)

    def _outside(self, field: str, days: Days) -> tuple[Flags, str]:
        """The bounds come from the model, since no event may depend on today's date."""
        return (days < self._first_day) | (days > self._last_day), f"{field} {self._is_outside}"


def _columns(outputs: Tensors, filed: Days, before_entry: Doubles) -> dict[str, Any]:
    days, chances = outputs["days"], outputs["chances"].round(4)
    # Integer days cannot be NaN, so broken weights are reported through NaN in the chances.
    if not days.max() < _MAX_DAYS:
        chances[~(days < _MAX_DAYS).all(1)] = np.nan
        days = np.fmin(days, _MAX_DAYS)
    percentiles, without = days[:, : len(PERCENTILES)], days[:, len(PERCENTILES) :]
    p10, median, p90 = (percentiles + before_entry).round().astype(np.int64).T
    effects = np.hstack([percentiles[:, 1:2] - without, before_entry]).round().astype(np.int64)
    is_driver = abs(effects) >= _MIN_DRIVER_DAYS
    years = _HORIZON_YEARS[None].repeat(len(chances), 0)
    within = {"years": years.ravel(), "probability": chances.ravel()}
    return {
        "p10_days": p10,
        "median_days": median,
        "p90_days": p90,
        "expected_date": filed + median,
        "granted_within": Lists(np.full(len(chances), len(_HORIZON_YEARS)), within),
        "drivers": strongest_first(_DRIVERS, "effect_days", effects, is_driver),
    }


def _refusals(table: Table, cases: list[tuple[Flags, str]]) -> Warnings:
    """One reason for each row that gets no estimate. Of several, the last one wins."""
    not_pending = enumerate(map(_why_not_pending, table["office"], table["kind"], strict=True))
    refusals = {row: reasons[-1:] for row, reasons in warnings_where(cases).items()}
    return refusals | {row: [reason] for row, reason in not_pending if reason}


@lru_cache(maxsize=256)
def _why_not_pending(office: str | None, kind: str | None) -> str | None:
    """Why it is not a pending US utility application, if it is not."""
    # A bare A marks a US patent from before 2001; applications are A1, A2 and A9.
    granted = kind and (kind == "A" or kind[0] in "BCE")
    reason = why_not_us_utility_of(office, kind)
    return reason or (f"kind {kind} shows that it is already granted" if granted else None)
