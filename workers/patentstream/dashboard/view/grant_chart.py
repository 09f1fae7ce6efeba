"""Computes the SVG coordinates for the chart of the chance of a grant over time."""

import math
from datetime import date
from typing import NamedTuple

from patentstream.dashboard.view.formatting import DAYS_A_YEAR
from patentstream_models.events.grant_time import GrantTime
from patentstream_models.events.structs import EventStruct

_LEFT, _RIGHT, _TOP, _BOTTOM = 38, 348, 10, 140
_MAX_TICKS = 10


class Point(NamedTuple):
    x: float
    y: float
    days: float
    chance: float


class GrantChart(NamedTuple):
    points: list[Point]
    low: Point
    median: Point
    high: Point
    years: dict[int, Point]
    levels: list[Point]
    right: int = _RIGHT
    top: int = _TOP


def grant_chart(grant: GrantTime | EventStruct, filed: date | None) -> GrantChart:
    """Joins the probabilities that the event states by straight lines, without extrapolating."""
    yearly = [(each.years * DAYS_A_YEAR, each.probability) for each in grant.granted_within]
    quantiles = [(grant.p10_days, 0.1), (grant.median_days, 0.5), (grant.p90_days, 0.9)]
    waited = [((grant.pending_on - filed).days, 0.0)] if grant.pending_on and filed else []
    stated = sorted([(0, 0.0), *yearly, *quantiles, *(each for each in waited if each[0] > 0)])
    last_year = max(1, math.ceil(stated[-1][0] / DAYS_A_YEAR))

    def point(days: float, chance: float) -> Point:
        x = _LEFT + (_RIGHT - _LEFT) * days / (last_year * DAYS_A_YEAR)
        return Point(round(x, 1), round(_BOTTOM - (_BOTTOM - _TOP) * chance, 1), days, chance)

    low, median, high = (point(*each) for each in quantiles)
    ticks = range(0, last_year + 1, math.ceil(last_year / _MAX_TICKS))
    return GrantChart(
        points=[point(*each) for each in stated],
        low=low,
        median=median,
        high=high,
        years={year: point(year * DAYS_A_YEAR, 0) for year in ticks},
        levels=[point(0, chance) for chance in (0, 0.5, 1)],
    )
