"""How far estimates lie from the days that grants really took."""

from collections.abc import Sequence

import numpy as np

from patentstream_models.classified import tabulate
from patentstream_models.grant_time.cases import Case
from patentstream_models.grant_time.distribution import PERCENTILES
from patentstream_models.grant_time.features import technology_of
from patentstream_models.grant_time.network import parameters_of, pendency_of
from patentstream_models.grant_time.observations import Observations
from patentstream_models.grant_time.population import Floats
from patentstream_models.grant_time.technology import era_shares
from patentstream_models.store import Weights
from patentstream_models.terms import Description, Entries, TermIndex

_CLOSE_DAYS = 180


def errors(days: Floats, estimate: Floats) -> dict[str, float]:
    """The paper's three criteria."""
    off = np.abs(days - estimate)
    return {
        "root_mean_square_error_days": float(np.sqrt(np.mean(off**2))),
        "mean_absolute_error_days": float(off.mean()),
        "share_within_180_days": float(np.mean(off <= _CLOSE_DAYS)),
    }


def best_constant_error(days: Floats) -> float:
    """In hindsight: the median of these very rows."""
    return float(np.abs(days - np.median(days)).mean())


def scores(days: Floats, percentiles: Floats) -> dict[str, float]:
    p10, median, p90 = percentiles.T
    return {
        "rows": len(days),
        **errors(days, median),
        "best_constant_error_days": best_constant_error(days),
        "interval_coverage": float(np.mean((p10 <= days) & (days <= p90))),
    }


def percentiles_as_selected(weights: Weights, cases: Sequence[Case], seen: Observations) -> Floats:
    """Given that each grant fell within its file's dates, as every row of such a file did."""
    index = TermIndex.from_config(weights.config["terms"])
    level = seen.log_level.numpy()
    inputs = {
        "pattern": seen.pattern.numpy(),
        "levels": np.stack([level, np.zeros_like(level)], 1),  # the sectors are included
        "era_shares": era_shares(weights.tensors["eras"], seen.year.numpy()),
        **_entries_of(cases, index)._asdict(),
    }
    pendency = pendency_of(parameters_of(weights), inputs).first_column()
    percentiles: Floats = pendency.quantiles(np.array(PERCENTILES), seen.window.numpy())
    return percentiles


def scores_as_selected(
    weights: Weights, cases: Sequence[Case], seen: Observations
) -> dict[str, float]:
    return scores(seen.days.numpy(), percentiles_as_selected(weights, cases, seen))


def _entries_of(cases: Sequence[Case], index: TermIndex) -> Entries:
    described = [case.classified for case in cases if case.classified]
    if not described:
        return index.encode(Description(len(cases), None, {}))
    entries = index.encode(technology_of(*tabulate(described)))
    sizes = np.zeros((len(cases), len(index.factors)), np.int64)
    sizes[[bool(case.classified) for case in cases]] = entries.sizes
    return entries._replace(sizes=sizes)
