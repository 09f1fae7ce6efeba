"""The factor ablation: one count runs from 0 to 100 while every other factor is unknown."""

from typing import NamedTuple

import numpy as np

from patentstream_models.columns.types import Doubles
from patentstream_models.features.terms import Description
from patentstream_models.studies.value.hypotheses import table_row, trend
from patentstream_models.training.report import Row
from patentstream_models.training.value.evaluate import misclassified
from patentstream_models.value.factors import COUNTS, DENSE_FACTORS
from patentstream_models.value.features import Features
from patentstream_models.value.predict import Valuer
from patentstream_models.value.samples import interval, uncertainties

VALUES = np.arange(101.0)


class AblationCurve(NamedTuple):
    u_1: Doubles
    epistemic: Doubles
    probability: Doubles
    interval: tuple[Doubles, Doubles]


def curves(valuer: Valuer) -> dict[str, AblationCurve]:
    return {factor: _curve(valuer, factor) for factor in COUNTS if factor in valuer.used}


def _curve(valuer: Valuer, factor: str) -> AblationCurve:
    dense = np.full((len(VALUES), len(DENSE_FACTORS)), np.nan, np.float32)
    dense[:, DENSE_FACTORS.index(factor)] = np.log1p(VALUES)
    samples = valuer.samples(Features(dense, Description(len(VALUES), None, {})))
    return AblationCurve(
        u_1=misclassified(samples, high=True),
        epistemic=uncertainties(samples)[0],
        probability=samples.mean(1),
        interval=interval(samples),
    )


def trends(by_factor: dict[str, AblationCurve]) -> list[Row]:
    """The rank tests are of u_1 against the count."""
    return [
        table_row(
            {"factor": factor},
            {
                "u_1_at_0": curve.u_1[0],
                "u_1_at_100": curve.u_1[-1],
                "epistemic_at_100": curve.epistemic[-1],
                **trend(VALUES, curve.u_1),
            },
        )
        for factor, curve in by_factor.items()
    ]
