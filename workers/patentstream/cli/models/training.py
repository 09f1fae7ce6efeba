"""What every `train` command does: read the files, show progress, save and compare the result."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patentstream.cli.models.comparison import Comparison, Trial
from patentstream.cli.models.references import TrainingReference
from patentstream.cli.options import Command
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.errors import ModelFilesError, PatentstreamError, TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository.live_versions import history
from patentstream_models.repository.manifest import DataFile, name_of_file

if TYPE_CHECKING:
    from patentstream_models.repository.store import Weights
    from patentstream_models.training.common import Sources, Track, Trained


@dataclass(frozen=True)
class Output:
    """Where a new version goes, and what it is compared with."""

    repository: Path
    settings: Settings
    test_files: tuple[str, ...]
    compare: bool


def output_options(command: Command) -> Command:
    """Goes below `with_settings`, and passes the options on as `output`."""

    @click.option(
        "-o",
        "--output",
        required=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="The model repository: a folder, as --models-dir takes it. Earlier versions are kept.",
    )
    @click.option(
        "--test",
        metavar="FILE",
        multiple=True,
        type=click.Path(exists=True),
        help="Compare the versions on these rows, and not on held-out ones. Repeatable.",
    )
    @click.option(
        "--compare/--no-compare",
        default=True,
        help="Score the new version beside the current one.  [default: compare]",
    )
    @wraps(command)
    def run(
        settings: Settings, output: Path, test: tuple[str, ...], compare: bool, **others: Any
    ) -> None:
        if test and not compare:
            raise click.UsageError("--test belongs to the comparison, which would not run.")
        target = Output(output, settings, test, compare)
        command(settings=settings, output=target, **others)

    return run


def train_and_save(
    name: str,
    files: Sequence[str],
    output: Output,
    trainer: "Callable[[Sources, Track], Trained]",
    trial: Trial | None = None,
) -> None:
    from patentstream_models.repository import store

    output.repository.mkdir(parents=True, exist_ok=True)
    tally, counts = Tally(), Counter[str]()
    is_replacing = (output.repository / name).exists() or history(output.repository)
    current = _current(name, output.repository if is_replacing else output.settings.models_dir)
    reference = TrainingReference(name, output.settings.selection)
    comparison = _comparison(trial, output.test_files, tally) if trial and output.compare else None

    def rows_of(file: str) -> Iterator[TrainingRow]:
        click.echo(f"Reading {file}", err=True)
        for row in tally.rows([file]):
            counts[file] += 1
            yield row

    sources = [rows_of(file) for file in files]
    if comparison:
        sources = [comparison.training_rows(rows, file) for file, rows in enumerate(sources)]
    sources = [reference.passing(rows, file) for file, rows in enumerate(sources)]
    weights, metrics = trainer(sources, with_progress)
    data = [DataFile(name=name_of_file(file), rows=rows) for file, rows in counts.items()]
    manifest = store.save(output.repository, name, weights, data, metrics)
    try:
        manifest = reference.store(output.repository, manifest.version, files)
    except PatentstreamError as error:  # the model is saved by now, and works without one
        click.echo(f"No drift figure until `patentstream reference` is run: {error}", err=True)
    click.echo(manifest.to_json())
    if comparison:
        comparison.show(current, replace(weights, version=manifest.version), metrics)
    _say_what_follows(
        output.repository, name, manifest.version, current.version if current else None
    )
    tally.finish("read")


def _say_what_follows(repository: Path, name: str, version: str, before: str | None) -> None:
    from patentstream_models.repository import store

    folder = shlex.quote(str(repository))
    if history(repository):
        click.echo(f"Version {version} is stored in {repository}, and not yet live.", err=True)
        click.echo(f"To make it live: patentstream rollout {folder} {version}", err=True)
        return
    click.echo(f"Version {version} is now current in {repository}.", err=True)
    if before != version and before in [each.version for each in store.versions(repository, name)]:
        click.echo(f"To go back: patentstream versions {folder} --use {before}", err=True)


def _current(name: str, root: Path | None) -> "Weights | None":
    """None for a classifier that ships without weights, and for a damaged model."""
    from patentstream_models.repository import store

    try:
        return store.load(name, root)
    except ModelFilesError:
        return None


def _comparison(trial: Trial, test_files: Sequence[str], tally: Tally) -> Comparison:
    if not test_files:
        return Comparison(trial, None)
    if not (rows := list(filter(trial.suits, tally.rows(test_files)))):
        raise TrainingDataError("--test has no rows on which this model can be scored")
    return Comparison(trial, rows)


def with_progress(steps: range, label: str = "Training") -> Iterable[int]:
    with click.progressbar(steps, label=label, file=click.get_text_stream("stderr")) as bar:
        yield from bar
