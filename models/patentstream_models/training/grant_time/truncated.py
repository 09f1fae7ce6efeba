"""Predicts training cases under their file's truncation: it holds only the grants of some dates."""

from collections.abc import Sequence

import numpy as np

from patentstream_models.columns.types import Doubles
from patentstream_models.features.terms import Description, Entries, TermIndex
from patentstream_models.grant_time.distribution import PERCENTILES
from patentstream_models.grant_time.features import technology_of
from patentstream_models.grant_time.network import parameters_of, pendency_of
from patentstream_models.grant_time.technology import era_shares
from patentstream_models.repository.store import Weights
from patentstream_models.training.classified import tabulate
from patentstream_models.training.grant_time.examples import Case
from patentstream_models.training.grant_time.observations import Observations


def truncated_percentiles(weights: Weights, cases: Sequence[Case], seen: Observations) -> Doubles:
    """The percentiles, conditional on each grant falling within its file's range of dates."""
    index = TermIndex.from_config(weights.config["terms"])
    level = seen.log_level.numpy()
    inputs = {
        "pattern": seen.pattern.numpy(),
        "levels": np.stack([level, np.zeros_like(level)], 1),  # the sectors are included
        "era_shares": era_shares(weights.tensors["eras"], seen.year.numpy()),
        **_entries_of(cases, index)._asdict(),
    }
    pendency = pendency_of(parameters_of(weights), inputs).first_column()
    percentiles: Doubles = pendency.quantiles(np.array(PERCENTILES), seen.window.numpy())
    return percentiles


def _entries_of(cases: Sequence[Case], index: TermIndex) -> Entries:
    described = [case.classified for case in cases if case.classified]
    if not described:
        return index.encode(Description(len(cases), None, {}))
    entries = index.encode(technology_of(*tabulate(described)))
    sizes = np.zeros((len(cases), len(index.factors)), np.int64)
    sizes[[bool(case.classified) for case in cases]] = entries.sizes
    return entries._replace(sizes=sizes)
