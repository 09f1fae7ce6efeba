"""The papers' studies, on a few hundred real rows."""

import numpy as np
import pytest

from patentstream.cli.models.studies import with_study
from patentstream_models.errors import TrainingDataError
from patentstream_models.studies.grant_time.splits import Split, Splits
from patentstream_models.training.value.evaluate import auc, misclassified
from tests.models.outcomes import command
from tests.support import real_rows


def studied(model, data, rows, folder):
    report = command("evaluate", model, "-", "--plots", folder, rows=real_rows(data)[:rows])
    return report, {path.stem for path in folder.iterdir()}


def test_the_value_study_tests_each_hypothesis(tmp_path):
    report, plots = studied("value", "renewals/test", 350, tmp_path)

    tables = {name[:12]: rows for name, rows in report.items() if isinstance(rows, list)}
    assert tables.keys() == {"factor_ablat", *(f"hypothesis_{number}" for number in "1234")}
    assert len(tables["hypothesis_1"]) == len(tables["hypothesis_2"]) == 5
    assert len(tables["hypothesis_3"]) == 8
    assert {row["factor"]: row for row in report["factor_ablation"]}["num_claims"]["spearman"] < 0
    assert plots == {"ablation", "calibration", "comparison", "uncertainty-by-year", "weights"}


def test_the_grant_time_study_compares_each_model(tmp_path):
    report, plots = studied("grant-time", "grants-2007/test", 150, tmp_path)

    errors = {(row["model"], row["training_rows"]) for row in report["models"]}
    learners = "network", "linear", "decision tree", "random forest", "SVM"
    assert errors >= {(name, rows) for name in learners for rows in ("all", "filtered")}
    assert {row["hidden_layers"] for row in report["networks"]} == {0, 1, 2}
    assert all(100 < row["mean_absolute_error_days"] < 600 for row in report["networks"])
    assert plots == {"correlations", "estimates", "lda", "learning-curves", "t-sne"}


def test_the_isolation_forest_filters_the_training_rows_alone():
    chance = np.random.default_rng(0)
    split = Split(chance.normal(size=(100, 2)), np.append(chance.normal(900, 50, 99), 9_000))

    filtered = Splits(["a", "b"], split, split, split, []).without_outliers()

    assert filtered.training.days.max() < 9_000
    assert filtered.test is filtered.validation is split


def test_the_value_figures_on_a_worked_example():
    samples = np.array([[0.2, 0.6, 0.9], [0.6, 0.6, 0.9], [0.4, 0.6, 0.3], [0.4, 0.6, 0.9]]).T
    high = np.array([False, False, True])

    assert misclassified(samples, high).tolist() == [0.25, 1.0, 0.25]
    assert auc(np.array([0.2, 0.6, 0.6]), high) == 0.75


def test_too_few_rows_stop_only_a_study_that_was_asked_for():
    def study():
        raise TrainingDataError("too few")

    assert with_study({"rows": 9}, study, required=False).figures == {"rows": 9}
    with pytest.raises(TrainingDataError):
        with_study({"rows": 9}, study, required=True)
