"""The study of "Estimation of Uncertainty for Technology Evaluation Factors via Bayesian Neural
Networks": its four hypotheses, its comparison of models and its factor ablation.

It needs the `train` extra.
"""

from collections.abc import Sequence
from functools import partial

from patentstream_models.studies.value import ablation, comparison, hypotheses, plots
from patentstream_models.training.common import Track
from patentstream_models.training.reliability import draw_reliability, reliability
from patentstream_models.training.report import Report
from patentstream_models.training.value.evaluate import labels_of, samples_of
from patentstream_models.training.value.examples import ValueExample
from patentstream_models.value.predict import Valuer


def study(
    valuer: Valuer, examples: Sequence[ValueExample], training: Sequence[ValueExample], track: Track
) -> Report:
    """The baselines learn from `training`, or without it from part of `examples`."""
    samples = samples_of(valuer, examples)
    weights = hypotheses.weights_by_factor(valuer)
    compared = comparison.compare(valuer, examples, training, track)
    by_year = hypotheses.uncertainty_by_year(samples, examples)
    bins = reliability(zip(samples.mean(1), labels_of(examples), strict=True))
    curves = ablation.curves(valuer)
    tables = {
        "hypothesis_1_factors_differ_by_value": hypotheses.factors_differ(examples),
        "hypothesis_2_weights_are_normal": hypotheses.weights_are_normal(weights),
        "hypothesis_3_the_network_beats_its_rivals": compared,
        "hypothesis_4_uncertainty_has_a_trend": hypotheses.uncertainty_trends(by_year),
        "factor_ablation": ablation.trends(curves),
    }
    drawn = {
        "calibration": partial(draw_reliability, bins, "The chance of high value"),
        "weights": partial(plots.weights, weights),
        "comparison": partial(plots.comparison, compared),
        "uncertainty-by-year": partial(plots.uncertainty_by_year, by_year),
        "ablation": partial(plots.ablation, curves),
    }
    return Report({}, {name: rows for name, rows in tables.items() if rows}, dict(drawn))
