"""Makes a new version of the live grant-time model with other population levels. Needs no torch."""

from collections.abc import Sequence
from pathlib import Path

from patentstream_models.names import GRANT_TIME
from patentstream_models.repository import store
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.training.common import Trained
from patentstream_models.training.grant_time.population_table import updated_levels
from patentstream_models.training.versions.recipe import Recipe


def recipe(selection: Selection = DEFAULTS, *, population: Sequence[Path] = ()) -> Recipe:
    weights = store.load(GRANT_TIME, selection.models_dir)
    weights.config["levels"] = updated_levels(weights.config["levels"], population)
    return Recipe(GRANT_TIME, selection, lambda *_: Trained(weights, {}))
