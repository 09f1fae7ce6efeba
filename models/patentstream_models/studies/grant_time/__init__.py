"""Repeats the study that the grant-time model started from. It needs the `train` extra.

It compares a point-estimate network with baselines, with and without isolation-forest filtering,
and plots the data. Unlike the paper, it uses only what a pending application shows.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.feature_selection import r_regression

from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.types import Doubles
from patentstream_models.events.filing import TrainingRow
from patentstream_models.features.table import Table
from patentstream_models.grant_time.features import Dates, days_between
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.studies.grant_time import plots
from patentstream_models.studies.grant_time.baselines import BASELINES, tuned
from patentstream_models.studies.grant_time.paper_network import PAPER_SHAPE, SHAPES, fit_network
from patentstream_models.studies.grant_time.splits import Splits, prepare
from patentstream_models.training.common import Track
from patentstream_models.training.grant_time.evaluate import estimates
from patentstream_models.training.grant_time.scores import errors
from patentstream_models.training.report import Report, Row

_CORRELATIONS_SHOWN = 15


def study(
    timer: GrantTimer,
    rows: Sequence[TrainingRow],
    training: Sequence[TrainingRow] | None,
    classifier: Classifier,
    track: Track,
) -> Report:
    """The models learn from `training`, or without it from part of `rows`."""
    data = prepare(rows, training, classifier)
    filtered = data.without_outliers()
    networks = {SHAPES[at]: fit_network(SHAPES[at], data) for at in track(range(len(SHAPES)))}

    results: dict[tuple[str, str], Doubles] = {
        ("constant", "all"): np.full(len(data.test.days), np.median(data.training.days)),
        ("network", "all"): networks[PAPER_SHAPE].estimate,
        ("network", "filtered"): fit_network(PAPER_SHAPE, filtered).estimate,
        **{
            (name, which): tuned(name, splits)
            for name in BASELINES
            for which, splits in (("all", data), ("filtered", filtered))
        },
        ("the model", "its own"): _served(timer, data, classifier),
    }
    correlations = _correlations(data)
    tables: dict[str, list[Row]] = {
        "models": [
            {"model": name, "training_rows": which, **errors(data.test.days, estimate)}
            for (name, which), estimate in results.items()
        ],
        "networks": [
            {**shape._asdict(), **errors(data.test.days, network.estimate)}
            for shape, network in networks.items()
        ],
        "correlations": [{"feature": name, "correlation": r} for name, r in correlations.items()],
    }
    drawn = {
        "correlations": partial(plots.correlations, correlations),
        "learning-curves": partial(plots.learning_curves, networks[PAPER_SHAPE].curve),
        "estimates": partial(plots.estimates, data.test.days, results),
        "lda": partial(plots.discriminants, data),
        "t-sne": partial(plots.t_sne, data.training),
    }
    return Report({}, tables, dict(drawn))


def _served(timer: GrantTimer, data: Splits, classifier: Classifier) -> Doubles:
    dates = Dates.of(Table(data.test_rows))
    median = estimates(timer, data.test_rows, classifier)[:, 1]
    return (median - days_between(dates.filed, dates.entered))[~np.isnan(median)]


def _correlations(data: Splits) -> dict[str, float]:
    correlation = r_regression(*data.training)
    strongest = np.argsort(-np.abs(correlation), kind="stable")[:_CORRELATIONS_SHOWN]
    return {data.names[column]: float(correlation[column]) for column in strongest}
