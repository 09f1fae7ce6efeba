"""Hypothesis 3: the network beside logistic regression, a decision tree and nearest neighbours.

Each network is compared with baselines on the same factors, tuned by cross-validation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from patentstream_models.columns.ragged import offsets_of
from patentstream_models.columns.types import Doubles, Flags
from patentstream_models.studies.value.hypotheses import table_row
from patentstream_models.training.classified import tabulate
from patentstream_models.training.common import Track
from patentstream_models.training.report import Row
from patentstream_models.training.value.evaluate import auc, labels_of, samples_of
from patentstream_models.training.value.examples import ValueExample
from patentstream_models.training.value.fit import fit
from patentstream_models.training.value.layers import DENSE_PRIOR_SCALE
from patentstream_models.training.value.train import split
from patentstream_models.value.factors import COUNTS, PRESETS
from patentstream_models.value.features import features_of
from patentstream_models.value.network import section_numbers
from patentstream_models.value.predict import Valuer

_FOLDS = 3


def compare(
    valuer: Valuer, examples: Sequence[ValueExample], training: Sequence[ValueExample], track: Track
) -> list[Row]:
    if not training:
        training, examples = split(examples, valuer.label)
    networks = {"the model's": valuer}
    if set(valuer.used) & set(COUNTS):
        paper = Valuer(fit(training, valuer.label, PRESETS["paper"], track))
        networks = {"the paper's": paper, **networks}

    high, rows = labels_of(examples), []
    for factors, network in networks.items():
        ours = samples_of(network, examples).mean(1)
        rows.append(
            table_row({"factors": factors, "model": "Bayesian network"}, _scores(ours, high))
        )
        inputs, test_inputs = _matrix(network, training), _matrix(network, examples)
        for name, search in _baselines(len(training)).items():
            theirs = search.fit(inputs, labels_of(training)).predict_proba(test_inputs)[:, 1]
            # Paired, and one-sided: that the baseline's squared error is the larger.
            test = stats.ttest_rel((theirs - high) ** 2, (ours - high) ** 2, alternative="greater")
            figures = _scores(theirs, high) | {"network_better_p": test.pvalue}
            rows.append(table_row({"factors": factors, "model": name}, figures))
    return rows


def _baselines(rows: int) -> dict[str, Any]:
    grids = {
        "logistic regression": (LogisticRegression(), {"alpha": [10, 3, 1, 0.3]}),
        "decision tree": (
            DecisionTreeClassifier(random_state=0),
            {"min_samples_leaf": [5, 50, 200], "max_depth": [3, 6]},
        ),
        "nearest neighbours": (
            KNeighborsClassifier(),
            {"n_neighbors": [count for count in (5, 50, 200) if count < rows // 2]},
        ),
    }
    return {
        name: GridSearchCV(model, grid, scoring="neg_brier_score", cv=_FOLDS)
        for name, (model, grid) in grids.items()
    }


def _matrix(valuer: Valuer, examples: Sequence[ValueExample]) -> Any:
    """The network's inputs, each scaled by its prior, with the average for an unknown count."""
    stored, index = valuer.weights.tensors, valuer.index
    table, classes = tabulate([each.classified for each in examples])
    columns, description = features_of(table, classes, valuer.used)
    counts = np.nan_to_num((columns[:, : len(COUNTS)] - stored["centre"]) / stored["spread"])
    sections = columns[:, len(COUNTS) :] == section_numbers(valuer.weights.config["reads_section"])
    dense = np.hstack([counts, sections]) * DENSE_PRIOR_SCALE
    if not len(index):
        return dense
    term, weight, sizes = index.encode(description)
    weight = weight * (index.membership() @ stored["terms.prior_scale"])[term]
    by_term = sparse.csr_matrix((weight, term, offsets_of(sizes.sum(1))), (len(table), len(index)))
    return sparse.hstack([sparse.csr_matrix(dense), by_term], format="csr")


def _scores(probability: Doubles, high: Flags) -> dict[str, float]:
    """Precision, recall and F1 are macro averages, so that "always high" cannot win."""
    precision, recall, f1, _ = precision_recall_fscore_support(
        high, probability > 0.5, average="macro", zero_division=0
    )
    return {
        "accuracy": float(np.mean((probability > 0.5) == high)),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auc": auc(probability, high),
        "brier": float(np.mean((probability - high) ** 2)),
    }
