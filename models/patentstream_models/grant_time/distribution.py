"""Distributions of the days from entry to grant, a batch at a time, on numpy or on torch."""

from typing import NamedTuple

import numpy as np

from patentstream_models.columns.arrays import Array, as_places, library_of, search_rows

PERCENTILES = (0.1, 0.5, 0.9)

# The histogram's bins are in log(pendency / population median), for ratios from 1/20 to 9.
_LOWEST, _BIN_WIDTH = -3.0, 0.08
BINS = 65
HALF_BIN = _BIN_WIDTH / 2
BIN_CENTRES = _LOWEST + HALF_BIN + _BIN_WIDTH * np.arange(BINS, dtype=np.float32)


class Ratios(NamedTuple):
    """Histograms of the log ratio. Few are distinct, so the cases share the rows of one table."""

    cumulative: Array
    """Each row is a cumulative distribution function (CDF), evaluated at the edges of the bins."""
    row: Array
    """Each case's row of that table."""

    def cdf(self, log_ratio: Array) -> Array:
        place = ((log_ratio - _LOWEST) / _BIN_WIDTH).clip(0, BINS)
        edge = as_places(place, BINS - 1)
        below, above = self._around(edge)
        return below + (above - below) * (place - edge)

    def log_ratio_at(self, shares: Array) -> Array:
        edge = search_rows(self.cumulative, self.row, shares).clip(1, BINS) - 1
        below, above = self._around(edge)
        within = ((shares - below) / (above - below).clip(1e-15, None)).clip(0, 1)
        return _LOWEST + (edge + within) * _BIN_WIDTH

    def log_median(self) -> Array:
        library = library_of(self.row)
        return self.log_ratio_at(library.full_like(self.row, 0.5, dtype=library.float64))

    def _around(self, edge: Array) -> tuple[Array, Array]:
        cell = self.row * (BINS + 1) + edge
        return self.cumulative.take(cell), self.cumulative.take(cell + 1)


class Pendency(NamedTuple):
    """The distribution of days, where log(days) = location + scale * (log(ratio) - pivot).

    Arrays have a row for each case and a column for each query, or one column if all queries agree.
    There is one scale below the pivot and another above it.
    """

    ratios: Ratios
    location: Array
    pivot: Array = 0.0
    scale_below: Array = 1.0
    scale_above: Array = 1.0

    @classmethod
    def around(cls, ratios: Ratios, median: Array, location: Array, narrowing: Array) -> Pendency:
        """`median` is `ratios.log_median()`. `narrowing` scales the spread below and above it."""
        return cls(ratios, location + median, median, narrowing[:, :1], narrowing[:, 1:])

    def first_column(self) -> Pendency:
        ratios = Ratios(self.ratios.cumulative, self.ratios.row[:, :1])
        return Pendency(ratios, *(each[:, :1] for each in self[1:]))

    def cdf(self, days: Array) -> Array:
        away = library_of(days).log(days.clip(1, 1e9)) - self.location
        return self.ratios.cdf(self.pivot + away / self._scale(away))

    def days_at(self, shares: Array) -> Array:
        away = self.ratios.log_ratio_at(shares) - self.pivot
        return library_of(away).exp(self.location + self._scale(away) * away)

    def quantiles(self, shares: Array, between: Array) -> Array:
        """The quantiles of the distribution truncated to each row's two days in `between`."""
        ends = self.cdf(between)
        return self.days_at(ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * shares)

    def _scale(self, away: Array) -> Array:
        return library_of(away).where(away > 0, self.scale_above, self.scale_below)
