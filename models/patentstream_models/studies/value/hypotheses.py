"""The paper's statistical tests of its hypotheses 1, 2 and 4."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import stats

from patentstream_models.columns.types import Doubles
from patentstream_models.features.table import Table
from patentstream_models.training.report import Row
from patentstream_models.training.value.evaluate import labels_of, misclassified
from patentstream_models.training.value.examples import ValueExample
from patentstream_models.value.factors import COUNTS
from patentstream_models.value.features import counts_of
from patentstream_models.value.network import weight_samples
from patentstream_models.value.predict import Valuer

ByYear = dict[str, dict[int, Doubles]]
"""For u_0 (low value) and u_1 (high value), by year: each filing's share of wrong samples."""

_MIN_ROWS = 10
# About as many as the paper tests. Among thousands, any small departure would be significant.
_WEIGHTS_TESTED = 100


def factors_differ(examples: Sequence[ValueExample]) -> list[Row]:
    """Levene's test of equal variance, and one-sided tests that high value has the larger count."""
    table = Table([each.row for each in examples])
    is_high, rows = labels_of(examples), []
    for factor in COUNTS:
        column = counts_of(table, factor)
        low, high = (column[(is_high == label) & ~np.isnan(column)] for label in (False, True))
        if min(len(low), len(high)) < _MIN_ROWS or not (low.std() and high.std()):
            continue
        figures = {
            "mean_low": low.mean(),
            "mean_high": high.mean(),
            "sd_low": low.std(ddof=1),
            "sd_high": high.std(ddof=1),
            "levene_p": stats.levene(low, high).pvalue,
            "t_test_p": stats.ttest_ind(low, high, equal_var=False, alternative="less").pvalue,
            "wilcoxon_p": stats.mannwhitneyu(low, high, alternative="less").pvalue,
        }
        rows.append(table_row({"factor": factor}, figures))
    return rows


def weights_by_factor(valuer: Valuer) -> dict[str, Doubles]:
    """Samples of the first-layer weights that leave each count."""
    samples = weight_samples(valuer.weights.tensors, depth=0).astype(np.float64)
    return {
        factor: samples[:, column].flatten()[:_WEIGHTS_TESTED]
        for column, factor in enumerate(COUNTS)
        if factor in valuer.used
    }


def weights_are_normal(weights: dict[str, Doubles]) -> list[Row]:
    return [
        table_row(
            {"factor": factor},
            {
                "mean": drawn.mean(),
                "sd": drawn.std(ddof=1),
                "skewness": stats.skew(drawn),
                "kurtosis": stats.kurtosis(drawn),
                "shapiro_wilk_p": stats.shapiro(drawn).pvalue,
            },
        )
        for factor, drawn in weights.items()
    ]


def uncertainty_by_year(samples: Doubles, examples: Sequence[ValueExample]) -> ByYear:
    found: dict[str, dict[int, list[float]]] = {"u_0": defaultdict(list), "u_1": defaultdict(list)}
    for each, wrong in zip(examples, misclassified(samples, labels_of(examples)), strict=True):
        if each.row.filing_date:
            found[f"u_{each.high:d}"][each.row.filing_date.year].append(wrong)
    return {
        name: {year: np.array(u) for year, u in sorted(years.items()) if len(u) >= _MIN_ROWS}
        for name, years in found.items()
    }


def uncertainty_trends(by_year: ByYear) -> list[Row]:
    return [
        table_row(
            {"uncertainty": name, "years": len(years)},
            trend(np.array(list(years)), np.array([u.mean() for u in years.values()])),
        )
        for name, years in by_year.items()
    ]


def trend(along: Doubles, values: Doubles) -> dict[str, float]:
    """Rank correlations. Empty if there are too few values, or if they are constant."""
    if len(values) < 3 or not np.ptp(values):
        return {}
    spearman, kendall = stats.spearmanr(along, values), stats.kendalltau(along, values)
    return {
        "spearman": spearman.statistic,
        "spearman_p": spearman.pvalue,
        "kendall": kendall.statistic,
        "kendall_p": kendall.pvalue,
    }


def table_row(heading: Row, figures: dict[str, float]) -> Row:
    """A statistic that is undefined is left out: JSON has no NaN."""
    return heading | {name: float(each) for name, each in figures.items() if math.isfinite(each)}
