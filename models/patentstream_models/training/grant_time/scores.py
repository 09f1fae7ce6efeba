"""The errors of grant-time estimates, and the coverage of their intervals."""

import numpy as np

from patentstream_models.columns.types import Doubles

_CLOSE_DAYS = 180


def errors(days: Doubles, estimate: Doubles) -> dict[str, float]:
    """The paper's three criteria."""
    off = np.abs(days - estimate)
    return {
        "root_mean_square_error_days": float(np.sqrt(np.mean(off**2))),
        "mean_absolute_error_days": float(off.mean()),
        "share_within_180_days": float(np.mean(off <= _CLOSE_DAYS)),
    }


def best_constant_error(days: Doubles) -> float:
    """The mean absolute error of the best constant in hindsight, the median of these rows."""
    return float(np.abs(days - np.median(days)).mean())


def scores(days: Doubles, percentiles: Doubles) -> dict[str, float]:
    p10, median, p90 = percentiles.T
    return {
        "rows": len(days),
        **errors(days, median),
        "best_constant_error_days": best_constant_error(days),
        "interval_coverage": float(np.mean((p10 <= days) & (days <= p90))),
    }
