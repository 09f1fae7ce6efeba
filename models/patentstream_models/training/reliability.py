"""How well probabilities are calibrated: the reliability diagram, and the calibration error."""

from collections.abc import Iterable
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BINS = 10


class Bin(NamedTuple):
    probability: float
    frequency: float
    rows: int


def reliability(cases: Iterable[tuple[float, bool]]) -> list[Bin]:
    """Sorts pairs of a probability and whether it came true into bins of equal width."""
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(_BINS)]
    for case in cases:
        bins[min(int(case[0] * _BINS), _BINS - 1)].append(case)
    return [Bin._make([*map(fmean, zip(*each, strict=True)), len(each)]) for each in bins if each]


def calibration_error(bins: list[Bin]) -> float:
    """The expected calibration error: the mean gap between probability and frequency."""
    gaps = sum(each.rows * abs(each.probability - each.frequency) for each in bins)
    return gaps / max(1, sum(each.rows for each in bins))


def draw_reliability(bins: list[Bin], title: str, figure: Figure) -> None:
    probability, frequency, rows = np.array(bins).T
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="perfect")
    error = np.sqrt(probability * (1 - probability) / rows)
    axes.errorbar(probability, frequency, error, marker="o", label="measured, ± a standard error")
    axes.set(title=title, xlabel="Predicted probability", ylabel="Share that came true")
    axes.legend()
