"""Runs the models on a sample of filings, and stores their answers' shares as drift references."""

from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from pathlib import Path

from patentstream_models.classifier.loading import default_classifier
from patentstream_models.drift.bins import Counts
from patentstream_models.drift.reference import MIN_ROWS, DriftReference
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.loading import load_model
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import Filing
from patentstream_models.names import CLASSIFIER, GRANT_TIME, MODELS, READS_CLASSES, folder_of
from patentstream_models.repository import live_versions, store
from patentstream_models.repository.manifest import Manifest, name_of_file
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.training.common import is_held_out
from patentstream_models.training.sampling import BoundedSample
from patentstream_models.training.versions.recipe import Recipe

MAX_REFERENCE_ROWS = 3_000
_SHIPPED_ON_CPU = Selection(device="cpu")


def sample_filings(filings: Iterable[Filing], only_held_out: bool = False) -> list[Filing]:
    sample = BoundedSample[Filing](MAX_REFERENCE_ROWS)
    for filing in filings:
        if not only_held_out or is_held_out(filing):
            sample.add(filing)
    return _distinct(sample.items(), "held-out filings" if only_held_out else "filings")


def store_for_live_versions(
    filings: list[Filing],
    files: Sequence[str],
    repository: Path,
    selection: Selection = DEFAULTS,
    models: Collection[str] = MODELS,
) -> list[Manifest]:
    """A model that the repository lacks is copied into it."""
    root = repository if live_versions.read_rollouts(repository).is_in_use else selection.models_dir
    selection = selection.model_copy(update={"models_dir": root})
    classifier = folder_of(selection.classifier or default_classifier(selection))
    references = _measure(Enricher.load(selection), filings, files)
    folders = {name: classifier if name == CLASSIFIER else name for name in models}
    return [
        store.set_reference(store.find(folder, root), repository, references[name])
        for name, folder in folders.items()
    ]


def store_for_new_version(
    validation: list[Filing], files: Sequence[str], repository: Path, recipe: Recipe, version: str
) -> Manifest:
    filings, name = (
        _distinct(validation, "held-out rows"),
        live_versions.model_of_folder(recipe.folder),
    )
    if name == GRANT_TIME:  # it learns from grants, and answers only for applications
        filings = [each.model_copy(update={"kind": None}) for each in filings]
    if recipe.hold_out == "first file":
        files = files[:1]
    pinned = {recipe.folder: version}  # the new version need not be live
    # Of the user's other models, only the classifier can change this one's answers.
    selections = {CLASSIFIER: recipe.selection} if name in READS_CLASSES else {}
    selections[name] = recipe.selection.model_copy(
        update={"models_dir": repository, "pinned_versions": pinned}
    )
    models = (load_model(each, selections.get(each, _SHIPPED_ON_CPU)) for each in MODELS)
    reference = _measure(Enricher(*models), filings, files)[name]
    return store.set_reference(store.find(recipe.folder, repository, pinned), repository, reference)


def _distinct(filings: list[Filing], what: str) -> list[Filing]:
    distinct = list({each.id: each for each in filings}.values())
    if len(distinct) < MIN_ROWS:
        raise TrainingDataError(f"found {len(distinct)} {what}, and a reference needs {MIN_ROWS}")
    return distinct


def _measure(
    enricher: Enricher, filings: list[Filing], files: Sequence[str]
) -> dict[str, DriftReference]:
    counts = {name: Counts(name) for name in MODELS}
    for batch in batched(filings, 128):
        readings = enricher.enrich(batch).readings
        for each in counts.values():
            each.add(readings)
    names = list(map(name_of_file, files))
    return {name: DriftReference.of(each, names) for name, each in counts.items()}
