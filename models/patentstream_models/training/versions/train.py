"""Trains a model by its recipe and stores the new version: what `patentstream train` does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from patentstream_models.errors import ModelFilesError, PatentstreamError
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.repository import live_versions, store
from patentstream_models.repository.manifest import DataFile, Manifest, name_of_file
from patentstream_models.training.common import Track
from patentstream_models.training.sampling import BoundedSample
from patentstream_models.training.versions import drift_reference
from patentstream_models.training.versions.comparison import ComparisonRows, VersionComparison
from patentstream_models.training.versions.recipe import Recipe


@dataclass
class NewVersion:
    manifest: Manifest
    previous: str | None
    """The version that was live before, which the new one is compared with."""
    comparison: VersionComparison | None = None
    warnings: list[str] = field(default_factory=list)
    """Why there is no drift reference or no comparison. The version works without either."""


def train_and_save(
    recipe: Recipe,
    files: Mapping[str, Iterable[TrainingRow]],
    repository: Path,
    *,
    test: Iterable[TrainingRow] | None = None,
    compare: bool = True,
    track: Track = iter,
) -> NewVersion:
    """`files` has the rows by file name. Rows with an id that is in `test` are not learned from."""
    repository.mkdir(parents=True, exist_ok=True)
    live = _live_weights(recipe, repository)
    test_rows = ComparisonRows(recipe, test) if compare and recipe.score else None
    validation = BoundedSample[Filing](drift_reference.MAX_REFERENCE_ROWS)
    counts = Counter[str]()

    def rows_to_learn(file_number: int, name: str) -> Iterator[TrainingRow]:
        for row in files[name]:
            counts[name] += 1
            if not (test_rows and test_rows.withholds(row, file_number)):
                if recipe.is_validation_row(row, file_number):
                    validation.add(row)
                yield row

    weights, metrics = recipe.train([rows_to_learn(*each) for each in enumerate(files)], track)
    data = [DataFile(name=name_of_file(name), rows=rows) for name, rows in counts.items()]
    manifest = store.save(repository, recipe.folder, weights, data, metrics)
    new = NewVersion(manifest, live.version if live else None)
    try:
        new.manifest = drift_reference.store_for_new_version(
            validation.items(), list(files), repository, recipe, manifest.version
        )
    except PatentstreamError as error:
        new.warnings.append(f"No drift figure until `patentstream reference` is run: {error}")
    if test_rows:
        try:
            new.comparison = test_rows.compare(live, weights, metrics)
        except PatentstreamError as error:
            new.warnings.append(f"No comparison: {error}")
    return new


def _live_weights(recipe: Recipe, repository: Path) -> store.Weights | None:
    """None for a classifier that ships without weights, and for a damaged model."""
    decides = store.has_own(recipe.folder, repository) or live_versions.rollout_steps(repository)
    try:
        return store.load(recipe.folder, repository if decides else recipe.selection.models_dir)
    except ModelFilesError:
        return None
