"""The plots of `evaluate classifier`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from patentstream_models.columns.types import Floats
from patentstream_models.patents.cpc import SECTION_LABELS
from patentstream_models.training.classifier.faithfulness import DELETED
from patentstream_models.training.classifier.scores import Result, confusion

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_sections(results: Sequence[Result], figure: Figure) -> None:
    counts = confusion(results)
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(counts)), list(SECTION_LABELS))
    axes.set_yticks(range(len(counts)), [f"{name} {code}" for code, name in SECTION_LABELS.items()])
    axes.set(title="Sections", xlabel="Ours", ylabel="The office's")


def draw_deletion(curves: dict[str, list[float]], figure: Figure) -> None:
    axes = figure.subplots()
    for (method, curve), marker in zip(curves.items(), "os^x", strict=True):
        label = method.replace("_", " ")
        axes.plot(DELETED, curve, marker=marker, fillstyle="none", label=label)
    axes.set(
        title="Deleting words, strongest first",
        xlabel="Words deleted",
        ylabel="Mean probability of the best subclass",
        xticks=DELETED,
        ylim=(0, None),
    )
    axes.legend()


def draw_climate(precision: Floats, recall: Floats, figure: Figure) -> None:
    axes = figure.subplots()
    axes.step(recall, precision, where="post", label="measured")
    axes.axhline(precision[0], color="grey", linestyle=":", label="chance")
    axes.set(title="The Y02 climate tag", xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    axes.legend()
