"""`reference`, and the reference that `train` stores with each model."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.options import MODELS, files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.columns.batching import in_batches
from patentstream_models.drift.bins import Counts
from patentstream_models.drift.reference import MIN_ROWS, DriftReference
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.names import MODELS as MODEL_NAMES
from patentstream_models.names import READS_CLASSES, folder_of
from patentstream_models.repository.live_versions import history
from patentstream_models.repository.manifest import MANIFEST, Manifest, name_of_file
from patentstream_models.repository.selection import Selection
from patentstream_models.training.sampling import BoundedSample

if TYPE_CHECKING:
    from patentstream_models.enrich.enricher import Enricher

MAX_ROWS = 3_000
_SHIPPED_ON_CPU = Selection(device="cpu")


@click.command()
@files_argument
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model repository. A model that it lacks is copied into it.",
)
@click.option(
    "--model",
    "names",
    multiple=True,
    type=click.Choice([name.replace("_", "-") for name in MODEL_NAMES]),
    help="Only this model. Repeatable.",
)
@click.option(
    "--held-out",
    is_flag=True,
    help="The models learned from these files: use only the rows that `train` holds out.",
)
@with_settings(*MODELS)
def reference(
    settings: Settings, files: tuple[str, ...], output: Path, names: tuple[str, ...], held_out: bool
) -> None:
    """Store how the models answer on these filings, as the normal that drift is measured from.

    Weights and versions stay. Workers whose models come from the repository follow in a minute.
    """
    from patentstream_models.classifier.loading import default_classifier
    from patentstream_models.enrich.enricher import Enricher
    from patentstream_models.repository import store
    from patentstream_models.training.common import is_held_out

    tally, sample = Tally(), BoundedSample[Filing](MAX_ROWS)
    for found in tally.filings(files, Filing):
        if not held_out or is_held_out(found.filing):
            sample.add(found.filing)
    filings = _enough(sample.items(), "held-out filings" if held_out else "filings")
    root = output if history(output) or any(output.glob(f"*/{MANIFEST}")) else settings.models_dir
    selection = settings.selection.model_copy(update={"models_dir": root})
    classifier = selection.classifier or default_classifier(selection)
    wanted = [name for name in MODEL_NAMES if not names or name.replace("_", "-") in names]
    references = _references(Enricher.load(selection), filings, files)
    folders = {name: folder_of(classifier) if name == "classifier" else name for name in wanted}
    for name, source in {name: store.find(each, root) for name, each in folders.items()}.items():
        manifest = store.set_reference(source, output, references[name])
        click.echo(f"{manifest.model} {manifest.version}: a reference of {len(filings):,} filings")
    tally.finish("read")


class TrainingReference:
    """Draws held-out rows as a trainer reads them, and answers them with the saved model."""

    def __init__(self, folder: str, selection: Selection) -> None:
        self._folder = folder
        self._name = "classifier" if folder.startswith("classifier") else folder
        self._selection = selection
        self._sample = BoundedSample[Filing](MAX_ROWS)

    def passing(self, rows: Iterable[TrainingRow], file: int) -> Iterator[TrainingRow]:
        from patentstream_models.training.common import is_held_out

        for row in rows:
            # A classifier holds out rows of its first file only.
            if is_held_out(row) and not (file and self._name == "classifier"):
                self._sample.add(row)
            yield row

    def store(self, repository: Path, version: str, files: Sequence[str]) -> Manifest:
        from patentstream_models.enrich.enricher import Enricher
        from patentstream_models.enrich.loading import load_model
        from patentstream_models.repository import store

        filings = _enough(self._sample.items(), "held-out rows")
        lineup = {self._folder: version}  # which need not be live
        saved = self._selection.model_copy(
            update={"models_dir": repository, "pinned_versions": lineup}
        )
        if self._name == "classifier":
            saved = saved.model_copy(update={"classifier": saved.classifier or "fast"})
            files = files[:1]
        if self._name == "grant_time":  # it learns from grants, and answers only for applications
            filings = [each.model_copy(update={"kind": None}) for each in filings]
        # Of the user's other models, only the classifier can change this one's answers.
        chosen = {"classifier": self._selection} if self._name in READS_CLASSES else {}
        chosen[self._name] = saved
        models = (load_model(name, chosen.get(name, _SHIPPED_ON_CPU)) for name in MODEL_NAMES)
        made = _references(Enricher(*models), filings, files)[self._name]
        return store.set_reference(store.find(self._folder, repository, lineup), repository, made)


def _enough(filings: list[Filing], what: str) -> list[Filing]:
    distinct = list({each.id: each for each in filings}.values())
    if len(distinct) < MIN_ROWS:
        raise TrainingDataError(f"found {len(distinct)} {what}, and a reference needs {MIN_ROWS}")
    return distinct


def _references(
    enricher: "Enricher", filings: list[Filing], files: Sequence[str]
) -> dict[str, DriftReference]:
    counts = {name: Counts(name) for name in MODEL_NAMES}
    for batch in in_batches(filings):
        readings = enricher.enrich(batch).readings
        for each in counts.values():
            each.add(readings)
    names = list(map(name_of_file, files))
    return {name: DriftReference.of(each, names) for name, each in counts.items()}
