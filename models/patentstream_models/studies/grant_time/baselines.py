"""The paper's baselines, each with the settings that do best on the validation rows."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from patentstream_models.columns.types import Doubles
from patentstream_models.studies.grant_time.splits import Splits

BASELINES: dict[str, tuple[Any, dict[str, list[float]]]] = {
    "linear": (Ridge(), {"alpha": [0.01, 0.3, 1, 3, 10, 30, 100]}),
    "decision tree": (
        DecisionTreeRegressor(random_state=0),
        {"max_depth": [3, 6, 10], "min_samples_leaf": [5, 10, 30]},
    ),
    "random forest": (
        RandomForestRegressor(100, max_depth=30, max_features=0.2, random_state=0),
        {"min_samples_leaf": [2, 5]},
    ),
    "SVM": (SVR(epsilon=50), {"C": [100, 400, 1_600]}),
}


def tuned(name: str, data: Splits) -> Doubles:
    """Tunes the named baseline by grid search, and returns its estimates for the test rows."""
    model, grid = BASELINES[name]
    fitted = [clone(model).set_params(**each).fit(*data.training) for each in ParameterGrid(grid)]
    features, days = data.validation
    best = min(fitted, key=lambda each: np.mean((each.predict(features) - days) ** 2))
    estimate: Doubles = best.predict(data.test.features)
    return estimate
