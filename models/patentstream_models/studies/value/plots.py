"""The plots of the value study."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from patentstream_models.columns.types import Doubles
from patentstream_models.studies.value.ablation import VALUES, AblationCurve
from patentstream_models.studies.value.hypotheses import ByYear
from patentstream_models.training.report import Row


def weights(by_factor: dict[str, Doubles], figure: Figure) -> None:
    density, quantiles = figure.subplots(1, 2)
    for factor, drawn in by_factor.items():
        along = np.linspace(drawn.min() - drawn.std(), drawn.max() + drawn.std(), 200)
        density.plot(along, stats.gaussian_kde(drawn)(along))
        quantiles.plot(*stats.probplot(drawn, fit=False), ".", markersize=4, label=factor)
    density.set(xlabel="Weight", ylabel="Density")
    quantiles.set(xlabel="Normal quantile", ylabel="Weight")
    figure.legend(loc="outside lower center", ncols=3, fontsize="small")
    figure.suptitle("First-layer weights, by factor")


def comparison(rows: list[Row], figure: Figure) -> None:
    names = [f"{row['model']}, {row['factors']} factors" for row in rows]
    colours = ["C1" if "network_better_p" not in row else "C0" for row in rows]
    criteria = ("accuracy", "precision", "recall", "f1", "auc")
    for axes, name in zip(figure.subplots(1, len(criteria), sharey=True), criteria, strict=True):
        axes.scatter([row[name] for row in rows], names, c=colours)
        axes.set_title(name, fontsize="medium")
        axes.xaxis.set_major_locator(MaxNLocator(2))
        axes.tick_params(labelsize="x-small")
        axes.grid(axis="y", alpha=0.3)
        axes.margins(x=0.2)
    axes.invert_yaxis()


def uncertainty_by_year(by_year: ByYear, figure: Figure) -> None:
    axes = figure.subplots()
    for (name, years), value in zip(by_year.items(), ("low", "high"), strict=True):
        means = [u.mean() for u in years.values()]
        margins = [1.96 * stats.sem(u) for u in years.values()]
        axes.errorbar(list(years), means, margins, fmt="o-", label=f"{name}: {value} value")
    axes.set(xlabel="Year of filing", ylabel="Share of samples that are wrong", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()


def ablation(curves: dict[str, AblationCurve], figure: Figure) -> None:
    for at, (factor, curve) in enumerate(curves.items()):
        axes = figure.add_subplot(2, math.ceil(len(curves) / 2), at + 1)
        axes.set_title(factor, fontsize="small")
        low, high = curve.interval
        axes.fill_between(VALUES, low, high, alpha=0.2, label=None if at else "90% interval")
        axes.plot(VALUES, curve.probability, label=None if at else "probability")
        axes.plot(VALUES, curve.u_1, color="black", label=None if at else "u_1")
        axes.set_ylim(0, 1)
    figure.legend(loc="outside lower center", ncols=3)
    figure.suptitle("One count from 0 to 100, all other factors unknown")
