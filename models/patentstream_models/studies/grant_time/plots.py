"""The plots of the grant-time study."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import TSNE

from patentstream_models.columns.types import Doubles
from patentstream_models.grant_time.population import YEAR_DAYS
from patentstream_models.studies.grant_time.paper_network import TrainingCurve
from patentstream_models.studies.grant_time.splits import Split, Splits

_LAST_YEAR = 6
_POINTS = 1_000


def correlations(by_feature: dict[str, float], figure: Figure) -> None:
    axes = figure.subplots()
    values = list(by_feature.values())
    axes.barh(list(by_feature), values, color=["C3" if r > 0 else "C0" for r in values])
    axes.set(xlabel="Correlation with the days from entry to grant")
    axes.invert_yaxis()


def learning_curves(curve: TrainingCurve, figure: Figure) -> None:
    criteria = {
        "root_mean_square_error_days": "Root mean square error, days",
        "share_within_180_days": "Share within 180 days",
    }
    for axes, (criterion, label) in zip(figure.subplots(1, 2), criteria.items(), strict=True):
        for name, epochs in curve.items():
            axes.plot(range(1, len(epochs) + 1), [each[criterion] for each in epochs], label=name)
        axes.set(xlabel="Epoch", ylabel=label)
    axes.legend()
    figure.suptitle("Two hidden layers of 128 sigmoid units")


def estimates(days: Doubles, results: dict[tuple[str, str], Doubles], figure: Figure) -> None:
    shown = {name: each for (name, rows), each in results.items() if rows != "filtered"}
    del shown["constant"]
    panels = figure.subplots(2, 3, sharex=True, sharey=True).flat
    for axes, (name, estimate) in zip(panels, shown.items(), strict=True):
        axes.plot(days, estimate, ".", markersize=2)
        axes.axline((days.min(), days.min()), slope=1, color="grey", linewidth=1)
        axes.set_title(name, fontsize="medium")
    figure.supxlabel("Days from entry to grant")
    figure.supylabel("Estimate")


def discriminants(data: Splits, figure: Figure) -> None:
    """Shows the test rows too, since with many features LDA separates any training rows."""
    years = np.ceil(data.training.days / YEAR_DAYS).clip(max=_LAST_YEAR).astype(int)
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.2)
    has_peers = np.bincount(years)[years] > 1  # one row has no covariance
    analysis.fit(data.training.features[has_peers], years[has_peers])
    splits = {"Training rows": data.training, "Test rows": data.test}
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (title, split) in zip(panels, splits.items(), strict=True):
        points = _scatter(axes, analysis.transform(split.features), split.days)
        axes.set_title(title, fontsize="medium")
    figure.colorbar(points, label="Years to grant")
    figure.suptitle("The first two linear discriminants of the year of grant")


def t_sne(split: Split, figure: Figure) -> None:
    rows = np.random.default_rng(0).permutation(len(split.days))[:_POINTS]
    embedding = TSNE(init="random", max_iter=500, random_state=0)
    axes = figure.subplots()
    points = _scatter(axes, embedding.fit_transform(split.features[rows]), split.days[rows])
    figure.colorbar(points, label="Years to grant")
    axes.set(title="t-SNE of the features", xticks=[], yticks=[])


def _scatter(axes: Axes, points: Doubles, days: Doubles) -> PathCollection:
    across, up = np.pad(points, ((0, 0), (0, 2)))[:, :2].T  # there may be fewer than two
    return axes.scatter(across, up, c=days / YEAR_DAYS, s=8, vmin=1, vmax=_LAST_YEAR)
